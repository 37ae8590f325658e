"""See also formats/spirv/test_generated_blocks.py."""

import pytest

import nirpy
from nirpy.interp import compare, execute
from nirpy.testing import assert_rewrites, assert_unchanged, run_checked

PASS = "lower_ubo_reference"
LOGICAL = "target: casts=false, int_sizes=(32), float_sizes=(32)"


def program(members, body, variable="ssbo Data data (desc_set=0, binding=1)", head=""):
    """`%out` is an output and `%n` a run-time number below 2."""
    return f"""
        {head}
        struct Data (block) {{ {members} }}
        decl_var {variable}
        decl_var shader_in uint n (location=0)
        decl_var shader_out uint out (location=0)
        impl main {{
            %out = deref_var &out
            %in = deref_var &n
            %any = @load_deref (%in)
            %n = iand %any, 1
            {body}
        }}
    """


def lower(text, pipeline=PASS, **options):
    result = run_checked(pipeline, text, **options)
    assert "deref_var &data" not in result
    return result


def notes(text):
    return " ".join(nirpy.optimize(nirpy.loads(text), PASS).notes)


READ_X = """
    %data = deref_var &data
    %x = deref_struct &%data->x
    %1 = @load_deref (%x)
    @store_deref (%out, %1)
"""


def test_nested_structs_and_arrays_become_one_offset():
    head = "struct Light { vec4 colour (offset=0); volatile uint mask (offset=20) }"
    members = "uint count (offset=0); Light[2, stride=32] lights (offset=16)"
    variable = "ubo restrict Data data (desc_set=2, binding=3)"
    before = """
        %data = deref_var &data
        %lights = deref_struct &%data->lights
        %light = deref_array &(*%lights)[%n]
        %at = deref_struct &%light->mask
        %mask = @load_deref (%at)
        @store_deref (%out, %mask)
    """
    after = """
        32 %1 = @vulkan_resource_index (0) (desc_set=2, binding=3, desc_type=UBO)
        %2 = imul %n, 32
        %3 = iadd %2, 36
        32 %mask = @load_ubo (%1, %3) (access=volatile|restrict, align_mul=32, align_offset=4)
        @store_deref (%out, %mask)
    """
    assert_rewrites(PASS, *(program(members, body, variable, head) for body in (before, after)))


def words(text, count):
    shader = nirpy.loads(lower(text))
    run = execute(shader, buffers={1: b"\x09\0\0\0" * count}, inputs={0: b"\1\0\0\0"})
    return run.buffer(1).integers(), run.output(0).integers()[0]


def test_a_masked_store_to_a_row_major_column_writes_only_its_lanes():
    body = """
        %data = deref_var &data
        %m = deref_struct &%data->m
        %column = deref_array &(*%m)[%n]
        32x3 %value = load_const (1, 2, 3)
        @store_deref (%column, %value) (wrmask=xz)
    """
    assert words(program("mat2x3x8a0BRM m (offset=0)", body), 6)[0] == [9, 1, 9, 9, 9, 3]


def test_a_bool_is_loaded_as_not_zero_and_stored_as_one():
    body = """
        %data = deref_var &data
        %x = deref_struct &%data->x
        %y = deref_struct &%data->y
        @copy_deref (%y, %x)
    """
    assert words(program("bool x (offset=0); bool y (offset=4)", body), 2)[0] == [9, 1]


@pytest.mark.parametrize(("size", "length"), [(11, 3), (10, 2), (2, 0), (1, 0)])
def test_the_length_of_an_unsized_array(size, length):
    body = """
        %data = deref_var &data
        %items = deref_struct &%data->items
        32 %length = @deref_buffer_array_length (%items)
        @store_deref (%out, %length)
    """
    text = program("uint x (offset=0); uint[stride=12] items (offset=8)", body)
    assert words(text, size)[1] == length


def test_atomics_keep_their_operation_and_ordering():
    body = """
        %data = deref_var &data
        %x = deref_struct &%data->x
        32 %1 = @deref_atomic (%x, 5) (atomic_op=iadd, memory_scope=DEVICE, mem_semantics=ACQ)
        32 %2 = @deref_atomic_swap (%x, 14, 20) (atomic_op=cmpxchg)
        32 %3 = @deref_atomic_load (%x)
        %4 = iadd %3, %1
        @deref_atomic_store (%x, %4)
    """
    text = program("uint pad (offset=0); uint x (offset=4)", body)
    assert words(text, 2)[0] == [9, 29]
    assert "atomic_op=iadd, memory_scope=DEVICE, mem_semantics=ACQ" in lower(text)


