"""SPIRV-Cross's translation of nirpy's output computes what the input does."""

import re

import pytest

import nirpy
from tests.support.outputs import written

SHADER = """#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 1) in;
layout(binding = 0) restrict readonly buffer Given {{ uint n; uint v[16]; uint w[16]; }};
layout(binding = 1) restrict writeonly buffer Result {{ uint results[4]; }};
{declarations}
void main() {{
    uint i = 0, a = 1, b = 2, c = 3;
    {code}
    results = uint[](a, b, c, i);
}}
"""
NODES = """
layout(buffer_reference) buffer Node;
layout(buffer_reference) buffer Node { Node next; uint value; };
layout(push_constant) uniform Lists { Node first, second; };
"""
COUNTED = "for (; i < (n & 7) + 2; i++)"
ORDERABLE = {
    "sums": f"{COUNTED} {{ a += v[i]; b = max(b, w[i]); }}",
    "while": "while (i < (n & 7) + 2) { a += v[i]; i++; }",
    "do while": "do { a += v[i]; i++; } while (i < (n & 7) + 2);",
    "previous element": f"{COUNTED} {{ b ^= a; a = v[i]; }}",
    "linked list": f"{COUNTED} {{ a += v[b]; b = w[b] & 15; }}",
    "shared load": f"{COUNTED} {{ uint next = w[b]; a += next; b = next & 15; }}",
    "chain": f"{COUNTED} {{ a += v[b]; b = w[c] & 15; c = v[i] & 15; }}",
    "inner loop": f"{COUNTED} {{ for (c = 0; c < (w[i] & 3); c++) a += v[c]; b += v[i]; }}",
    "computed indices": f"{COUNTED} {{ c = v[a & 15]; a = w[b & 15]; b = c; }}",
    "pointer": f"{NODES} :: Node p = first; {COUNTED} {{ b = p.value; p = p.next; a ^= b; }}",
    "call": f"uint f(uint x) {{ return x * x + 1; }} :: {COUNTED} a += f(i + 2);",
}
CYCLIC = {
    "two": f"{COUNTED} {{ uint t = v[a] & 15; a = w[b] & 15; b = t; }}",
    "pointers": f"""{NODES} :: Node p = first, q = second;
        {COUNTED} {{ a += p.value; b += q.value; Node t = p.next; p = q.next; q = t; }}""",
    "three": f"{COUNTED} {{ uint t = v[a] & 15; a = w[b] & 15; b = v[c] & 15; c = t; }}",
}
RESTRICT = "layout(binding = 2) restrict buffer Shared { uint r[4]; };"
IMAGE = "layout(binding = 2, r32ui) restrict uniform uimage2D image;"
READ_BEFORE_WRITE = {
    "swap": f"{NODES} :: a = first.value; first.value = second.value; second.value = a;",
    "unlink": f"{NODES} :: Node p = first.next; first.next = second; a = p.value;",
    "in a loop": f"{NODES} :: a = first.value; {COUNTED} {{ b += a; first.value = b; }}",
    "atomic": f"{RESTRICT} :: a = r[0] + 1; atomicAdd(r[0], 5);",
    "array": f"{RESTRICT} :: uint old[4] = r; atomicAdd(r[0], 5); r = old;",
    "image": f"{IMAGE} :: a = imageLoad(image, ivec2(0)).x; imageStore(image, ivec2(0), uvec4(n));",
}
NUMBERS = "layout(binding = 2) buffer Numbers { int s; float f; double d; ivec2 pair; };"
REPACKED = {
    "float to 16 bits": "a = unpackUint2x16(floatBitsToUint(f)).y;",
    "float to halves": "f = unpackFloat2x16(floatBitsToUint(f)).y;",
    "halves to float": "f = uintBitsToFloat(packFloat2x16(f16vec2(pair & 7)));",
    "int to halves": "f = unpackFloat2x16(uint(s)).y;",
    "int to bytes": "a = unpack8(uint(s) | 0x8000).y; b = unpack8(uint(s)).x;",
    "signed pair to uint": "a = packUint2x16(u16vec2(i16vec2(pair)));",
    "ints to 64 bits": "a = uint(packUint2x32(uvec2(pair)) >> 20);",
    "double through 64 bits": "a = unpackUint2x32(doubleBitsToUint64(d)).y;",
    "double": "a = unpackDouble2x32(d).y; d = packDouble2x32(uvec2(n, 0x40000000));",
}
TRACE = """#version 460
#extension GL_EXT_ray_tracing : require
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1) buffer Result { vec3 total; };
layout(location = 0) rayPayloadEXT vec3 hit;
void main() {
    traceRayEXT(scene, 0, 255, 0, 0, 0, vec3(0), 0.0, vec3(1), 9.0, 0);
    vec3 nearest = hit;
    traceRayEXT(scene, 0, 255, 0, 0, 0, nearest, 0.0, vec3(1), 9.0, 0);
    total = nearest + hit;
}
"""


