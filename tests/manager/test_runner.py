import gc

import pytest

import nirpy
from nirpy.ir import Intrinsic
from nirpy.manager.runner import LARGE_FUNCTION, MAX_EARNED_ROUNDS, MAX_ROUNDS

TWO_FUNCTIONS = """decl_var ssbo uvec2 out
impl helper {
    %p = deref_var &out
    32x2 %v = load_const (1, 2)
    @store_deref (%p, %v)
}
impl main {
    call helper
}
"""


@pytest.fixture
def shader():
    return nirpy.loads(TWO_FUNCTIONS)


def scripted(name, calls, **progress):
    """A pass that logs its calls, and reports progress on a function so many times."""

    def run(function, context):
        calls.append(f"{name} {function.name}")
        progress[function.name] = progress.get(function.name, 0) - 1
        return progress[function.name] >= 0

    return nirpy.function_pass(name, "", run)


def widen_mask(function, context):
    stores = [instr for instr in function.instructions() if isinstance(instr, Intrinsic)]
    for store in stores:
        store.write_mask = 0b111
    return bool(stores)


def test_a_pass_returns_only_to_functions_that_changed(shader):
    calls = []
    nirpy.optimize(shader, "a,a,b,a", passes=[scripted("a", calls), scripted("b", calls, main=1)])
    assert calls == ["a helper", "a main", "b helper", "b main", "a main"]


def test_other_options_make_another_pass(shader):
    seen = []

    def run(shader, context):
        seen.append(context.options["n"])
        return False

    nirpy.optimize(shader, "a,a(n=2),a", passes=[nirpy.shader_pass("a", "", run, {"n": 1})])
    assert seen == [1, 2]


def test_progress_of_a_shader_pass_wakes_every_function(shader):
    calls = []
    whole = nirpy.shader_pass("whole", "", lambda shader, context: True)
    nirpy.optimize(shader, "a,whole,a", passes=[scripted("a", calls), whole])
    assert calls == ["a helper", "a main"] * 2


def test_repeat_stops_once_every_member_has_seen_the_last_change(shader):
    calls = []
    passes = [scripted("a", calls, main=2), scripted("b", calls), scripted("c", calls)]
    assert nirpy.optimize(shader, "repeat(a,b,c)", passes=passes).changed
    assert [call[0] for call in calls if "main" in call] == list("abcabca")
    assert [call[0] for call in calls if "helper" in call] == list("abc")


def test_progress_in_an_inner_group_keeps_the_outer_one_going(shader):
    calls = []
    passes = [scripted("a", calls), scripted("b", calls, main=1)]
    nirpy.optimize(shader, "repeat(a,repeat(b))", passes=passes)
    assert [call[0] for call in calls if "main" in call] == list("abba")


def test_a_group_that_never_settles_is_cut_off_with_a_note(shader):
    calls = []
    result = nirpy.optimize(shader, "repeat(a)", passes=[scripted("a", calls, main=10**6)])
    assert calls.count("a main") == MAX_ROUNDS
    assert result.notes == (f"repeat(a) was still changing after {MAX_ROUNDS} rounds",)


def test_broken_ir_is_blamed_on_its_pass_and_shown(shader):
    with pytest.raises(nirpy.ValidationError) as caught:
        nirpy.optimize(shader, ["dce", nirpy.function_pass("widen", "", widen_mask), "dce"])
    message = str(caught.value)
    assert (caught.value.pass_name, caught.value.exit_status) == ("widen", 3)
    assert message.startswith("pass widen broke the IR: write mask xyz")
    assert "in function helper, at line 5" in message
    assert [line.split()[1] for line in message.splitlines() if line.startswith("  >")] == [
        "@store_deref"
    ]


def test_an_edit_is_validated_even_if_no_progress_is_reported(shader):
    def run(function, context):
        if widen_mask(function, context):
            function.instructions()[0].touch()
        return False

    with pytest.raises(nirpy.ValidationError, match="pass quiet broke"):
        nirpy.optimize(shader, nirpy.function_pass("quiet", "", run))


def test_a_shader_pass_is_validated_across_functions(shader):
    def run(shader, context):
        shader.variables.clear()
        return True

    with pytest.raises(nirpy.ValidationError, match=r"pass drop broke .* out is not declared"):
        nirpy.optimize(shader, nirpy.shader_pass("drop", "", run))