def from_block_array(type, *indices, flags=""):
    steps = [
        f"%d{i + 1} = deref_array &(*%d{i})[{index}] {flags}" for i, index in enumerate(indices)
    ]
    body = READ_X.replace("%data = deref_var &data", "\n".join(["%d0 = deref_var &data", *steps]))
    body = body.replace("%data->", f"%d{len(indices)}->")
    return program("uint x (offset=0)", body, f"ssbo {type} data (desc_set=0, binding=1)")


def test_arrays_of_blocks_are_counted_row_by_row():
    lower(from_block_array("Data[2][3]", "%n", 2))
    assert "umin" not in lower(from_block_array("Data[3]", "%n"))


def test_a_non_uniform_selection_stays_marked():
    result = lower(from_block_array("Data[3]", "%n", flags="#[non_uniform]"))
    assert "desc_type=SSBO) #[non_uniform]" in result


@pytest.mark.parametrize("index", ["%any", 7, -1])
def test_clamping_keeps_the_block_index_in_range(index):
    shader = nirpy.loads(from_block_array("Data[3]", index))
    nirpy.optimize(shader, f"{PASS}(clamp=true)")
    buffers = {(0, 1, element): bytes([element + 10, 0, 0, 0]) for element in range(3)}
    assert execute(shader, buffers=buffers, inputs={0: b"\7\0\0\0"}).output(0).integers() == [12]


def test_push_constants_need_no_index():
    result = lower(program("uint x (offset=8)", READ_X, "push_const Data data"))
    assert "@load_push_constant" in result and "vulkan_resource_index" not in result


@pytest.mark.parametrize(
    "move", ["@copy_deref (%y, %x)", "%all = @load_deref (%x)\n@store_deref (%y, %all)"]
)
def test_a_large_array_is_moved_by_loops(move):
    body = "%data = deref_var &data\n%x = deref_struct &%data->x\n%y = deref_struct &%data->y\n"
    members = "uint[300, stride=4] x (offset=0); uint[300, stride=4] y (offset=1200)"
    result = lower(program(members, body + move))
    assert (result.count("@load_ssbo"), result.count("@store_ssbo")) == (1, 1)


def test_a_chain_from_a_descriptor_is_lowered_once_its_layout_is_stated():
    body = READ_X.replace(
        "%data = deref_var &data",
        """
        32 %index = @vulkan_resource_index (0) (desc_set=0, binding=1, desc_type=SSBO)
        32 %descriptor = @load_vulkan_descriptor (%index) (desc_type=SSBO)
        32 %data = deref_cast (Data *)%descriptor (ssbo Data)
        """,
    )
    assert "@load_ssbo (%index" in lower(program("uint x (offset=4)", body))


# Handles

MATERIAL = """
    struct Material {
        uint id (offset=0)
        sampler2D albedo (offset=8)
        coherent writeonly uimage2D<format=R32ui> counts (offset=16)
    }
"""


def with_material(member, use):
    body = f"""
        %data = deref_var &data
        %materials = deref_struct &%data->materials
        %material = deref_array &(*%materials)[1]
        %at = deref_struct &%material->{member}
        32x2 %xy = load_const (0, 0)
        32x4 %texel = load_const (1, 2, 3, 4)
        {use}
    """
    members = "Material[2, stride=32] materials (offset=16)"
    return program(members, body, "ubo Data data (desc_set=0, binding=1)", MATERIAL)


def last_intrinsic(text, name):
    instructions = nirpy.loads(text).functions[0].instructions()
    return [i for i in instructions if isinstance(i, nirpy.ir.Intrinsic) and i.op.name == name][-1]


def assert_is_handle_load(value, offset):
    assert (value.op.name, value.type.bit_size, value.type.components) == ("load_ubo", 64, 1)
    assert value.srcs[1].lanes == (offset,)


@pytest.mark.parametrize(
    "sample",
    [
        "32x4 %c = (float32)txl %at (texture_deref), %at (sampler_deref), %xy (coord), %n (lod)",
        "%h = @load_deref (%at)\n32x4 %c = (float32)txl %h (texture_handle), %xy (coord), %n (lod)",
    ],
)
def test_a_sampler_in_a_struct_becomes_a_handle_load(sample):
    result = lower(with_material("albedo", f"{sample}\n%r = mov %c.x\n@store_deref (%out, %r)"))
    texture = last_intrinsic(result, "txl")
    assert_is_handle_load(texture.src_for("texture_handle"), 56)
    assert not any(role.endswith("_deref") for role in texture.roles)
    assert texture.indices["image_dim"] == "2D"
    assert result.count("@load_ubo") == 1


