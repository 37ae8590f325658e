from tests.support.loops import loop

PASS = "hoist_invariants"
SETUP = "%n = iand %i, 3"


def test_invariant_terms_come_together(rewrites):
    body = """
        - %a = iadd.nsw %x, %k
        - %s = iadd %a, %y
        + %s = iadd %both, %k
          @use (%s)
    """
    rewrites(loop(body, ahead="+ %both = iadd %x, %y"))


def test_signs_survive(rewrites):
    body = """
        - %a = isub %k, %x
        - %b = isub %a, %y
        - %s = iadd %b, %j
        + %s = iadd %all, %k
          @use (%s)
    """
    rewrites(loop(body, ahead="+ %two = isub %j, %x\n+ %all = isub %two, %y"))


def test_part_with_another_user_stays(keeps):
    keeps(loop("%a = iadd %x, %k\n%s = iadd %a, %y\n@use (%s, %a)"))


def test_floats_stay(keeps):
    keeps(loop("%t = u2f32 %k\n%a = fadd %f, %t\n%s = fadd %a, %g\n@use (%s)"))


def test_long_loop_that_a_driver_unrolls_stays(keeps):
    text = loop("%a = iadd %x, %k\n%s = iadd %a, %y\n@use (%s)", "256")
    keeps(text.replace("loop {", "loop #[Unroll] {"))


def test_option_turns_it_off(keeps):
    text = loop("%a = iadd %x, %k\n%s = iadd %a, %y\n@use (%s)")
    keeps(text, pipeline="hoist_invariants(regroup=false)")