def compiled(tools, code):
    declarations, _, code = code.rpartition(" :: ")
    return tools.glslang(SHADER.format(declarations=declarations, code=code))


def translated(tools, module):
    return tools.run("spirv-cross", "-V", "-", data=module).decode()


def opcodes(tools, module):
    return re.findall(r"\bOp\w+", tools.disassemble(module).partition("OpFunction ")[2])


def checked_output(tools, module, pipeline="O", stage="comp", env="vulkan1.1"):
    """The opcodes of nirpy's output, once its translation has proved right."""
    output = tools.through(module, pipeline, env)
    glsl = translated(tools, output)
    recompiled = nirpy.loads(tools.glslang(glsl, stage, env))
    comparison = nirpy.compare(nirpy.loads(module), recompiled, rounds=4)
    assert comparison.verdict == "same", f"{comparison.describe()}\n{glsl}"
    assert opcodes(tools, written(output, "")) == opcodes(tools, output)
    return opcodes(tools, output)


@pytest.mark.parametrize("name", ORDERABLE)
def test_an_order_of_the_phis_is_enough(name, tools):
    module = compiled(tools, ORDERABLE[name])
    pipeline = "vars_to_ssa,copy_prop,dce" if name == "call" else "O"
    assert not {"OpCopyObject", "OpSelect"} & set(checked_output(tools, module, pipeline))


@pytest.mark.parametrize("name", CYCLIC)
def test_phis_that_index_for_each_other(name, tools):
    checked_output(tools, compiled(tools, CYCLIC[name]))


@pytest.mark.parametrize("name", READ_BEFORE_WRITE)
def test_a_read_stays_before_a_write(name, tools):
    checked_output(tools, compiled(tools, READ_BEFORE_WRITE[name]))


def test_a_payload_is_read_before_the_next_ray(tools):
    module = tools.glslang(TRACE, "rgen", "vulkan1.2")
    assert checked_output(tools, module, "O", "rgen", "vulkan1.2").count("OpCopyObject") == 1


def test_a_patch_is_indexed_by_the_invocation_id_itself(tools):
    source = """#version 460
        layout(vertices = 3) out;
        layout(location = 0) out vec2 uv[];
        layout(binding = 0) uniform Choice { bool across; };
        void main() {
            if (across) uv[gl_InvocationID].x = 1.0; else uv[gl_InvocationID].y = 2.0;
            gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
        }"""
    assert "OpPhi" not in checked_output(tools, tools.glslang(source, "tesc"), "O", "tesc")


def test_a_restrict_buffer_is_read_before_a_barrier(tools):
    output = tools.through(compiled(tools, f"{RESTRICT} :: a = r[1]; barrier();"), "O")
    glsl = translated(tools, output)
    assert glsl.index(".r[1") < glsl.index("barrier()")


def test_a_read_that_is_used_at_once_needs_no_copy(tools):
    code = f"{NODES}{RESTRICT} :: first.value = second.value + r[0]; barrier();"
    assert "OpCopyObject" not in checked_output(tools, compiled(tools, code))


@pytest.mark.parametrize("name", REPACKED)
def test_lanes_change_their_width_as_in_glsl(name, tools):
    checked_output(tools, compiled(tools, f"{NUMBERS} :: {REPACKED[name]}"))


def test_an_unnamed_block_of_outputs_keeps_its_initializer(tools):
    module = tools.assemble("""
        OpCapability Shader
        OpCapability ClipDistance
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main "main" %outputs
        OpName %outputs ""
        OpMemberDecorate %block 0 BuiltIn ClipDistance
        OpDecorate %block Block
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %float = OpTypeFloat 32
        %uint = OpTypeInt 32 0
        %one = OpConstant %uint 1
        %distances = OpTypeArray %float %one
        %block = OpTypeStruct %distances
        %pointer = OpTypePointer Output %block
        %zero = OpConstantNull %block
        %outputs = OpVariable %pointer Output %zero
        %main = OpFunction %void None %function
        %start = OpLabel
        OpReturn
        OpFunctionEnd
    """)
    assert "gl_ClipDistance = " in translated(tools, tools.through(module, "O"))
