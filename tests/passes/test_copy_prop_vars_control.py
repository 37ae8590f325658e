"""copy_prop_vars in branches, at joins and round loops."""

import pytest

PASS = "copy_prop_vars"

HEAD = """
    decl_var ssbo restrict uint p (binding=0)
    decl_var ssbo restrict uint q (binding=1)
    decl_var ssbo restrict uint[8, stride=4] a (binding=2)
"""

SETUP = """
    %p = deref_var &p
    %q = deref_var &q
    %a = deref_var &a
"""


def counted(body="", tail=""):
    return f"""
        loop {{
            %n = phi 0, %next
            %done = uge %n, 3
            if %done {{
                break
            }}
            {body}
        }} continue {{
            {tail}
            %next = iadd %n, 1
        }}
    """


class TestBranches:
    def test_fact_enters_each_arm(self, rewrites):
        rewrites("""
              @store_deref (%p, %x)
              if %c {
                  @store_deref (%p, %y)
              } else {
            -     %r = @load_deref (%p)
            -     @use (%r)
            +     @use (%x)
              }
        """)

    def test_fact_passes_a_branch_that_leaves_it_alone(self, rewrites):
        rewrites("""
              @store_deref (%p, %x)
              if %c {
                  @store_deref (%q, %y)
              }
            - %r = @load_deref (%p)
            - @use (%r)
            + @use (%x)
        """)

    @pytest.mark.parametrize("access", ["@store_deref (%p, %x)", "%first = @load_deref (%p)"])
    def test_one_arm_is_not_enough(self, keeps, access):
        keeps(f"""
            if %c {{
                {access}
            }}
            %r = @load_deref (%p)
        """)

    def test_arms_that_disagree_get_a_phi(self, rewrites):
        rewrites("""
              @store_deref (%p, %x)
              if %c {
                  @store_deref (%p, %y)
              }
            - %r = @load_deref (%p)
            + %r = phi %y, %x
              @use (%r)
        """)

    def test_arms_that_agree_need_none(self, rewrites):
        rewrites("""
              if %c {
                  @store_deref (%p, %x)
              } else {
                  @store_deref (%p, %x)
              }
            - %r = @load_deref (%p)
            - @use (%r)
            + @use (%x)
        """)

    def test_arm_that_returns_does_not_count(self, rewrites):
        rewrites("""
              @store_deref (%p, %x)
              if %c {
                  @store_deref (%p, %y)
                  return
              }
            - %r = @load_deref (%p)
            - @use (%r)
            + @use (%x)
        """)

    def test_byte_ranges_meet_in_a_phi(self, rewrites):
        rewrites("""
              %a1 = deref_array &(*%a)[1]
              %wide = deref_cast (uint64_t *)%a
              if %c {
                  @store_deref (%wide, %w)
            +     %halves = unpack_64_2x32 %w
            +     %high = mov %halves.y
              } else {
                  @store_deref (%a1, %x)
              }
            - %r = @load_deref (%a1)
            + %r = phi %high, %x
              @use (%r)
        """)

    @pytest.mark.parametrize(
        "hazard",
        [
            "%ai = deref_array &(*%a)[%i]\n@store_deref (%ai, %y)",
            "@barrier (mem_semantics=ACQ, mem_modes=ssbo)",
            "%old = @deref_atomic (%a1, 1) (atomic_op=iadd)",
        ],
    )
    @pytest.mark.parametrize("other_arm", ["", "@store_deref (%a1, %y)"])
    def test_hazard_in_one_arm(self, keeps, hazard, other_arm):
        keeps(f"""
            %a1 = deref_array &(*%a)[1]
            @store_deref (%a1, %x)
            if %c {{
                {hazard}
            }} else {{
                {other_arm}
            }}
            %r = @load_deref (%a1)
        """)

    def test_switch_with_a_fallthrough(self, rewrites):
        rewrites("""
              @store_deref (%p, 7)
              switch %i {
              case 0:
                  @store_deref (%p, %x)
                  fallthrough
              case 1:
            -     %inner = @load_deref (%p)
            +     %inner = phi 7, %x
                  @use (%inner)
              default:
                  @store_deref (%p, %y)
              }
            - %r = @load_deref (%p)
            + %r = phi %inner, %y
              @use (%r)
        """)

    def test_early_exit_from_a_scope(self, rewrites):
        rewrites("""
              @store_deref (%p, %x)
              out: scope {
                  if %c {
                      break out
                  }
                  @store_deref (%p, %y)
              }
            - %r = @load_deref (%p)
            + %r = phi %x, %y
              @use (%r)
        """)

    def test_no_phi_of_handles(self, keeps):
        keeps(
            """
            decl_var sampler2D chosen
            %chosen = deref_var &chosen
            %textures = deref_var &textures
            %ti = deref_array &(*%textures)[%i]
            %tj = deref_array &(*%textures)[%j]
            if %c {
                %one = @load_deref (%ti)
                @store_deref (%chosen, %one)
            } else {
                %two = @load_deref (%tj)
                @store_deref (%chosen, %two)
            }
            %r = @load_deref (%chosen)
            """,
            "decl_var uniform sampler2D[4] textures",
        )

    def test_copy_made_in_one_arm(self, keeps):
        keeps("""
            decl_var uint[8] t
            %t = deref_var &t
            if %c {
                @copy_deref (%t, %a)
            }
            %ti = deref_array &(*%t)[%i]
            %r = @load_deref (%ti)
        """)


