import pytest

SETUP = "1 %yes = load_const (true)\n1 %no = load_const (false)"


class TestConstantBranches:
    @pytest.mark.parametrize(("condition", "shown"), [("%yes", "%x"), ("%no", "%y")])
    def test_if(self, rewrites, condition, shown):
        rewrites(f"""
            - if {condition} {{
            -     @use (%x)
            - }} else {{
            -     @use (%y)
            - }}
            - %r = phi %x, %y
            - @use (%r)
            + @use ({shown})
            + @use ({shown})
        """)

    def test_code_after_a_certain_return(self, rewrites):
        rewrites("@use (%x)\n- if %yes {\n- return\n- }\n- @use (%y)")

    @pytest.mark.parametrize(
        ("selector", "shown"), [(0, [0, 1, 1]), (1, [2, 1]), (2, [3]), (9, [3]), (4, [4, 4])]
    )
    def test_switch_with_the_cases_that_it_falls_into(self, rewrites, selector, shown):
        switch = f"""
            32 %selector = load_const ({selector})
            switch %selector {{
            case 0:
                @use (0)
                fallthrough
            case 1:
                %way = phi 2, 1
                @use (%way)
            default:
            case 4:
                @use (4)
            }}
            %r = phi 1, 3, 4
            @use (%r)
        """
        before = "".join(f"- {line}\n" for line in switch.splitlines())
        rewrites(before + "".join(f"+ @use ({number})\n" for number in shown))

    def test_case_that_falls_through_from_its_middle(self, keeps):
        keeps("""
            32 %selector = load_const (0)
            switch %selector {
            case 0:
                if %c {
                    fallthrough
                }
            default:
                @use (%x)
            }
        """)

    def test_specialization_constant(self, keeps):
        keeps("if $on {\n@use (%x)\n}", "decl_value $on: bool = spec_constant (1) #[SpecId(0)]")

    def test_loop_left_at_once(self, rewrites):
        rewrites("""
            - loop {
            -     %n = phi %x, %next
            -     if %yes {
            -         break
            -     }
            -     %next = iadd %n, 1
            - }
            - @use (%n)
            + @use (%x)
        """)

    def test_exit_that_is_never_taken(self, rewrites):
        rewrites("""
              loop {
            -     if %no {
            -         break
            -     }
                  if %c {
                      break
                  }
              }
            - %r = phi %y, %x
            + %r = phi %x
              @use (%r)
        """)


class TestOneWayConstructs:
    @pytest.mark.parametrize(
        "start", ["out: scope {", "out: loop {", "out: switch %i {\n- default:"]
    )
    def test_early_exit_takes_the_rest_into_its_other_arm(self, rewrites, start):
        rewrites(f"""
            - {start}
                  if %c {{
                      @use (1)
            -         break out
            -     }}
            +     }} else {{
                  %sum = iadd %x, %y
            -     break out
              }}
              %r = phi %x, %sum
              @use (%r)
        """)

    def test_exits_at_several_depths(self, rewrites):
        rewrites("""
            - out: scope {
            -     if %c {
            -         if %d {
            -             break out
            -         }
            -         @use (1)
            -     } else {
            -         return
            -     }
            -     @use (2)
            - }
            - %r = phi %x, %y
            - @use (%r)
            + if %c {
            +     if %d {
            +     } else {
            +         @use (1)
            +         @use (2)
            +     }
            +     %r = phi %x, %y
            + } else {
            +     return
            + }
            + @use (%r)
        """)

    def test_rest_that_two_arms_fall_into(self, keeps):
        keeps("out: scope {\nif %c {\nif %d {\nbreak out\n}\n}\n@use (%x)\n}")

    def test_exit_from_a_loop_within(self, keeps):
        keeps("out: scope {\nloop {\nif %c {\nbreak out\n}\nif %d {\nbreak\n}\n}\n@use (%x)\n}")

    def test_continue_list_of_a_loop_that_never_repeats(self, rewrites):
        rewrites("""
            - loop {
                  @use (%x)
            - } continue {
                  @use (%y)
            -     if %no {
            -     } else {
            -         break
            -     }
            - }
        """)

    def test_continue_list_where_the_trips_of_an_inner_loop_meet(self, keeps):
        keeps("""
            outer: loop {
                loop {
                    if %c {
                        continue outer
                    }
                }
            } continue {
                32 %first = @read_first_invocation (%x)
                @use (%first)
                break
            }
        """)

    def test_loop_that_repeats(self, keeps):
        keeps("loop {\n@use (%x)\nif %c {\nbreak\n}\n}")
