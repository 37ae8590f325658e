"""What ends a fact of copy_prop_vars: other names for the memory, and hidden accesses.

Most cases store to `%p`, do one thing, and load `%p`.
"""

import pytest

PASS = "copy_prop_vars"


def across(between, access=""):
    return f"""
          @store_deref (%p, %x) {access}
          {between}
        - %r = @load_deref (%p)
        - @use (%r)
        + @use (%x)
    """


P = "%p = deref_var &p\n"
P_AND_Q = P + "%q = deref_var &q\n"
STORE_Q = "@store_deref (%q, %y)"


class TestAliasing:
    @pytest.mark.parametrize(
        ("p", "q"),
        [
            ("ssbo uint p (binding=0)", "ssbo uint q (binding=1)"),
            ("ssbo restrict uint p (binding=0)", "ssbo restrict uint q (binding=0)"),
            ("ssbo readonly uint q (binding=0)", "ssbo uint p (binding=1)"),
            ("ssbo uint p", "ssbo coherent uint q"),
            ("ssbo uint p", "global uint q"),
        ],
    )
    def test_variables_that_may_be_one(self, keeps, p, q):
        keeps(P_AND_Q + across(STORE_Q), f"decl_var {p}\ndecl_var {q}")

    @pytest.mark.parametrize(
        ("p", "q"),
        [
            ("ssbo restrict uint p (binding=0)", "ssbo restrict uint q (binding=1)"),
            ("ssbo uint p", "shared uint q"),
            ("shared uint p", "shared uint q"),
            ("shader_temp uint p", "shader_temp uint q"),
        ],
    )
    def test_variables_that_are_apart(self, rewrites, p, q):
        rewrites(P_AND_Q + across(STORE_Q), f"decl_var {p}\ndecl_var {q}")

    def test_read_only_name_for_written_memory(self, keeps):
        keeps(
            P_AND_Q + f"%old = @load_deref (%p)\n{STORE_Q}\n%new = @load_deref (%p)",
            "decl_var ssbo readonly uint p (binding=0)\ndecl_var ssbo uint q (binding=1)",
        )

    def test_workgroup_blocks_overlay(self, keeps):
        keeps(
            """
            %one = deref_var &one
            %p = deref_struct &%one->word
            %two = deref_var &two
            %q = deref_struct &%two->word
            """
            + across(STORE_Q),
            """
            struct Block (block) { uint word (offset=0) }
            decl_var shared Block one
            decl_var shared Block two
            """,
        )

    BUFFERS = """
        struct Block (block) {{ uint first (offset=0); uint second (offset=4) }}
        decl_var ssbo {} Block[4] buffers (binding=0)
    """
    ELEMENTS = """
        %buffers = deref_var &buffers
        %one = deref_array &(*%buffers)[{}]
        %two = deref_array &(*%buffers)[{}]
        %p = deref_struct &%one->first
        %q = deref_struct &%two->second
    """

    @pytest.mark.parametrize(
        ("access", "one", "two"), [("restrict", "%i", "%j"), ("restrict", "0", "%j"), ("", 0, 1)]
    )
    def test_elements_of_a_binding_array_that_may_be_one(self, keeps, access, one, two):
        keeps(self.ELEMENTS.format(one, two) + across(STORE_Q), self.BUFFERS.format(access))

    @pytest.mark.parametrize(("access", "one", "two"), [("restrict", 0, 1), ("", "%i", "%i")])
    def test_elements_of_a_binding_array_that_are_apart(self, rewrites, access, one, two):
        rewrites(self.ELEMENTS.format(one, two) + across(STORE_Q), self.BUFFERS.format(access))

    def test_arrays_of_open_structs_in_a_block_are_no_binding_arrays(self, keeps):
        keeps(
            """
            %data = deref_var &data
            %one = deref_struct &%data->one
            %two = deref_struct &%data->two
            %one0 = deref_array &(*%one)[0]
            %two0 = deref_array &(*%two)[0]
            %p = deref_struct &%one0->word
            %q = deref_struct &%two0->word
            @store_deref (%q, %x)
            %r = @load_deref (%p)
            """,
            """
            struct Item (open) { uint word }
            struct Data (open) { Item[2] one; Item[2] two }
            decl_var ssbo Data data
            """,
        )

    def test_no_two_steps_of_a_long_pointer_walk_are_one_address(self, keeps):
        step = "%p{1} = deref_ptr_as_array &(*%p{0})[%i]\n%r{1} = @load_deref (%p{1})\n"
        walk = "".join(step.format(n, n + 1) for n in range(40))
        keeps("%p0 = deref_cast (uint *)%w (global uint)\n" + walk)

    def test_raw_address_may_be_in_any_buffer(self, keeps):
        keeps(
            P + "%q = deref_cast (uint *)%w (global uint)" + across(STORE_Q),
            "decl_var ssbo restrict uint p",
        )

    KERNEL = (
        """
        impl main ({0} ptr<global uint, address=64> a, {0} ptr<global uint, address=64> b, \
                   uint x, uint y) {{
            %p = deref_cast (uint *)%a
            %q = deref_cast (uint *)%b
        """
        + across(STORE_Q)
        + "}}"
    )

    def test_pointer_parameters_may_alias(self, keeps):
        keeps(self.KERNEL.format(""))

    def test_restrict_parameters_do_not(self, rewrites):
        rewrites(self.KERNEL.format("restrict"))

    @pytest.mark.parametrize(
        "pointer",
        [
            "%either = bcsel %c, %p, %other",
            "if %c {\n} else {\n}\n%either = phi %p, %other",
            "%slot = deref_var &slot\n@store_deref (%slot, %p)\n"
            "%either = @load_deref (%slot) (access=volatile)",
            "%either = iadd %p, %i",
        ],
        ids=["select", "phi", "load", "arithmetic"],
    )
    @pytest.mark.parametrize("through", ["%q", "%p"], ids=["written by", "read by"])
    def test_pointer_that_is_a_value(self, keeps, pointer, through):
        known = "%p" if through == "%q" else "%q"
        keeps(f"""
            decl_var uint p
            decl_var uint other
            decl_var ptr<function_temp uint> slot
            %p = deref_var &p
            %other = deref_var &other
            {pointer}
            %q = deref_cast (uint *)%either (function_temp uint)
            @store_deref ({known}, %x)
            @store_deref ({through}, %y)
            %r = @load_deref ({known})
        """)

    def test_generic_pointer_may_be_shared(self, keeps):
        keeps(
            P + "%q = deref_cast (uint *)%w (shared|global uint)" + across(STORE_Q),
            "decl_var shared uint p",
        )

    def test_no_pointer_reaches_a_local_whose_address_stays_put(self, rewrites):
        rewrites(
            "decl_var uint p\ndecl_var uint other\n"
            + P
            + """
            %other = deref_var &other
            %either = bcsel %c, %other, %other
            %q = deref_cast (uint *)%either (function_temp uint)
            """
            + across(STORE_Q)
        )

    def test_fact_outlives_many_writes_to_one_other_variable(self, rewrites):
        writes = "\n".join(f"@store_deref (%q, {n})" for n in range(80))
        rewrites(
            P_AND_Q + across(writes),
            "decl_var ssbo restrict uint p (binding=0)\ndecl_var ssbo restrict uint q (binding=1)",
        )

    def test_aliasing_write_is_not_lost_among_many_others(self, keeps):
        writes = "\n".join(f"@store_deref (%other{n % 2}, {n})" for n in range(80))
        keeps(
            P_AND_Q
            + "%other0 = deref_var &other0\n%other1 = deref_var &other1"
            + across(f"{STORE_Q}\n{writes}"),
            """
            decl_var ssbo uint p
            decl_var ssbo uint q
            decl_var ssbo restrict uint other0 (binding=2)
            decl_var ssbo restrict uint other1 (binding=3)
            """,
        )


