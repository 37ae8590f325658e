HEAD = """struct Push (block) { uint mode (offset=0) }
decl_var push_const Push push"""
READ = "%p = deref_var &push\n%q = deref_struct &%p->mode\n%mode = @load_deref (%q)"


def loop(ahead=READ, inside="", chooser="%mode"):
    return f"""
        {ahead}
        loop {{
            %n = phi 0, %next
            {inside}
            %odd = ult {chooser}, 2
            if %odd {{
                @use (%n)
            }}
            %next = iadd %n, 1
            %done = uge %next, 3
            if %done {{
                break
            }}
        }}
        @use (%next)
    """


def test_one_copy_of_the_loop_has_the_arm(result):
    text = result(loop(), pipeline="unswitch_loops,dead_cf")
    assert (text.count("loop {"), text.count("@use (")) == (2, 2)


def test_a_condition_that_may_differ_stays(keeps):
    keeps(loop(chooser="%x"))
    keeps(loop(chooser="%n"))


def test_no_load_moves(keeps):
    keeps(loop(ahead="", inside=READ))


def test_growth_is_limited(keeps):
    keeps(loop(), pipeline="unswitch_loops(growth=4)")
