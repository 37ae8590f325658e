import pytest

import nirpy
from nirpy.interp import execute
from nirpy.testing import assert_rewrites, assert_unchanged, run_checked


def program(to_type, from_type, body="@copy_deref (%a, %b)", head=""):
    return f"""
        {head}
        decl_var ssbo restrict {to_type} a (desc_set=0, binding=0)
        decl_var ssbo restrict {from_type} b (desc_set=0, binding=1)
        impl main {{
            %a = deref_var &a
            %b = deref_var &b
            {body}
        }}
    """


def lower(text, pipeline="lower_var_copies"):
    result = run_checked(pipeline, text)
    assert "copy_deref" not in result and "[*]" not in result
    return result


def test_differing_layouts_are_copied_by_member():
    head = """
        struct Wide { uint x (offset=0); vec2 y (offset=16) }
        struct Tight { uint x (offset=0); vec2 y (offset=4) }
    """
    copy = "@copy_deref (%a, %b) (dst_access=coherent, src_access=volatile)"
    split = """
        %1 = deref_struct &%a->x
        %2 = deref_struct &%b->x
        %3 = @load_deref (%2) (access=volatile)
        @store_deref (%1, %3) (access=coherent)
        %4 = deref_struct &%a->y
        %5 = deref_struct &%b->y
        %6 = @load_deref (%5) (access=volatile)
        @store_deref (%4, %6) (access=coherent)
    """
    before, after = program("Wide", "Tight", copy, head), program("Wide", "Tight", split, head)
    assert_rewrites("lower_var_copies", before, after)


def test_row_major_to_column_major():
    assert lower(program("mat3x16a0B", "mat3x16a0BRM")).count("@load_deref") == 3


@pytest.mark.parametrize("pipeline", ["lower_var_copies", "lower_var_copies(max_unrolled=2)"])
def test_nested_wildcards_are_filled_in_order(pipeline):
    body = """
        %a1 = deref_array &(*%a)[*]
        %a2 = deref_struct &%a1->row
        %a3 = deref_array &(*%a2)[*]
        %b1 = deref_array &(*%b)[*]
        %b2 = deref_array &(*%b1)[*]
        @copy_deref (%a3, %b2)
    """
    lower(program("S[2]", "uint[2][3]", body, "struct S { uint pad; uint[3] row }"), pipeline)


def test_a_large_array_takes_one_loop():
    text = program("vec4[100000]", "vec4[100000]")
    result = run_checked("lower_var_copies", text, behaviour=False)
    assert (result.count("loop {"), result.count("@load_deref")) == (1, 1)
    assert lower(program("uint[9][9]", "uint[9][9]")).count("@load_deref") == 9


def test_a_specializable_length_is_not_taken_for_its_default():
    head = "decl_value $n: uint = spec_constant (2) #[SpecId(0)]"
    result = lower(program("uint[$n=2]", "uint[$n=2]", head=head))
    assert "loop {" in result


@pytest.mark.parametrize("length", [4, 70])
@pytest.mark.parametrize(("to", "origin"), [(0, 1), (1, 0)])
def test_overlapping_sides_are_read_before_they_are_written(length, to, origin):
    body = f"""
        %1 = deref_array &(*%a)[{to}]
        %2 = deref_array &(*%a)[{origin}]
        %to = deref_cast (uint[{length}] *)%1
        %from = deref_cast (uint[{length}] *)%2
        @copy_deref (%to, %from)
    """
    shader = nirpy.loads(lower(program("uint[72]", "uint", body)))
    words = list(range(72))
    data = b"".join(word.to_bytes(4, "little") for word in words)
    words[to : to + length] = words[origin : origin + length]
    assert execute(shader, buffers={0: data, 1: bytes(4)}).buffer(0).integers() == words


@pytest.mark.parametrize("pipeline", ["lower_var_copies", "lower_var_copies(max_unrolled=1)"])
def test_a_row_copied_onto_a_column_that_crosses_it(pipeline):
    body = """
        %1 = deref_array &(*%a)[*]
        %column = deref_array &(*%1)[1]
        %2 = deref_array &(*%a)[0]
        %row = deref_array &(*%2)[*]
        @copy_deref (%column, %row)
    """
    lower(program("uint[3][3]", "uint", body), pipeline)


def test_parts_get_the_alignment_that_follows_from_the_whole():
    result = lower(program("uint[3]", "uint[3]", "@copy_deref (%a, %b) (align=16)"))
    loads = [line for line in result.splitlines() if "@load_deref" in line]
    assert [line.split("align=")[1].split(")")[0] for line in loads] == ["16", "4", "8"]


@pytest.mark.parametrize("type", ["S", "S[2]", "uint[]"])
def test_a_type_with_unknown_parts_is_never_split(type):
    assert_unchanged("lower_var_copies", program(type, type, head="struct S (open) { uint x }"))


def test_wildcards_over_open_structs_become_whole_copies():
    body = """
        %1 = deref_array &(*%a)[*]
        %2 = deref_array &(*%b)[*]
        @copy_deref (%1, %2)
    """
    text = program("S[2]", "S[2]", body, "struct S (open) { uint x }")
    result = run_checked("lower_var_copies", text, behaviour=False)
    assert (result.count("@copy_deref"), result.count("[*]"), result.count("->x")) == (2, 0, 0)


def test_structs_that_double_at_each_level_are_left_whole():
    levels = [f"struct S{n + 1} {{ S{n} x; S{n} y }}" for n in range(40)]
    head = "\n".join(["struct S0 { uint x }", *levels])
    shader = nirpy.loads(program("S40", "S40", head=head))
    assert not nirpy.optimize(shader, "lower_var_copies").changed
