import pytest

import nirpy
from nirpy.ir import Intrinsic
from tests.support import VLOAD2

ALIASED = """decl_var ssbo uint a
decl_var ssbo uint b
impl main {
    %a = deref_var &a
    %b = deref_var &b
    @store_deref (%a, 1)
    %near = @load_deref (%a)
    @store_deref (%b, %near)
    %far = @load_deref (%a)
    %sum = iadd %far, 1
    @store_deref (%b, %sum)
}
"""


def store_zero(function, context):
    for instr in function.instructions():
        if isinstance(instr, Intrinsic) and instr.op.name == "store_deref":
            instr.set_src(1, context.shader.zero(instr.srcs[1].type))
    return True


def test_statistics_add_up():
    result = nirpy.optimize(nirpy.load(VLOAD2), statistics=True)
    before, after, passes = (getattr(result.statistics, n) for n in ("before", "after", "passes"))
    assert (before.loads, before.stores, before.temporaries) == (7, 5, 1)
    assert (after.loads, after.stores, after.temporaries) == (5, 2, 0)
    assert sum(p.growth for p in passes) == after.instructions - before.instructions
    assert sum(p.rewrites for p in passes) == result.rewrites > 0


def test_watching_changes_nothing():
    plain, watched = nirpy.load(VLOAD2), nirpy.load(VLOAD2)
    nirpy.optimize(plain)
    nirpy.optimize(watched, statistics=True, remarks=True, verify=True, strict=True)
    assert nirpy.dumps(plain) == nirpy.dumps(watched)


def test_each_load_gets_one_answer_however_often_the_passes_run():
    result = nirpy.optimize(nirpy.loads(ALIASED), "repeat(copy_prop_vars,dce),O", remarks=True)
    near, far = result.remarks
    assert (near.line, near.removed, near.pass_name) == (7, True, "copy_prop_vars")
    assert near.reason == "forwarded from the store at line 6"
    assert (far.line, far.removed) == (9, False)
    assert "may alias the store at line 8" in far.reason


def test_without_lines_a_store_is_named_by_its_target():
    shader = nirpy.loads(ALIASED)
    for instr in shader.functions[0].instructions():
        instr.line = 0
    near, far = nirpy.optimize(shader, "copy_prop_vars", remarks=True).remarks
    assert (near.reason, far.reason) == (
        "forwarded from the store to a",
        "may alias the store to b",
    )
    assert str(far).startswith("in main: load %")


def test_a_load_that_no_pass_speaks_of_still_gets_an_answer():
    unused = ALIASED.replace("iadd %far", "iadd %near")
    remarks = nirpy.optimize(nirpy.loads(unused), "dce", remarks=True).remarks
    assert [(r.removed, r.pass_name, r.reason) for r in remarks] == [
        (False, "", "no pass found its value"),
        (True, "dce", "nothing needs its result"),
    ]


def test_a_lowered_load_says_why_it_is_kept():
    shader = nirpy.loads("impl main {\n32 %x = @load_shared (0)\n@store_shared (%x, 4)\n}")
    (remark,) = nirpy.optimize(shader, remarks=True).remarks
    assert not remark.removed and "lowered to load_shared, and only load_deref" in remark.reason


def test_a_load_that_is_replaced_in_silence_is_not_called_unused():
    def replace_loads(function, context):
        loads = [i for i in function.instructions() if isinstance(i, Intrinsic) and i.users()]
        for load in loads:
            load.replace_with(context.shader.integer(1))
        return bool(loads)

    silent = nirpy.function_pass("silent", "", replace_loads)
    remarks = nirpy.optimize(nirpy.loads(ALIASED), silent, remarks=True).remarks
    assert [r.reason for r in remarks] == ["another value took its place"] * 2


def test_an_inlined_load_is_answered_for_by_its_copies():
    shader = nirpy.loads(
        """decl_var ssbo uint a
        impl bump {
            %a = deref_var &a
            %old = @load_deref (%a)
            %new = iadd %old, 1
            @store_deref (%a, %new)
        }
        impl main {
            call bump
            call bump
        }"""
    )
    remarks = nirpy.optimize(shader, remarks=True).remarks
    assert sorted((r.function, r.line, r.removed) for r in remarks) == [
        ("main", 4, False),
        ("main", 4, True),
    ]


def test_remarks_give_source_lines():
    source = """@group(0) @binding(0) var<storage, read_write> n: u32;
        @compute @workgroup_size(1) fn main() {
            n = 3;
            n = n + 1;
        }"""
    (remark,) = nirpy.optimize(nirpy.loads(source, name="n.wgsl"), remarks=True).remarks
    assert str(remark).startswith("n.wgsl:4:")
    assert remark.reason == "forwarded from the store at line 3"


def test_verify_names_the_first_pass_that_changes_behaviour():
    wrong = nirpy.function_pass("wrong", "", store_zero)
    with pytest.raises(nirpy.PassError, match="pass wrong changed behaviour") as caught:
        nirpy.optimize(nirpy.load(VLOAD2), ["copy_prop_vars", wrong, "dce"], verify=True)
    assert caught.value.pass_name == "wrong"


def test_verify_says_what_it_could_not_compare():
    checked = nirpy.optimize(nirpy.loads(ALIASED), "copy_prop_vars", verify=True)
    assert (checked.verification.compared, checked.verification.not_compared) == (1, 0)
    assert not checked.notes
    silent = nirpy.optimize(nirpy.loads("impl main {\n%x = iadd 1, 2\n}"), "dce", verify=True)
    assert (silent.verification.compared, silent.verification.not_compared) == (0, 1)
    assert silent.notes[0].startswith("not verified after dce: nothing could be compared")


def test_a_promoted_load_names_the_store_that_reaches_it():
    source = """struct Light { power: u32, masks: array<u32, 2> }
        @group(0) @binding(0) var<storage, read_write> lights: array<Light>;
        @compute @workgroup_size(1) fn main() {
            var x = 1u;
            if lights[0].power > 0 {
                x = 2;
            } else {
                lights[1].power = x;
            }
            lights[2].power = lights[x].masks[1];
        }"""
    remarks = nirpy.optimize(nirpy.loads(source, bounds_checks=False), remarks=True).remarks
    assert {(r.line, r.variable) for r in remarks if not r.removed} == {
        (5, "lights[0].power"),
        (10, "lights[].masks[1]"),
    }
    assert [(r.line, r.variable, r.reason) for r in remarks if r.removed] == [
        (8, "x", "forwarded from the store at line 4"),
        (10, "x", "forwarded through a phi of the if at line 5"),
    ]
