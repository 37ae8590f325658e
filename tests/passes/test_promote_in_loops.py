import pytest

from tests.support.loops import HEAD, SETUP, loop

__all__ = ["HEAD", "SETUP"]

ADD = "%old = @load_deref (%a)\n%sum = iadd %old, %k\n@store_deref (%a, %sum)"


def accesses(text):
    """The loads, stores, ifs and loops, in order. The loop's own test is left out."""
    words = {
        "@load_deref": "load",
        "@store_deref": "store",
        "if ": "if",
        "loop {": "loop",
        "return": "return",
    }
    found = " ".join(
        word for line in text.splitlines() for key, word in words.items() if key in line
    )
    return found.replace("loop if", "loop", 1)


def test_store_ahead_of_the_loop_sinks_past_it(rewrites):
    text = loop(
        """
        - %old = @load_deref (%a)
          %sum = iadd %old, %k
        - @store_deref (%a, %sum)
        """,
        ahead="- @store_deref (%a, %x)",
        after="+ @store_deref (%a, %old)",
    )
    rewrites(text.replace("%k = phi", "+ %old = phi %x, %sum\n%k = phi"))


def test_loop_that_may_make_no_trip_is_guarded(result):
    assert accesses(result(loop(ADD))) == "if load loop store"


def test_loop_that_surely_makes_a_trip_is_not(result):
    assert accesses(result(loop(ADD, "3"))) == "load loop store"


def test_store_that_may_not_happen_gets_a_flag(result):
    body = "%old = @load_deref (%a)\n%less = ult %old, %k\nif %less {\n@store_deref (%a, %k)\n}"
    assert accesses(result(loop(body, "3"))) == "load loop if if store"


def test_each_way_out_stores(result):
    text = result(loop(ADD + "\nif %c {\nreturn\n}", "3"))
    assert accesses(text) == "load loop if store return store"


def test_a_place_that_nothing_reaches_is_no_way_out(result):
    body = "if %c {\n@store_deref (%a, %k)\ncontinue\n} else {\ncontinue\n}\nunreachable"
    assert accesses(result(loop(body, "3"))) == "loop if if store"


def test_address_that_the_loop_computes_moves_out(result):
    address = "%at = iand %x, 7\n%p = deref_array &(*%a_at)[%at]\n"
    assert accesses(result(loop(address + ADD.replace("%a", "%p")))) == "if load loop store"


def test_store_ahead_stays_if_something_reads_it(result):
    ahead = "@store_deref (%a, %x)\n%seen = @load_deref (%b)\n@use (%seen)"
    assert accesses(result(loop(ADD, ahead=ahead))) == "store load if load loop store"


def test_memory_that_cannot_alias_is_no_obstacle(result):
    body = ADD + "\n%seen = @load_deref (%apart)\n@use (%seen)"
    assert accesses(result(loop(body, "3"))) == "load loop load store"


@pytest.mark.parametrize(
    "obstacle",
    [
        "%seen = @load_deref (%b)",
        "@store_deref (%b, %k)",
        "%p = deref_array &(*%a_at)[%k]\n%seen = @load_deref (%p)",
        "%seen = @load_deref (%a) (access=volatile)",
        "32 %seen = @deref_atomic (%a, 1) (atomic_op=iadd)",
        "@barrier () (execution_scope=WORKGROUP)",
        "@barrier () (execution_scope=NONE, mem_semantics=REL, mem_modes=ssbo)",
        "@discard_if (%c)",
        "@unknown ()",
    ],
)
def test_anything_that_may_see_the_stores_keeps_them(keeps, obstacle):
    keeps(loop(f"{ADD}\n{obstacle}"))


def test_no_load_is_invented(keeps):
    keeps(loop(f"if %c {{\n{ADD}\n}}"))


def test_coherent_memory_stays(keeps):
    keeps(loop(ADD.replace("%a", "%flags")))


def test_address_that_changes_stays(keeps):
    keeps(loop("%p = deref_array &(*%a_at)[%k]\n" + ADD.replace("%a", "%p")))


def test_store_ahead_of_a_branch_allows_the_loop_any_store(result):
    inner = loop(f"if %d {{\n{ADD}\n}}")
    text = result(f"@store_deref (%a, %x)\nif %c {{\n{inner}\n}}")
    assert accesses(text) == "store if loop if store"


VECTOR = (
    "struct Four (block) { uvec4 v (offset=0) }\ndecl_var ssbo Four four (desc_set=1, binding=0)"
)
LANES = """
    %four = deref_var &four
    %whole = deref_struct &%four->v
    %last = deref_array &(*%whole)[3]
    %old = @load_deref (%whole)
    %sum = iadd %old, %v
    @store_deref (%whole, %sum) (wrmask=xy)
"""


def test_only_the_lanes_that_were_stored_are_stored(result):
    body = LANES + "@store_deref (%last, %k)"
    text = result(loop(body, "3"), VECTOR, pipeline="promote_in_loops, vars_to_ssa")
    assert accesses(text) == "load loop store"
    assert "wrmask=xyw" in text


def test_no_store_of_a_lane_is_invented(keeps):
    keeps(loop(LANES + "if %c {\n@store_deref (%last, %k)\n}", "3"), VECTOR)
