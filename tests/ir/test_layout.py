"""Natural layouts are OpenCL C's, and what a type states wins."""

import pytest

import nirpy
from nirpy.errors import LimitError
from nirpy.ir import modes, types
from nirpy.ir.layout import has_known_bytes, layout_of
from nirpy.limits import MAX_TYPE_DEPTH

HEAD = """
    struct Tail { uint64_t wide; uint8_t tag }
    struct Nested { Tail inner; uint8_t after; vec3 point; float last }
    struct Packed (packed) { uint8_t tag; uint word }
    struct Stated (block) { vec3 point (offset=16); float last (offset=28) }
    struct Dumped (open) { uint word }
    decl_value $size: uint = spec_constant (4)
"""


def type_named(name):
    return nirpy.loads(f"{HEAD}\ndecl_var {name} t\nimpl main {{\n}}").variables[0].type


@pytest.mark.parametrize(
    ("name", "size", "align", "extent", "is_dense"),
    [
        ("u16vec8", 16, 16, 16, True),
        ("vec3", 16, 16, 12, True),
        ("vec3[2]", 32, 16, 28, False),
        ("uint[3, stride=16]", 48, 4, 36, False),
        ("Tail", 16, 8, 9, True),
        ("Packed[2]", 10, 1, 10, True),
        ("mat2x3x16a0BRM", 48, 16, 40, False),
    ],
)
def test_sizes(name, size, align, extent, is_dense):
    layout = layout_of(type_named(name))
    assert (layout.size, layout.align, layout.extent) == (size, align, extent)
    assert layout.is_dense == is_dense


@pytest.mark.parametrize(
    ("name", "offsets"), [("Nested", [0, 16, 32, 48]), ("Packed", [0, 1]), ("Stated", [16, 28])]
)
def test_offsets(name, offsets):
    assert layout_of(type_named(name)).offsets == offsets


@pytest.mark.parametrize("name", ["bool", "sampler2D", "Dumped", "uint[$size=4]", "bool[2]"])
def test_types_without_bytes(name):
    assert not has_known_bytes(type_named(name), modes.FUNCTION_TEMP, True)


def test_a_block_has_only_the_layout_that_it_states():
    assert has_known_bytes(type_named("Tail"), modes.GLOBAL, True)
    assert not has_known_bytes(type_named("Tail"), modes.SSBO, True)
    assert has_known_bytes(type_named("Stated"), modes.SSBO, False)


def test_layout_is_part_of_a_type_and_a_hint_is_not():
    plain, strided = types.array(types.U32, 2), types.array(types.U32, 2, 16)
    assert plain is types.array(types.U32, 2)
    assert not types.compatible(plain, strided)
    assert types.same_structure(plain, strided)
    assert types.compatible(types.U32, types.F32)
    assert not types.compatible(types.U64, types.resized(types.U32, 2))


def test_nesting_past_the_limit():
    type = types.U32
    for _ in range(MAX_TYPE_DEPTH):
        type = types.array(type, 1)
    with pytest.raises(LimitError, match="types nest deeper"):
        types.array(type, 1)