@pytest.mark.parametrize("access", ["volatile", "coherent"])
class TestVolatileAndCoherent:
    def test_variable(self, keeps, access):
        keeps(P + across("@store_deref (%p, %x)"), f"decl_var ssbo {access} uint p")

    def test_member(self, keeps, access):
        keeps(
            "%s = deref_var &s\n%p = deref_struct &%s->word" + across(""),
            f"struct Block (block) {{ {access} uint word (offset=0) }}\ndecl_var ssbo Block s",
        )

    def test_struct_that_holds_such_a_member(self, keeps, access):
        keeps(
            "%s = deref_var &s\n%one = @load_deref (%s)\n%two = @load_deref (%s)",
            f"struct Block (block) {{ {access} uint word (offset=0) }}\ndecl_var ssbo Block s",
        )

    @pytest.mark.parametrize(("member", "variable"), [("{}", ""), ("", "{}")])
    def test_pointer_that_may_lead_there(self, keeps, access, member, variable):
        keeps(
            """
            %s = deref_var &s
            %word = deref_struct &%s->word
            %either = bcsel %c, %word, %word
            %p = deref_cast (uint *)%either (ssbo uint)
            """
            + across(""),
            f"""
            struct Block (block) {{ {member.format(access)} uint word (offset=0) }}
            decl_var ssbo {variable.format(access)} Block s
            """,
        )

    def test_load(self, keeps, access):
        keeps(
            P + f"@store_deref (%p, %x)\n%r = @load_deref (%p) (access={access})",
            "decl_var ssbo uint p",
        )

    def test_store_teaches_nothing(self, keeps, access):
        keeps(P + across("", f"(access={access})"), "decl_var ssbo uint p")

    def test_store_still_ends_older_facts(self, keeps, access):
        keeps(P + across(f"@store_deref (%p, %y) (access={access})"), "decl_var ssbo uint p")


