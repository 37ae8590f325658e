import pytest

import nirpy
from nirpy.testing import run_checked

CLEARED = "repeat(loop_unroll,simplify,dead_cf,dce,vars_to_ssa)"
SETUP = "decl_var uint[4] t = { 1, 2, 3, 4 }\n%t = deref_var &t"
UPDATE = """
    %k = iand %n, 3
    %tk = deref_array &(*%t)[%k]
    %old = @load_deref (%tk)
    %new = imul %old, %x
    @store_deref (%tk, %new)
    @use (%n, %old)
"""


def counted(body=UPDATE, start=0, step="iadd %n, 1", test="uge %n, 4", hint="", at=0):
    """`at` puts the test before the body, after it, or in the continue list."""
    tests = ["", "", ""]
    tests[at] = f"%done = {test}\nif %done {{\n@use (%n)\nbreak\n}}"
    return f"""
        loop {hint} {{
            %n = phi {start}, %next
            {tests[0]}
            {body}
            {tests[1]}
        }} continue {{
            %next = {step}
            {tests[2]}
        }}
        %whole = @load_deref (%t)
        @use (%n, %whole)
    """


@pytest.fixture
def unrolls(result):
    def check(text):
        assert "scope" in result(text)
        cleared = result(text, pipeline=CLEARED)
        assert "function_temp" not in cleared
        return cleared

    return check


@pytest.mark.parametrize(
    ("start", "step", "test", "trips"),
    [
        (0, "iadd %n, 1", "uge %n, 4", 4),
        (3, "isub %n, 1", "ilt %n, 0", 4),
        (0, "iadd %n, 3", "uge %n, 7", 3),
        (1, "ishl %n, 1", "ieq %n, 8", 3),
        (-2, "iadd %n, 1", "ieq %n, 1", 3),
        (0, "iadd %n, 0x80000001", "ieq %n, 2", 2),
    ],
)
def test_trip_count(unrolls, start, step, test, trips):
    cleared = unrolls(counted(start=start, step=step, test=test))
    assert "loop" not in cleared
    assert cleared.count("@use") == trips + 2


BODIES = {
    "plain": UPDATE,
    "branch": f"if %c {{\n{UPDATE}\n}}",
    "return": f"{UPDATE}\n%stop = ieq %n, %i\nif %stop {{\nreturn\n}}",
    "switch": f"switch %n {{\ncase 1:\n@use (9)\nfallthrough\ncase 2:\n{UPDATE}\ndefault:\n}}",
    "inner loop": f"loop {{\n{UPDATE}\nif %c {{\nbreak\n}}\nreturn\n}}",
}


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("at", range(3))
def test_shape(unrolls, body, at):
    assert "loop" not in unrolls(counted(BODIES[body], at=at, test="uge %n, 2"))


def test_values_that_swap_and_that_continue_merges(unrolls):
    unrolls(f"""
        loop {{
            %n = phi 0, %next
            %a = phi %x, %b
            %b = phi %y, %merged
            %more = ult %n, 3
            if %more {{
            }} else {{
                break
            }}
            if %c {{
                continue
            }}
            {UPDATE}
        }} continue {{
            %merged = phi %a, %new
            %next = iadd %n, 1
        }}
        @use (%a, %b)
    """)


def test_nested_counters_give_one_index(unrolls):
    inner = f"""
        loop {{
            %column = phi 0, %right
            %end = uge %column, 2
            if %end {{
                break
            }}
            %row = ishl %n, 1
            %cell = iadd %row, %column
            {UPDATE.replace("%n", "%cell")}
            %right = iadd %column, 1
        }}
    """
    text = counted(inner, test="uge %n, 2")
    assert unrolls(text).count("@use") == 6


def test_loop_left_at_its_first_test_needs_no_array(result):
    assert "loop" not in result(counted("", start=4), pipeline=CLEARED)


