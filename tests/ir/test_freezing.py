"""Specialization constants become plain ones, with the types that depend on them."""

import pytest

import nirpy
from nirpy.errors import InputError
from nirpy.interp import execute

SOURCE = """#version 460
layout(local_size_x_id = 0, local_size_y_id = 3) in;
layout(constant_id = 0) const uint WIDTH = 4;
layout(constant_id = 1) const int DEPTH = 3;
layout(constant_id = 2) const float SCALE = 1.5;
struct Tile { uint count; uint cells[WIDTH * DEPTH]; };
shared Tile tiles[DEPTH - 1];
layout(binding = 0) buffer Out { uint result[16]; };

uint last(uint row[DEPTH]) { return row[DEPTH - 1]; }

void main() {
    uint row[DEPTH];
    for (int i = 0; i < DEPTH; i++) row[i] = i * WIDTH;
    uint lane = gl_LocalInvocationIndex;
    tiles[DEPTH - 2].cells[lane] = last(row) + gl_WorkGroupSize.x;
    result[lane] = uint(SCALE * tiles[DEPTH - 2].cells[lane]) + tiles[0].cells.length();
}
"""
BITS = {0: 2, 1: 5, 2: 0x40000000, 3: 3}
VALUES = {"WIDTH": 2, 1: 5, "SCALE": 2.0, "3": 3}


@pytest.fixture(scope="module", params=[["vulkan1.1"], ["vulkan1.3", "-gVS"]], ids=" ".join)
def shader(request, tools):
    environment, *options = request.param
    return nirpy.loads(tools.glslang(SOURCE, "comp", environment, options))


def results(shader, specialization=None):
    return bytes(execute(shader, buffers={0: bytes(64)}, specialization=specialization).buffer(0))


@pytest.mark.parametrize("keys", [list(VALUES), ["WIDTH"], [1], ["SCALE", "3"]], ids=str)
def test_frozen_shader_computes_what_the_specialized_one_does(shader, keys, tools):
    before = nirpy.dumps(shader)
    frozen = nirpy.specialize(shader, {key: VALUES[key] for key in keys})
    assert nirpy.dumps(shader) == before
    open_ids = {id for id, key in zip(BITS, VALUES) if key not in keys}
    assert {c.id for c in nirpy.reflect(frozen).specialization_constants} == open_ids
    for pipeline in ("", "O"):
        nirpy.optimize(frozen, pipeline)
        code = nirpy.dumps(frozen, "spv")
        tools.validate(code, "vulkan1.3")
        rest = {id: BITS[id] for id in open_ids}
        assert results(nirpy.loads(code), rest) == results(shader, BITS)


def test_lengths_and_sizes_become_literals(shader):
    frozen = nirpy.specialize(shader, {"WIDTH": 2}, freeze=True)
    tiles = next(variable for variable in frozen.variables if variable.name == "tiles")
    cells = tiles.type.element.members[1].type
    assert (tiles.type.length, cells.length, cells.length_spec) == (2, 6, None)
    assert frozen.entry_points[0].workgroup_size == (2, 1, 1)
    assert "decl_value" not in nirpy.dumps(frozen)


def test_value_that_empties_an_array_is_refused(shader):
    with pytest.raises(InputError, match="must be positive, but the value of `DEPTH` makes it 0"):
        nirpy.specialize(shader, {"DEPTH": 1})


def test_matrix_types_whose_sizes_come_to_agree_are_merged(tools):
    source = """#version 460
        #extension GL_KHR_cooperative_matrix : require
        #extension GL_KHR_memory_scope_semantics : require
        #pragma use_vulkan_memory_model
        layout(constant_id = 0) const int ROWS = 8;
        layout(binding = 0) buffer Out { float result[]; };
        #define TILE(rows) coopmat<float, gl_ScopeSubgroup, rows, 16, gl_MatrixUseAccumulator>
        void main() {
            coopMatStore(TILE(ROWS)(1.0), result, 0, 16, 0);
            coopMatStore(TILE(16)(2.0), result, 256, 16, 0);
        }"""
    module = tools.glslang(source, env="vulkan1.3")
    code = nirpy.dumps(nirpy.loads(module, overrides={"ROWS": 16}), "spv")
    tools.validate(code, "vulkan1.3")
    assert not nirpy.reflect(nirpy.loads(code)).specialization_constants