def test_invalid_input_is_nobodys_fault(shader):
    widen_mask(shader.functions[0], None)
    with pytest.raises(nirpy.ValidationError, match=r"^invalid shader") as caught:
        nirpy.optimize(shader, "")
    assert caught.value.exit_status == 1
    assert not nirpy.optimize(shader, "", validate=False).changed


def test_a_crash_becomes_a_pass_error(shader):
    with pytest.raises(nirpy.PassError, match="pass bad crashed: ZeroDivisionError") as caught:
        nirpy.optimize(shader, nirpy.function_pass("bad", "", lambda function, context: 1 // 0))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_strict_mode_fails_progress_that_is_claimed_or_hidden(shader):
    def rename(shader, context):
        shader.variables[0].name = "other"
        return False

    with pytest.raises(nirpy.PassError, match="pass a reported progress, but"):
        nirpy.optimize(shader, scripted("a", [], main=1), strict=True)
    with pytest.raises(nirpy.PassError, match="pass b changed the shader, but"):
        nirpy.optimize(shader, nirpy.shader_pass("b", "", rename), strict=True)


def test_the_collector_is_paused_and_always_restored(shader):
    enabled = []

    def run(shader, context):
        nirpy.loads(TWO_FUNCTIONS)
        enabled.append(gc.isenabled())
        raise nirpy.UnsupportedError("no")

    def attempt():
        with pytest.raises(nirpy.UnsupportedError):
            nirpy.optimize(shader, nirpy.shader_pass("a", "", run))
        enabled.append(gc.isenabled())

    try:
        attempt()
        nirpy.set_collector_pause(False)
        attempt()
        nirpy.set_collector_pause(True)
        gc.disable()
        attempt()
    finally:
        nirpy.set_collector_pause(True)
        gc.enable()
    assert enabled == [False, True, True, True, False, False]


def test_a_compilation_is_not_interrupted_by_collections():
    text = "decl_var ssbo uint out\nimpl main {\n%p = deref_var &out\n"
    text += "".join(f"32 %v{i} = @load_deref (%p) (access=volatile)\n" for i in range(2000)) + "}"
    nirpy.dumps(nirpy.loads(text))
    collections = []
    gc.collect()
    gc.callbacks.append(lambda phase, info: collections.append(phase))
    try:
        shader = nirpy.loads(text)
        nirpy.optimize(shader)
        nirpy.dumps(shader)
        during = len(collections)
        nirpy.loads(text)
    finally:
        gc.callbacks.pop()
    assert during == 0
    assert collections, "the next load must free what the last compilation left"


@pytest.mark.parametrize(
    ("group", "size", "rounds"),
    [
        ("settle", LARGE_FUNCTION + 1000, 2),
        ("settle", 900, 5),
        ("repeat", LARGE_FUNCTION + 1000, 5),
    ],
)
def test_settle_leaves_a_large_function_after_a_round_of_few_rewrites(group, size, rounds):
    loads = "".join(f"32 %v{i} = @load_deref (%p)\n" for i in range(size))
    shader = nirpy.loads(f"decl_var ssbo uint out\nimpl main {{\n%p = deref_var &out\n{loads}}}")
    rewrites = [size, 1, 1, 1, 0, 0]
    calls = []

    def run(function, context):
        calls.append(rewrites[len(calls)])
        return bool([context.rewrite("count") for _ in range(calls[-1])])

    passes = [nirpy.function_pass("a", "", run)]
    nirpy.optimize(shader, f"{group}(a)", passes=passes)
    assert len(calls) == rounds
    calls.clear()
    nirpy.optimize(shader, f"{group}(a),a", passes=passes)
    assert len(calls) == (3 if rounds == 2 else 5), "what follows the group sees the function again"


def test_settle_goes_on_a_fixed_number_of_times_for_rounds_that_remove_an_access():
    loads = "".join(f"32 %v{i} = @load_deref (%p)\n" for i in range(LARGE_FUNCTION + 100))
    shader = nirpy.loads(f"decl_var ssbo uint out\nimpl main {{\n%p = deref_var &out\n{loads}}}")
    before = shader.instruction_count()

    def run(function, context):
        function.actions()[0].remove()
        return context.rewrite("remove a load")

    nirpy.optimize(shader, "settle(a)", passes=[nirpy.function_pass("a", "", run)])
    assert before - shader.instruction_count() == 1 + MAX_EARNED_ROUNDS
