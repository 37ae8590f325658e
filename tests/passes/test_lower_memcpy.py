import re

import pytest

import nirpy
from nirpy.interp import execute
from nirpy.testing import assert_rewrites, assert_unchanged, run_checked

BYTE = "ptr<global uint8_t, address=64>"


def kernel(size, to_align=1, from_align=1, *, setup="", options="", head=""):
    return f"""
        nirpy_version: 1
        shader: MESA_SHADER_KERNEL
        {head}
        impl main ({BYTE} a, {BYTE} b, uint n) {{
            %to = deref_cast (uint8_t *)%a (ptr_stride=1, align_mul={to_align}, align_offset=0)
            %from = deref_cast (uint8_t *)%b (ptr_stride=1, align_mul={from_align}, align_offset=0)
            {setup}
            @memcpy_deref (%to, %from, {size}) {options}
        }}
    """


def lowered(text, pipeline="lower_memcpy"):
    shader = nirpy.loads(text)
    nirpy.optimize(shader, pipeline, strict=True)
    assert "memcpy" not in nirpy.dumps(shader, "nir")
    return shader


def load_sizes(shader):
    instructions = shader.functions[0].instructions()
    loads = [i for i in instructions if getattr(i, "op", None) is nirpy.ir.INTRINSICS["load_deref"]]
    return [load.type.bit_size * load.type.components // 8 for load in loads]


def assert_copies(shader, size, argument=0):
    source = bytes(range(1, 201))
    result = execute(shader, [b"\xee" * 200, source, argument]).argument(0)
    assert result.integers(8) == [*source[:size], *[0xEE] * (200 - size)]


@pytest.mark.parametrize("align", [1, 2, 4, 8, 16])
def test_every_constant_size(align):
    for size in range(65):
        assert_copies(lowered(kernel(size, align, 16)), size)


@pytest.mark.parametrize("align", [1, 2, 4, 16])
def test_every_run_time_size(align):
    shader = lowered(kernel("%n", 16, align))
    for size in range(65):
        assert_copies(shader, size, size)


@pytest.mark.parametrize("size", [3, 24, 40, 67])
def test_a_loop_with_a_tail(size):
    shader = lowered(kernel(size, 8, 8), "lower_memcpy(max_unrolled=1)")
    assert_copies(shader, size)


def test_chunks_narrow_towards_the_end():
    assert load_sizes(lowered(kernel(47, 16, 16))) == [16, 16, 8, 4, 2, 1]


def test_the_worse_alignment_decides():
    assert load_sizes(lowered(kernel(10, 16, 4))) == [4, 4, 2]


def test_an_offset_from_an_aligned_pointer_counts():
    text = kernel(8, 16, 16, setup="%past = deref_ptr_as_array &(*%from)[2]")
    assert load_sizes(lowered(text.replace("(%to, %from", "(%to, %past"))) == [2] * 4


def test_the_copy_may_promise_its_own_alignment():
    assert load_sizes(lowered(kernel(16, options="(align=8)"))) == [8, 8]


def test_a_size_in_whole_words_needs_no_tail():
    shader = lowered(kernel("%bytes", 4, 4, setup="%bytes = imul %n, 12"))
    assert load_sizes(shader) == [4]
    assert_copies(shader, 60, 5)


def test_a_large_copy_stays_small():
    assert load_sizes(lowered(kernel(1 << 30, 16, 16))) == [16]


def test_each_side_keeps_its_qualifiers():
    assert_rewrites(
        "lower_memcpy",
        kernel(4, 4, 4, options="(dst_access=volatile, src_access=coherent)"),
        f"""
        nirpy_version: 1
        shader: MESA_SHADER_KERNEL
        impl main ({BYTE} a, {BYTE} b, uint n) {{
            %to = deref_cast (uint8_t *)%a (ptr_stride=1, align_mul=4, align_offset=0)
            %from = deref_cast (uint8_t *)%b (ptr_stride=1, align_mul=4, align_offset=0)
            %1 = deref_cast (uint *)%from (ptr_stride=4)
            %2 = @load_deref (%1) (access=coherent, align=4)
            %3 = deref_cast (uint *)%to (ptr_stride=4)
            @store_deref (%3, %2) (access=volatile, align=4)
        }}
        """,
    )


def within_one_buffer(size, to, origin):
    """Two kinds of parameter give the offsets: constants, or the run-time `n` and `m`."""
    return f"""
        nirpy_version: 1
        shader: MESA_SHADER_KERNEL
        impl main (ptr<global uint, address=64> a, uint n, uint m, uint size) {{
            %words = deref_cast (uint *)%a (ptr_stride=4, align_mul=4, align_offset=0)
            %to = deref_ptr_as_array &(*%words)[{to}]
            %from = deref_ptr_as_array &(*%words)[{origin}]
            @memcpy_deref (%to, %from, {size})
        }}
    """


@pytest.mark.parametrize("size", [22, 150, "%size"])
@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize(("to", "origin"), [(0, 1), (1, 0), (3, 3), (9, 2)])
def test_overlapping_sides(size, constant, to, origin):
    shader = lowered(within_one_buffer(size, *((to, origin) if constant else ("%n", "%m"))))
    count = size if isinstance(size, int) else 43
    expected = bytearray(range(200))
    expected[4 * to : 4 * to + count] = expected[4 * origin : 4 * origin + count]
    assert bytes(execute(shader, [bytes(range(200)), to, origin, count]).argument(0)) == expected


def test_overlap_within_a_storage_buffer():
    text = """
        struct Data (block) { uint pick (offset=0); uint[64, stride=4] words (offset=4) }
        decl_var ssbo Data data (desc_set=0, binding=0)
        impl main {
            %data = deref_var &data
            %at = deref_struct &%data->pick
            %pick = @load_deref (%at)
            %index = iand %pick, 3
            %words = deref_struct &%data->words
            %to = deref_array &(*%words)[%index]
            %from = deref_array &(*%words)[1]
            @memcpy_deref (%to, %from, 200)
        }
    """
    assert "deref" not in run_checked("lower_memcpy,lower_ubo_reference", text)
    assert "deref" not in run_checked("lower_ubo_reference", text)


@pytest.mark.parametrize("is_constant", [True, False])
def test_every_size_between_blocks_after_both_lowerings(is_constant):
    text = """
        struct Source (block) { uint size (offset=0); uint[16, stride=4] words (offset=4) }
        struct Target (block) { uint[20, stride=4] words (offset=0) }
        decl_var ubo Source source (desc_set=0, binding=0)
        decl_var ssbo Target target (desc_set=0, binding=1)
        impl main {
            %source = deref_var &source
            %at = deref_struct &%source->size
            %size = @load_deref (%at)
            %from = deref_struct &%source->words
            %to = deref_var &target
            @memcpy_deref (%to, %from, SIZE)
        }
    """
    for size in range(65):
        program = text.replace("SIZE", str(size) if is_constant else "%size")
        shader = lowered(program, "lower_memcpy,lower_ubo_reference")
        assert "deref" not in nirpy.dumps(shader, "nir")
        buffers = {0: bytes([size, 0, 0, 0, *range(1, 65)]), 1: b"\xee" * 80}
        copied = execute(shader, buffers=buffers).buffer(1).integers(8)
        assert copied == [*range(1, size + 1), *[0xEE] * (80 - size)]


def between_structs(members, size, second="S"):
    return f"""
        nirpy_version: 1
        shader: MESA_SHADER_KERNEL
        struct S {{ {members} }}
        struct T {{ {members} }}
        impl main (ptr<global S, address=64> a, ptr<global {second}, address=64> b) {{
            %x = deref_cast (S *)%a (align_mul=4, align_offset=0)
            %y = deref_cast ({second} *)%b (align_mul=4, align_offset=0)
            %to = deref_cast (uint8_t *)%x
            %from = deref_cast (uint8_t *)%y
            @memcpy_deref (%to, %from, {size})
        }}
    """


def test_one_type_without_padding_is_copied_as_that_type():
    before = between_structs("uint a; float[2] b", 12)
    after = re.sub(r"(?s)%to =.*12\)", "@copy_deref (%x, %y)", before)
    assert_rewrites("lower_memcpy", before, after)


def test_a_leading_member_is_copied_as_its_type():
    result = run_checked("lower_memcpy", between_structs("float[2] a; uint b", 8, "T"))
    assert "copy_deref" in result and "->a" in result


def test_a_typed_copy_promises_no_more_alignment_than_is_known():
    assert "align=4" in run_checked("lower_memcpy", between_structs("vec4 a", 16))


@pytest.mark.parametrize(
    ("members", "size"),
    [
        ("uint8_t a; uint b", 8),
        ("uint a; uint8_t b", 8),
        ("vec3 a", 16),
        ("vec3 a", 12),
        ("uint a; uint b", 6),
    ],
)
def test_padding_or_another_size_rules_out_a_typed_copy(members, size):
    assert "copy_deref" not in run_checked("lower_memcpy", between_structs(members, size))


def test_no_integer_size_is_made_that_the_target_lacks():
    shader = lowered(kernel(7, 4, 4, head="target: int_sizes=(8, 32, 64)"))
    assert load_sizes(shader) == [4, 1, 1, 1]
    text = kernel(7, 4, 4, head="target: int_sizes=(32, 64)")
    assert_unchanged("lower_memcpy", text)
    assert "no 8-bit integers" in nirpy.optimize(nirpy.loads(text), "lower_memcpy").notes[0]


def test_a_target_without_casts_keeps_a_copy_between_types():
    text = """
        target: casts=false
        decl_var shared float[2] a
        decl_var shared uint[2] b
        impl main {
            %a = deref_var &a
            %b = deref_var &b
            @memcpy_deref (%a, %b, 8)
        }
    """
    assert_unchanged("lower_memcpy", text)
    assert "no pointer casts" in nirpy.optimize(nirpy.loads(text), "lower_memcpy").notes[0]


def test_no_memcpy_is_left_in_mesas_dumps(shared):
    texts = [path.read_text() for path in (shared / "corpus/nir").glob("*/*.nir")]
    copying = [text for text in texts if re.search(r"(@|intrinsic )memcpy_deref", text)]
    assert copying
    for text in copying:
        lowered(text)


def test_only_sides_that_may_overlap_pay_for_a_direction():
    text = kernel(4096, 4, 4)
    assert "bcsel" in nirpy.dumps(lowered(text), "nir")
    shader = nirpy.loads(text)
    for param in shader.functions[0].params[:2]:
        param.access = nirpy.ir.modes.RESTRICT
    assert "bcsel" not in run_checked("lower_memcpy", shader, behaviour=False)


@pytest.mark.parametrize("size", [150, "%n"])
@pytest.mark.parametrize(("to", "origin"), [(0, 5), (5, 0)])
def test_overlap_between_pointers_of_unknown_origin(size, to, origin):
    text = f"""
        nirpy_version: 1
        shader: MESA_SHADER_KERNEL
        impl main ({BYTE} a, uint n) {{
            64 %first = iadd %a, {to}
            64 %second = iadd %a, {origin}
            64 %to = deref_cast (uint8_t *)%first (global uint8_t)
            64 %from = deref_cast (uint8_t *)%second (global uint8_t)
            @memcpy_deref (%to, %from, {size})
        }}
    """
    expected = bytearray(range(200))
    expected[to : to + 150] = expected[origin : origin + 150]
    assert bytes(execute(lowered(text), [bytes(range(200)), 150]).argument(0)) == expected


def between_bindings(size, qualifier=""):
    return f"""
        struct From (block) {{ uint[60, stride=4] words (offset=0) }}
        struct To (block) {{ uint[60, stride=4] cells (offset=0) }}
        struct Size (block) {{ uint count (offset=0) }}
        decl_var ssbo {qualifier} From a (desc_set=0, binding=0)
        decl_var ssbo To b (desc_set=0, binding=1)
        decl_var ubo Size given (desc_set=0, binding=2)
        impl main {{
            %given = deref_var &given
            %at = deref_struct &%given->count
            %size = @load_deref (%at)
            %a = deref_var &a
            %b = deref_var &b
            %from = deref_struct &%a->words
            %to = deref_struct &%b->cells
            @memcpy_deref (%to, %from, {size})
        }}
    """


@pytest.mark.parametrize(("size", "count"), [(150, 150), ("%size", 43), ("%size", 0)])
@pytest.mark.parametrize(("to", "origin"), [(0, 0), (16, 0), (0, 16), (160, 0)])
def test_bindings_that_overlap_at_any_distance(size, count, to, origin):
    text = nirpy.dumps(lowered(between_bindings(size)), "nir")
    # Do as a host would, after the lowering: bind one buffer twice, at two offsets.
    text = text.replace("cells (offset=0)", f"cells (offset={to})")
    text = text.replace("words (offset=0)", f"words (offset={origin})")
    text = text.replace("binding=1", "binding=0")
    given = bytes(n % 251 for n in range(400))
    expected = bytearray(given)
    expected[to : to + count] = given[origin : origin + count]
    buffers = {0: given, 2: count.to_bytes(4, "little")}
    assert bytes(execute(nirpy.loads(text), buffers=buffers).buffer(0)) == expected


def test_a_volatile_side_is_not_probed():
    assert_unchanged("lower_memcpy", between_bindings(200, "volatile"))


def test_restrict_bindings_need_one_loop():
    assert load_sizes(lowered(between_bindings(200, "restrict"))) == [4, 4]