@pytest.mark.parametrize(
    "loop",
    [
        counted(test="uge %n, %i"),
        counted(start="%i"),
        counted(step="iadd %n, %i"),
        counted(test="uge %n, 60"),
        counted(step="iadd %n, 2", test="ieq %n, 3"),
        counted(step="udiv 1, %n"),
        counted(hint="#[DontUnroll]"),
        counted("@use (%n)"),
        counted(UPDATE.replace("%n, 3", "%i, 3")),
        counted(UPDATE + "@never_heard_of (%t)"),
        counted(UPDATE + "if %c {\nbreak\n}"),
        counted(UPDATE + "if %c {\ncontinue\n}", at=1),
        counted(UPDATE.replace("@store_deref (%tk, %new)", "")),
    ],
    ids=[
        *("run-time limit", "run-time start", "run-time step", "too large", "endless"),
        *("undefined step", "hint", "no array", "other index", "escapes", "second exit"),
        *("test may be skipped", "table"),
    ],
)
def test_loop_stays(keeps, loop):
    keeps(loop)


def test_specializable_limit(keeps):
    keeps(counted(test="uge %n, $size"), "decl_value $size: uint = spec_constant (4)")


def test_hint_allows_more(unrolls):
    assert "loop" not in unrolls(counted(test="uge %n, 12", hint="#[Unroll]"))


def tile(side):
    each = f"for (var i = 0; i < {side}; i++) {{ for (var j = 0; j < {side}; j++)"
    return nirpy.loads(f"""
        @group(0) @binding(0) var<storage, read_write> d: array<i32>;
        @compute @workgroup_size(1) fn main() {{
            var acc: array<array<i32, {side}>, {side}>;
            for (var k = 0; k < (d[0] & 3); k++) {{
                {each} {{ acc[i][j] += d[i + k] * d[j * k]; }} }}
            }}
            {each} {{ d[i * {side} + j] = acc[i][j]; }} }}
        }}""")


def test_a_register_tile_is_freed():
    assert "function_temp" not in run_checked("O", tile(4))
    assert "function_temp" in run_checked("Os", tile(4))


def test_a_remark_names_the_budget_that_kept_an_array():
    result = nirpy.optimize(tile(16), remarks=True)
    reasons = [remark.reason for remark in result.remarks if remark.variable.startswith("acc")]
    assert reasons
    assert all("past loop_unroll's budget of 128" in reason for reason in reasons)


def test_an_array_goes_though_unrolling_makes_the_function_large(result):
    steps = "".join(f"%s{k + 1} = imul %s{k}, %s{k}\n" for k in range(14))
    body = UPDATE.replace("%new = imul %old, %x", f"%s0 = mov %old\n{steps}%new = iadd %s14, %x")
    text = counted(body, test="uge %n, 63", hint="#[Unroll]").replace("%whole", "%first")
    text += counted(body, test="uge %n, 63", hint="#[Unroll]").replace("%", "%b_")
    for outer in ("t)", "x"):
        text = text.replace(f"%b_{outer}", f"%{outer}")
    assert "function_temp" not in result(text, pipeline="O")


def test_a_nest_of_more_than_2_to_the_63_instructions_is_kept():
    opening = "loop {\n%n# = phi 0, %next#\n%done# = uge %n#, 64\nif %done# {\nbreak\n}\n"
    closing = "} continue {\n%next# = iadd %n#, 1\n}\n"
    read = "%p# = deref_array &(*%t)[%n#]\n%v# = @load_deref (%p#)\n@store_deref (%p#, %n#)\n"
    levels = [str(level) for level in range(10)]
    text = "".join((opening + read).replace("#", level) for level in levels)
    text += "".join(closing.replace("#", level) for level in reversed(levels))
    shader = nirpy.loads(f"impl main {{\ndecl_var uint[64] t\n%t = deref_var &t\n{text}}}")
    assert not nirpy.optimize(shader, "loop_unroll").changed
