"""Cooperative matrices, FP4, FP8 and bfloat16 are carried, and the code around them optimized."""

import re

import pytest

import nirpy

ENV = "vulkan1.3"
MATRICES = """#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_NV_cooperative_matrix2 : require
#extension GL_NV_cooperative_matrix_decode_vector : require
#extension GL_EXT_buffer_reference : require
layout(local_size_x_id = 3) in;
layout(binding = 0) buffer Data { float data[]; };
layout(buffer_reference, std430) buffer Pair { vec2 both; };
#define Tile(scope) coopmat<float, scope, 16, 16, gl_MatrixUseAccumulator>
float shifted(const in uint r, const in uint c, const in float x) { float y = x; return y + r; }
float larger(const in float a, const in float b) { return max(a, b); }
float one(const in Pair p, const in uint at[2], const in uint sub[2]) { return p.both.x; }
vec2 two(const in Pair p, const in uint at[2], const in uint sub[2]) { return p.both; }
void main() {
    uint stride = 8; stride *= 2;
    Tile(SCOPE) tile = Tile(SCOPE)(1.0);
    BODY;
    coopMatStore(tile, data, 0, stride, gl_CooperativeMatrixLayoutRowMajor);
}
"""
NUMBERS = """#version 460
#extension GL_EXT_bfloat16 : require
#extension GL_EXT_float_e4m3 : require
#extension GL_EXT_float_e2m1 : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) buffer Data { MEMBERS; float x; };
void main() { BODY; }
"""


def optimized(tools, source):
    """The disassembly after -O. The way through NIR text must give as valid a module."""
    module = tools.glslang(source, env=ENV)
    text = nirpy.dumps(nirpy.loads(module))
    listings = [tools.disassemble(tools.through(form, "O", ENV)) for form in (module, text)]
    assert re.findall(r"Op\w+", listings[0]) == re.findall(r"Op\w+", listings[1])
    return listings[0]


@pytest.mark.parametrize(("step", "stays"), [("tile += tile", False), ("tile[k] += 1.0", True)])
def test_a_matrix_that_is_only_used_whole_becomes_a_value(tools, step, stays):
    body = f"for (int k = 0; k < data[0]; k++) {step}"
    listing = optimized(tools, MATRICES.replace("SCOPE", "gl_ScopeSubgroup").replace("BODY", body))
    assert bool(re.search(r"OpVariable .* Function", listing)) == stays


@pytest.mark.parametrize("scope", ["gl_ScopeSubgroup", "gl_ScopeWorkgroup"])
@pytest.mark.parametrize(
    ("body", "opcode", "callbacks"),
    [
        ("coopMatPerElementNV(tile, tile, shifted)", "PerElementOp", 1),
        ("coopMatReduceNV(tile, tile, gl_CooperativeMatrixReduceRowNV, larger)", "Reduce", 1),
        ("coopMatLoadTensorNV(tile, data, 0, createTensorLayoutNV(2), one, two)", "LoadTensor", 2),
    ],
)
def test_callback(tools, scope, body, opcode, callbacks):
    listing = optimized(tools, MATRICES.replace("SCOPE", scope).replace("BODY", body))
    assert f"OpCooperativeMatrix{opcode}" in listing
    assert listing.count("OpFunctionEnd") == 1 + callbacks
    assert "OpIMul" not in listing
    assert not re.search(r"OpVariable %_ptr_Function_(float|uint) ", listing)


def test_four_bit_float(tools):
    body = "uint8_t bits = word; x = float(bitcastExtractfe2m1EXT(bits, 4))"
    listing = optimized(tools, NUMBERS.replace("MEMBERS", "uint8_t word").replace("BODY", body))
    assert "OpBitcastExtractEXT" in listing
    assert "OpVariable %_ptr_Function" not in listing


def test_bfloat16_is_not_folded_as_a_half(tools):
    body = "bfloat16_t b = bfloat16_t(1.5); x = float(b); bits = bfloat16BitsToUintEXT(b)"
    listing = optimized(tools, NUMBERS.replace("MEMBERS", "uint16_t bits").replace("BODY", body))
    assert "0x1.8p+0" in listing or " 1.5" in listing
    assert "OpFConvert" in listing
    assert "OpBitcast" in listing


@pytest.mark.parametrize("type", ["bfloat16_t", "floate4m3_t", "bf16vec2", "fe4m3vec2"])
def test_store_leaves_its_neighbours_alone(tools, type):
    members = f"{type} row[3]; uint8_t tag"
    body = f"{type} v = {type}(x); tag = uint8_t(1); row[1] = v; row[0] = v; row[2] = v"
    listing = optimized(tools, NUMBERS.replace("MEMBERS", members).replace("BODY", body))
    assert listing.count("OpStore") == 4