def barrier(scope, semantics, modes):
    return f"@barrier (execution_scope={scope}, mem_semantics={semantics}, mem_modes={modes})"


def atomic(semantics):
    return f"%old = @deref_atomic (%q, 1) (atomic_op=iadd{semantics})"


class TestOrdering:
    COUNTER = "\ndecl_var ssbo restrict uint q (binding=1)"

    @pytest.mark.parametrize(
        ("mode", "between"),
        [
            ("ssbo", barrier("NONE", "ACQ", "ssbo")),
            ("ssbo", barrier("NONE", "ACQ|REL", "global")),
            ("ssbo", barrier("WORKGROUP", "ACQ|REL", "shared|image")),
            ("shared", barrier("WORKGROUP", "ACQ|REL", "shared")),
            ("shared", barrier("WORKGROUP", "NONE", "none")),
            ("shader_out", barrier("WORKGROUP", "NONE", "none")),
            ("ssbo", barrier("WORKGROUP", "ACQ|REL", "shared")),
            ("ssbo", barrier("SUBGROUP", "NONE", "none")),
            ("ssbo", barrier("NONE", "ACQ|REL", "none")),
            ("shared", atomic(", mem_semantics=ACQ|REL|SEQ_CST, mem_modes=none")),
            ("ssbo", atomic(", mem_semantics=ACQ, mem_modes=shared")),
            ("ssbo", "@barrier ()"),
            ("ssbo", "@memory_barrier_buffer ()"),
            ("shared", "@control_barrier ()"),
            ("ssbo", "@begin_invocation_interlock ()"),
            ("shared", atomic(", mem_semantics=ACQ, mem_modes=shared")),
            ("ssbo", "@store_ssbo (%y, 0, 0)"),
            ("ssbo", "@store_global (%y, %w)"),
            ("shared", "32 %old = @shared_atomic (0, 1) (atomic_op=iadd)"),
            ("shader_out", "@emit_vertex ()"),
            ("shader_call_data", "@trace_ray ()"),
            ("ray_hit_attrib", "@report_ray_intersection ()"),
            ("ssbo", "@execute_callable ()"),
            ("shader_temp", "@never_heard_of ()"),
        ],
    )
    def test_ends_the_fact(self, keeps, mode, between):
        head = f"decl_var {mode} restrict uint p (binding=0)" + self.COUNTER
        keeps(P_AND_Q + across(between), head)
        keeps(P_AND_Q + f"@store_deref (%p, %x)\n{between}\n@store_deref (%p, %x)", head)

    @pytest.mark.parametrize(
        ("mode", "between"),
        [
            ("ssbo", barrier("NONE", "REL", "ssbo")),
            ("ssbo", barrier("NONE", "ACQ|REL", "shared")),
            ("ssbo", atomic(", mem_semantics=NONE, mem_modes=none")),
            ("shared", barrier("NONE", "ACQ|REL", "ssbo")),
            ("shader_temp", "@barrier ()"),
            ("ssbo", atomic("")),
            ("ssbo", "@emit_vertex ()"),
        ],
    )
    def test_leaves_the_fact(self, rewrites, mode, between):
        head = f"decl_var {mode} restrict uint p (binding=0)" + self.COUNTER
        rewrites(P_AND_Q + across(between), head)

    @pytest.mark.parametrize(
        "update",
        [
            "%old = @deref_atomic (%p, 1) (atomic_op=iadd)",
            "%old = @deref_atomic (%p, %f) (atomic_op=fadd)",
            "%old = @deref_atomic_swap (%p, %x, %y) (atomic_op=cmpxchg)",
            "%old = @deref_atomic_add (%p, 1)",
            "%old = @deref_atomic_load (%p)",
            "@deref_atomic_store (%p, %y)",
        ],
    )
    def test_atomic_writes_its_target(self, keeps, update):
        keeps(P + across(update), "decl_var shared uint p")

    def test_image_store_may_write_a_buffer(self, keeps):
        store = "%image = deref_var &image\n@image_deref_store (%image, %v, 0, %v, 0)"
        keeps(P + across(store), "decl_var ssbo uint p\ndecl_var uniform uimageBuffer image")

    def test_uniform_outlives_everything(self, rewrites):
        rewrites(
            """
              %p = deref_var &p
              %first = @load_deref (%p)
              @never_heard_of ()
            - %second = @load_deref (%p)
            - @use (%second)
            + @use (%first)
            """,
            "decl_var ubo uint p",
        )

    def test_helper_flag_changes_at_a_demote(self, keeps):
        keeps(
            P + "%before = @load_deref (%p)\n@demote ()\n%after = @load_deref (%p)",
            "decl_var shader_in bool p (builtin=HelperInvocation)",
        )


class TestCalls:
    CALLER = """
        {}
        impl callee (ptr<function_temp uint> target) {{
            %target#2 = deref_cast (uint *)%target
            @store_deref (%target#2, 1)
        }}
        impl main (uint x) {{
            {}
            decl_var uint other
            %p = deref_var &p
            %other = deref_var &other
            {}
        }}
    """

    @pytest.mark.parametrize("mode", ["ssbo", "shared", "shader_temp", "shader_out"])
    def test_call_may_write_any_global(self, keeps, mode):
        keeps(self.CALLER.format(f"decl_var {mode} uint p", "", across("call callee %other")))

    def test_call_writes_a_local_whose_address_it_gets(self, keeps):
        keeps(self.CALLER.format("", "decl_var uint p", across("call callee %p")))

    def test_an_earlier_call_may_have_kept_the_address(self, keeps):
        body = "call callee %p" + across("call callee %other")
        keeps(self.CALLER.format("", "decl_var uint p", body))

    def test_other_locals_are_safe(self, rewrites):
        rewrites(self.CALLER.format("", "decl_var uint p", across("call callee %other")))