@pytest.mark.parametrize(
    ("store", "name"),
    [
        ("@image_deref_store (%at, %xy, %n, %texel, %n)", "bindless_image_store"),
        (
            "%h = @load_deref (%at)\n"
            "@image_store (%h (texture_handle), %xy (coord), %texel (value))",
            "image_store",
        ),
    ],
)
def test_an_image_keeps_its_format_and_qualifiers(store, name):
    operation = last_intrinsic(lower(with_material("counts", store)), name)
    assert_is_handle_load(operation.srcs[0], 64)
    assert operation.indices["format"] == "R32ui"
    assert operation.access == nirpy.ir.modes.COHERENT | nirpy.ir.modes.WRITE_ONLY


# What stays


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (program("uint pad; uint x", READ_X), "layout is not stated"),
        (program("uint x (offset=0); uint[2] y (offset=4)", READ_X), "layout is not stated"),
        (program("uint x (offset=0)", READ_X).replace("(block)", "(open)"), "layout is not stated"),
        (program("uint x (offset=0)", READ_X, "ssbo Data data"), "no binding"),
        (program("uint x (offset=0)", READ_X + "@mystery (%x)"), "used by mystery"),
        (program("uint x (offset=0)", READ_X + "%p = mov %x"), "used as a value"),
        (program("uint x (offset=2)", READ_X, head=LOGICAL), "aligned to only 2 bytes"),
    ],
)
def test_a_block_is_left_alone_with_a_message(text, why):
    assert_unchanged(PASS, text)
    assert "left block data alone" in notes(text) and why in notes(text)


@pytest.mark.parametrize(
    ("mode", "type", "is_lowered"),
    [
        ("ubo", "float16_t", False),
        ("ubo", "u16vec3", True),
        ("ssbo", "f16vec4", True),
        ("ssbo", "f16vec3", False),
        ("ssbo", "f16vec4[2, stride=8]", False),
    ],
)
def test_types_that_the_target_can_only_store(mode, type, is_lowered):
    body = "%data = deref_var &data\n%x = deref_struct &%data->x\n%1 = @load_deref (%x)"
    text = program(
        f"{type} x (offset=8)", body, f"{mode} Data data (desc_set=0, binding=1)", LOGICAL
    )
    assert ("the target cannot" not in notes(text)) == is_lowered


@pytest.mark.parametrize(("vendor", "is_lowered"), [("KHR", True), ("EXT", False)])
def test_pointers_where_the_target_has_no_64_bit_integers(vendor, is_lowered):
    head = f"{LOGICAL}\npreamble: Extension(SPV_{vendor}_physical_storage_buffer)"
    body = "%data = deref_var &data\n%x = deref_struct &%data->x\n%1 = @load_deref (%x)"
    text = program("ptr<global uint, address=64> x (offset=0)", body, "push_const Data data", head)
    assert ("cannot make its pointers" not in notes(text)) == is_lowered


def test_a_run_time_index_into_push_constants_never_becomes_an_array_index():
    def reading(type, *steps):
        body = ["%data = deref_var &data", "%d0 = deref_struct &%data->x"]
        body += [f"%d{i + 1} = deref_array &(*%d{i})[{step}]" for i, step in enumerate(steps)]
        body += [f"%1 = @load_deref (%d{len(steps)})", "@store_deref (%out, %1)"]
        return program(f"{type} x (offset=0)", "\n".join(body), "push_const Data data", LOGICAL)

    assert "vector_extract" in lower(reading("vec4", "%n"))
    assert "would have to be uniform" in notes(reading("mat2x8a0B", "%n", 0))


def test_a_dump_that_lost_its_layouts_is_left_alone(shared):
    shader = nirpy.load(shared / "corpus/nir/26.2.3/skin.nir")
    result = nirpy.optimize(shader, PASS)
    assert not result.changed
    assert any("block Rig alone: its layout is not stated" in note for note in result.notes)


def test_stopping_after_any_rewrite_leaves_a_right_shader():
    body = READ_X + "%y = deref_struct &%data->y\n%z = deref_struct &%data->z\n@copy_deref (%y, %z)"
    members = "uint x (offset=0); uint[2, stride=4] y (offset=4); uint[2, stride=8] z (offset=16)"
    text = program(members, body)
    total = nirpy.optimize(nirpy.loads(text), PASS).rewrites
    for limit in range(total):
        shader = nirpy.loads(text)
        assert nirpy.optimize(shader, PASS, rewrite_limit=limit, strict=True).changed == (limit > 0)
        nirpy.optimize(shader, "raise_buffer_access")
        assert compare(nirpy.loads(text), shader).verdict == "same"
