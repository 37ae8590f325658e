CLEARED = "unroll_marked,repeat(simplify,dead_cf,dce)"


def loop(hint="#[Unroll]", bound="3", extra=""):
    return f"""
        loop {hint} {{
            %n = phi 0, %next
            %done = uge %n, {bound}
            if %done {{
                break
            }}
            @use (%n)
            {extra}
        }} continue {{
            %next = iadd %n, 1
        }}
    """


def test_each_trip_is_copied(result):
    text = result(loop(), pipeline=CLEARED)
    assert "loop" not in text and text.count("@use (") == 3


def test_a_loop_without_the_mark_or_a_count_within_the_limit_stays(keeps):
    keeps(loop(hint=""))
    keeps(loop(bound="%x"))
    keeps(loop(bound="5000"))


def test_a_factor_needs_a_single_way_out(keeps):
    keeps(loop(bound="8", extra="if %c {\nbreak\n}"), pipeline="unroll_marked(factor=2)")
