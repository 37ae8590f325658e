import pytest


def test_cheap_arms_become_a_select(rewrites):
    rewrites("""
        - if %c {
              %sum = iadd %x, %y
        - } else {
              %difference = isub %x, %y
        - }
        - %r = phi %sum, %difference
        + %r = bcsel %c, %sum, %difference
          @use (%r)
    """)


def test_a_speculated_sum_may_wrap(rewrites):
    rewrites("""
        - if %c {
        -     %sum = iadd.nsw %x, %y
        - }
        - %r = phi %sum, %x
        + %sum = iadd %x, %y
        + %r = bcsel %c, %sum, %x
          @use (%r)
    """)


def test_condition_serves_every_lane(rewrites):
    rewrites("""
        - if %c {
              %minus = ineg %v
        - }
        - %r = phi %minus, %v
        + %r = bcsel %c.xxxx, %minus, %v
          @use (%r)
    """)


def test_undefined_needs_no_select(rewrites):
    rewrites("""
        - uint %any = undefined
        - if %c {
        - } else {
              %sum = iadd %x, %y
        - }
        - %r = phi %any, %sum
        - @use (%r)
        + @use (%sum)
    """)


@pytest.mark.parametrize(
    "arm",
    [
        "%a = udiv %x, %y",
        "%a = vector_extract %v, %i",
        "%a = fsqrt %f",
        "%a = f2i32 %f",
        "32 %a = @load_ubo (0, %i)",
        "32 %a = @ddx (%f)",
        "32 %a = @read_first_invocation (%x)",
        "%a = ineg %x\n@use (%a)",
        "%1 = ineg %x\n%2 = inot %1\n%3 = ineg %2\n%a = inot %3",
    ],
)
def test_arm_that_is_not_speculated(keeps, arm):
    keeps(f"if %c {{\n{arm}\n}}\n%r = phi %a, %x")


def test_hint(keeps):
    keeps("if %c #[DontFlatten] {\n}\n%r = phi %x, %y")


def test_arm_that_leaves(keeps):
    keeps("if %c {\nreturn\n}\n@use (%x)")


def test_pointers_are_not_selected(keeps):
    keeps(
        "%p = deref_var &p\n%q = deref_var &q\nif %c {\n}\n%r = phi %p, %q",
        "decl_var ssbo uint p\ndecl_var ssbo uint q",
    )


NEGATED = """
      %not = inot {0}
    - if %not {{
    -     @use (1)
    - }} else {{
    -     @use (2)
    - }}
    - %r = phi %x, %y
    + if {0} {{
    +     @use (2)
    + }} else {{
    +     @use (1)
    + }}
    + %r = phi %y, %x
      @use (%r)
"""


def test_negation_swaps_the_arms(rewrites):
    rewrites(NEGATED.format("%c"))


def test_short_circuit_keeps_its_negation(keeps):
    keeps("""
        %not = inot %c
        if %not {
            1 %more = @load_ubo (0, 0)
        }
        %either = phi %more, %c
        @use (%either)
    """)


def test_wide_operations_are_not_cheap(keeps):
    keeps("""
        if %c {
            %a = ineg %v
            %b = imul %a, %v
            %sum = iadd %b, %v
        }
        %r = phi %sum, %v
        @use (%r)
    """)


def test_word_and_its_complement_may_both_be_true(keeps):
    keeps(NEGATED.format("%i"))


def test_swapped_arms_keep_their_values_when_flattened_later(rewrites):
    rewrites(
        """
        - %not = inot %c
        - if %not {
        -     32 %unused = @load_ubo (0, 0)
        - }
        - %r = phi %x, %y
        + %r = bcsel %c, %y, %x
          @use (%r)
        """,
        pipeline="opt_if,dce,opt_if",
    )


def test_a_select_keeps_the_float_mode_of_its_phi(rewrites):
    rewrites("""
        - if %c {
        - }
        - %r = phi %x, %y #[FPFastMathMode(0)]
        + %r = bcsel %c, %x, %y #[FPFastMathMode(0)]
          @use (%r)
    """)
