import pytest

import nirpy
from tests.support import loops
from tests.support.loops import loop

HEAD, SETUP = loops.HEAD, loops.SETUP


def guarded(hoisted, rest):
    """The lines move ahead of the loop, and both go under a copy of its test."""
    added, removed = ("".join(f"{sign} {line}\n" for line in hoisted) for sign in "+-")
    return loop(
        removed + rest, ahead=f"+ %enters = ult 0, %n\n+ if %enters {{\n{added}", after="+ }"
    )


def test_arithmetic_leaves_a_branch_and_its_promise(rewrites):
    body = "if %c {\n- %p = imul.nsw %x, %y\n@use (%p, %k)\n}"
    rewrites(loop(body, ahead="+ %p = imul %x, %y"))


def test_each_value_goes_as_far_out_as_it_can(result):
    inner = loop("%p = imul %x, %y\n%q = imul %p, %o\n@use (%q, %k)")
    text = result(
        loop("INNER")
        .replace("%k", "%o")
        .replace("%next", "%on")
        .replace("%more", "%m")
        .replace("INNER", inner)
    )
    first, between, innermost = text.split("loop {")
    assert (first.count("imul"), between.count("imul"), innermost.count("imul")) == (1, 1, 0)


def test_push_constant_needs_no_guard(rewrites):
    body = "if %c {\n- %p = @load_deref (%pushed)\n@use (%p)\n}"
    rewrites(loop(body, ahead="+ %p = @load_deref (%pushed)"))


@pytest.mark.parametrize("line", ["%p = udiv %x, %n", "%p = @load_deref (%table)"])
def test_what_may_fault_is_guarded(rewrites, line):
    rewrites(guarded([line], "@use (%p)"))


def test_load_passes_a_store_that_cannot_alias(rewrites):
    rewrites(guarded(["%p = @load_deref (%a)"], "@store_deref (%apart, %k)\n@use (%p)"))


def test_no_read_of_shared_memory_is_invented(keeps):
    body = "if %c {\n%tile = deref_var &tile\n%p = @load_deref (%tile)\n@use (%p)\n}"
    keeps(loop(body), "decl_var shared uint tile")


def test_no_guard_where_there_is_surely_a_trip(rewrites):
    rewrites(loop("- %p = @load_deref (%a)\n@use (%p)", "3", ahead="+ %p = @load_deref (%a)"))


def test_loads_from_two_branches_and_after_the_loop_become_one(result):
    load = "%p = @load_deref (%pushed)\n@use (%p)"
    body = f"if %c {{\n{load}\n}} else {{\n{load.replace('%p ', '%q ').replace('%p)', '%q)')}\n}}"
    after = "%r = @load_deref (%pushed)\n@use (%r)"
    assert result(loop(body, after=after)).count("@load_deref") == 1


def test_hoisted_load_does_not_stand_for_one_after_a_store(result):
    after = "@store_deref (%b, %x)\n%r = @load_deref (%a)\n@use (%r)"
    text = result(loop("%p = @load_deref (%a)\n@use (%p)", "3", after=after))
    assert text.count("@load_deref") == 2


def test_values_used_after_a_guarded_loop_get_phis(result):
    text = result(loop("%p = udiv %x, %n\n@use (%p)", after="@use (%k, %more)"))
    assert text.index("udiv") < text.index("loop {")
    assert text.count("phi") == 3


@pytest.mark.parametrize(
    "line", ["%p = udiv %x, %y", "%p = idiv %x, -1", "%p = @load_deref (%table)"]
)
@pytest.mark.parametrize(
    "shape",
    [
        "if %c {\nLINE\n}",
        "if %c {\nbreak\n}\nLINE",
        "if %c {\ncontinue\n}\nLINE",
        "if %c {\nreturn\n}\nLINE",
    ],
)
def test_what_may_fault_stays_if_a_trip_may_skip_it(keeps, line, shape):
    keeps(loop(shape.replace("LINE", f"{line}\n@use (%p)")))


@pytest.mark.parametrize(
    "obstacle",
    ["@store_deref (%b, %k)", "@barrier () (execution_scope=WORKGROUP)", "@unknown ()"],
)
def test_load_stays_with_what_may_change_it(keeps, obstacle):
    keeps(loop(f"%p = @load_deref (%a)\n@use (%p)\n{obstacle}"))


@pytest.mark.parametrize(
    "line",
    [
        "@load_deref (%flags)",
        "@load_deref (%a) (access=volatile)",
        "@read_first_invocation (%x)",
        "@ddx (%f)",
        "fneg %f",
        "ult %x, %y",
    ],
)
def test_unstable_convergent_and_free_operations_stay(keeps, line):
    keeps(loop(f"32 %p = {line}\n@use (%p)".replace("32 %p = ult", "%p = ult")))


def test_registers_go_to_what_saves_most(rewrites):
    body = "%cheap = ixor %x, %y\n- %dear = imul %x, %y\n@use (%cheap, %dear, %x, %y)"
    rewrites(loop(body, ahead="+ %dear = imul %x, %y"), pipeline="hoist_invariants(registers=6)")


def test_without_spare_registers_only_what_frees_one_moves(rewrites, keeps):
    tight = "hoist_invariants(registers=0)"
    keeps(loop("%p = imul %x, %y\n@use (%p, %x, %y)"), pipeline=tight)
    rewrites(loop("- %p = imul %x, %y\n@use (%p)", ahead="+ %p = imul %x, %y"), pipeline=tight)


def test_remark_names_the_store_that_keeps_a_load_in():
    body = loop("%p = @load_deref (%a)\n@store_deref (%b, %p)")
    shader = nirpy.loads(f"{HEAD}\nimpl main (uint i) {{\n{SETUP}\n{body}\n}}")
    [remark] = nirpy.optimize(shader, "hoist_invariants", remarks=True).remarks
    assert "the store at line" in remark.reason


def test_a_uniform_product_of_matrices_needs_vector_registers(keeps, result):
    head = "struct Views (block) { mat4 view (offset=0) }\ndecl_var push_const Views views"
    ahead = "%views = deref_var &views\n%at = deref_struct &%views->view\n%m = @load_deref (%at)"
    text = loop("mat4 %square = fmat_mul %m, %m\n@use (%square, %m)", ahead=ahead)
    keeps(text, head, pipeline="hoist_invariants(registers=0)")
    roomy = result(text, head, pipeline="hoist_invariants(registers=64)")
    assert roomy.index("fmat_mul") < roomy.index("loop {")


def test_one_lane_of_a_vector_that_only_starts_a_counter_stays(keeps):
    inner = "loop {\n%from = phi %start, %x\n@use (%from)\nif %c {\nbreak\n}\n}"
    keeps(loop(f"%start = ineg %v.y\n{inner}"))