class TestLoops:
    LOAD = """
        - %r = @load_deref (%p)
        - @use (%r)
        + @use (%x)
    """

    def test_fact_enters_a_loop_that_leaves_it_alone(self, rewrites):
        rewrites("@store_deref (%p, %x)" + counted(self.LOAD + "@store_deref (%q, %n)"))

    def test_fact_passes_such_a_loop(self, rewrites):
        rewrites("@store_deref (%p, %x)" + counted("@store_deref (%q, %n)") + self.LOAD)

    def test_within_one_trip(self, rewrites):
        rewrites(counted("@store_deref (%p, %x)" + self.LOAD + "@store_deref (%p, %n)"))

    @pytest.mark.parametrize(
        ("body", "tail"),
        [
            ("@store_deref (%p, %n)", ""),
            ("", "@store_deref (%p, %n)"),
            ("if %c {\n@store_deref (%p, %n)\ncontinue\n}", ""),
            ("loop {\n@store_deref (%p, %n)\nif %d {\nbreak\n}\n}", ""),
            ("@barrier (mem_semantics=ACQ, mem_modes=ssbo)", ""),
            ("@copy_deref (%p, %q)", ""),
        ],
        ids=["body", "continue list", "continue path", "inner loop", "barrier", "copy"],
    )
    def test_later_write_comes_round_the_back_edge(self, keeps, body, tail):
        keeps("@store_deref (%p, %x)" + counted(self.LOAD + body, tail))

    def test_call_comes_round_the_back_edge(self, keeps):
        keeps(f"""
            impl callee {{
            }}
            impl main (uint x) {{
                %p = deref_var &p
                @store_deref (%p, %x)
                {counted(self.LOAD + "call callee")}
            }}
        """)

    def test_store_of_the_same_value_is_needed_on_later_trips(self, keeps):
        body = "@store_deref (%p, %x)\n@barrier (mem_semantics=REL)\n@store_deref (%p, %y)"
        keeps("@store_deref (%p, %x)" + counted(body))

    def test_loop_that_may_not_reach_its_store(self, keeps):
        keeps(counted("@store_deref (%p, %x)") + self.LOAD)

    def test_each_exit_brings_its_value(self, rewrites):
        rewrites("""
              loop {
                  @store_deref (%p, %x)
                  if %c {
                      break
                  }
                  @store_deref (%p, %y)
                  if %d {
                      break
                  }
              }
            - %r = @load_deref (%p)
            + %r = phi %x, %y
              @use (%r)
        """)

    def test_index_means_another_element_on_each_trip(self, keeps):
        body = "%an = deref_array &(*%a)[%n]\n%r = @load_deref (%an)\n@store_deref (%an, %x)"
        keeps(counted(body))

    def test_copy_whose_source_the_loop_writes(self, keeps):
        body = """
            %tn = deref_array &(*%t)[%n]
            %r = @load_deref (%tn)
            %ai = deref_array &(*%a)[%i]
            @store_deref (%ai, %n)
        """
        keeps("decl_var uint[8] t\n%t = deref_var &t\n@copy_deref (%t, %a)" + counted(body))

    def test_deeply_nested_loops_forget_everything(self, keeps):
        inner = "%r = @load_deref (%t)\n@store_deref (%t, %y)"
        for _ in range(20):
            inner = f"loop {{\n{inner}\nif %c {{\nbreak\n}}\n}}"
        keeps("decl_var uint t\n%t = deref_var &t\n@store_deref (%t, %x)\n" + inner)


def test_the_example_that_opens_the_pass(result):
    text = result("""
        decl_var uint[4] first
        decl_var uint[4] second
        %first = deref_var &first
        %second = deref_var &second
        %stored = deref_array &(*%first)[0]
        %loaded = deref_array &(*%second)[0]
        @store_deref (%stored, %x)
        if %c {
            @store_deref (%stored, %y)
        }
        @copy_deref (%second, %first)
        %r = @load_deref (%loaded)
        @use (%r)""")
    assert "phi" in text and "load_deref" not in text
