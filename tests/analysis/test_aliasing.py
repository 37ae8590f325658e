"""Locations and overlap, against addresses that are worked out by hand or by enumeration."""

import itertools

import pytest

import nirpy
from nirpy.analysis.aliasing import may_overlap, span_at
from nirpy.analysis.locations import Locations
from nirpy.analysis.references import escaped_locals
from nirpy.ir.layout import layout_of


def resolved(body, head=""):
    """The function, and the span of each named deref."""
    text = f"{head}\nimpl main (uint i, uint j, bool c) {{\n{body}\n}}"
    (function,) = nirpy.loads(text).functions
    locations = Locations(function)
    return function, {
        instr.name: span_at(locations.of(instr), layout_of(instr.pointee).extent)
        for instr in function.instructions()
        if isinstance(instr, nirpy.ir.Deref)
    }


def test_a_cast_changes_the_view_and_not_the_address():
    _, spans = resolved(
        """
        %s = deref_var &s
        %items = deref_struct &%s->items
        %item = deref_array &(*%items)[1]
        %lane = deref_array &(*%item)[2]
        %halves = deref_cast (uint16_t *)%lane (ptr_stride=6)
        %half = deref_ptr_as_array &(*%halves)[-1]
        """,
        "struct S { uint8_t tag; uvec3[2] items }\ndecl_var S s",
    )
    ranges = {name: (span.start, span.end) for name, span in spans.items()}
    assert [ranges[name] for name in ("item", "lane", "half")] == [(32, 44), (40, 44), (34, 36)]
    assert len({span.frame for span in spans.values()}) == 1


INDICES = ("0", "2", "%i", "%j", "%next")


@pytest.mark.parametrize("casts", ["true", "false"])
def test_cells_are_apart_only_if_no_indices_make_them_one(casts):
    cells = list(itertools.product(INDICES, repeat=2))
    body = "%next = iadd %i, 1\n%grid = deref_var &grid\n" + "".join(
        f"%row{n} = deref_array &(*%grid)[{row}]\n%cell{n} = deref_array &(*%row{n})[{column}]\n"
        for n, (row, column) in enumerate(cells)
    )
    _, spans = resolved(body, f"target: casts={casts}\ndecl_var uint[3][3] grid")

    def address(cell, i, j):
        row, column = ((0, 2, i, j, i + 1)[INDICES.index(index)] for index in cell)
        is_legal = 0 <= row * 3 + column < 9 and (casts == "true" or 0 <= column < 3)
        return row * 3 + column if is_legal else None

    apart = 0
    for (m, one), (n, other) in itertools.combinations(enumerate(cells), 2):
        if not may_overlap(spans[f"cell{m}"], spans[f"cell{n}"]):
            apart += 1
            for i, j in itertools.product(range(-8, 9), repeat=2):
                assert address(one, i, j) is None or address(one, i, j) != address(other, i, j)
    assert apart > 20


@pytest.mark.parametrize(("casts", "overlaps"), [("true", True), ("false", False)])
def test_only_c_lets_an_index_reach_the_next_member(casts, overlaps):
    _, spans = resolved(
        """
        %s = deref_var &s
        %items = deref_struct &%s->items
        %item = deref_array &(*%items)[%i]
        %count = deref_struct &%s->count
        """,
        f"target: casts={casts}\nstruct S {{ uint[2] items; uint count }}\ndecl_var S s",
    )
    assert may_overlap(spans["item"], spans["count"]) == overlaps


def test_cast_over_an_unknown_layout_may_reach_any_member():
    _, spans = resolved(
        """
        %s = deref_var &s
        %first = deref_struct &%s->first
        %second = deref_struct &%s->second
        %view = deref_cast (uint8_t *)%first
        """,
        "struct S (open) { uint first; uint second }\ndecl_var S s",
    )
    assert not may_overlap(spans["first"], spans["second"])
    assert may_overlap(spans["view"], spans["second"])


@pytest.mark.parametrize(
    ("use", "escapes"),
    [
        ("%r = @load_deref (%part)", False),
        ("@memcpy_deref (%part, %t, %i)", False),
        ("%view = deref_cast (float *)%part", False),
        ("@store_deref (%part, %part)", True),
        ("%r = iadd %part, 4", True),
        ("if %c {\n}\n%r = phi %part, %part", True),
        ("@never_heard_of (%part)", True),
    ],
)
def test_escape(use, escapes):
    function, _ = resolved(
        f"decl_var uint[2] t\n%t = deref_var &t\n%part = deref_array &(*%t)[1]\n{use}"
    )
    assert bool(escaped_locals(function)) == escapes
