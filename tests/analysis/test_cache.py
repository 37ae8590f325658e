import nirpy
from nirpy.analysis import Volatility, cached, variable_derefs
from nirpy.analysis.cache import caching
from nirpy.ir import Builder, modes

TEXT = """decl_var ssbo uint a
impl main {
    %a = deref_var &a
    %x = @load_deref (%a)
    %y = @load_deref (%a)
}"""


def test_a_result_is_kept_until_the_function_changes():
    shader = nirpy.loads(TEXT)
    function, variable = shader.functions[0], shader.variables[0]
    with caching(shader):
        first = cached(function, variable_derefs)
        assert cached(function, variable_derefs) is first
        build = Builder(function)
        build.move_before(function.instructions()[0])
        build.deref_var(variable)
        assert len(cached(function, variable_derefs)[variable]) == 2


def test_an_outside_pass_sees_an_edit_that_no_count_records():
    seen = []

    def make_volatile(function, context):
        load = function.instructions()[1]
        seen.append(cached(function, Volatility).is_volatile(load))
        function.shader.variables[0].access |= modes.VOLATILE
        seen.append(cached(function, Volatility).is_volatile(load))
        return False

    shader = nirpy.loads(TEXT)
    outside = nirpy.function_pass("make_volatile", "", make_volatile)
    nirpy.optimize(shader, ["dead_write_vars", "combine_stores", outside, "copy_prop_vars", "dce"])
    assert seen == [False, True]
    assert nirpy.dumps(shader).count("load_deref") == 2
