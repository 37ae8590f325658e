from tests.passes.test_hoist_invariants import loop

SETUP = "%n = iand %i, 3"


def test_invariant_terms_come_together(rewrites):
    body = """
        - %a = iadd.nsw %x, %k
        - %s = iadd %a, %y
        + %a = iadd %x, %y
        + %s = iadd %a, %k
          @use (%s)
    """
    rewrites(loop(body))


def test_signs_survive(rewrites):
    body = """
        - %a = isub %k, %x
        - %b = isub %a, %y
        - %s = iadd %b, %j
        + %a = isub %j, %x
        + %b = isub %a, %y
        + %s = iadd %b, %k
          @use (%s)
    """
    rewrites(loop(body))


def test_product_is_multiplied_out(rewrites):
    body = """
        - %a = iadd %x, %k
        - %b = imul %a, 12
        - %s = iadd %b, %y
        + %a = imul %x, 12
        + %b = iadd %a, %y
        + %step = imul %k, 12
        + %s = iadd %b, %step
          @use (%s)
    """
    rewrites(loop(body))


def test_sum_in_good_order_stays(keeps):
    keeps(loop("%a = iadd %x, %y\n%s = iadd %k, %a\n@use (%s)"))


def test_part_with_another_user_stays(keeps):
    keeps(loop("%a = iadd %x, %k\n%s = iadd %a, %y\n@use (%s, %a)"))


def test_floats_stay(keeps):
    keeps(loop("%t = u2f32 %k\n%a = fadd %f, %t\n%s = fadd %a, %g\n@use (%s)"))


def test_sum_outside_loops_stays(keeps):
    keeps("%a = iadd %x, 1\n%s = iadd %a, %y\n@use (%s)")
