import pytest

SETUP = """
    decl_var uint[4] a
    decl_var uint[4] b
    decl_var uvec4 u
    %a = deref_var &a
    %b = deref_var &b
    %u = deref_var &u
    %a1 = deref_array &(*%a)[1]
"""
LOGICAL = "target: casts=false"


class TestCasts:
    @pytest.mark.parametrize("unused", ["", "(ptr_stride=8)"])
    def test_cast_that_changes_nothing(self, rewrites, unused):
        rewrites(f"""
            - %same = deref_cast (uint *)%a1 {unused}
            - @store_deref (%same, %x)
            + @store_deref (%a1, %x)
              %r = @load_deref (%a1)
              @use (%r)
        """)

    @pytest.mark.parametrize(
        "cast",
        [
            "(float *)%a1",
            "(uint *)%a1 (function_temp|global uint)",
            "(uint *)%a1 (align_mul=16, align_offset=4)",
            "(uint *)%a1 #[non_uniform]",
            "(uint *)%w (global uint)",
        ],
        ids=["type", "mode", "alignment", "non-uniform", "number"],
    )
    def test_cast_that_says_something(self, keeps, cast):
        keeps(f"%p = deref_cast {cast}\n@store_deref (%p, %x)")

    @pytest.mark.parametrize(
        "user", ["%q = deref_ptr_as_array &(*%p)[%i]", "@use (%p)", "%q = bcsel %c, %p, %p"]
    )
    def test_stride_that_may_be_stepped_by(self, keeps, user):
        keeps(f"%p = deref_cast (uint *)%a1 (ptr_stride=8)\n{user}")

    def test_cast_of_an_open_struct_may_change_its_layout(self, keeps):
        keeps(
            "%s = deref_var &s\n%p = deref_cast (Dumped *)%s\n%word = deref_struct &%p->word",
            "struct Dumped (open) { uint word }\ndecl_var ssbo Dumped s",
        )

    def test_cast_of_a_cast(self, rewrites):
        rewrites("""
              %bytes = deref_cast (uint8_t *)%a1
            - %p = deref_cast (float *)%bytes
            + %p = deref_cast (float *)%a1
              @store_deref (%p, %f)
              %r = @load_deref (%a1)
              @use (%r)
        """)

    def test_inner_cast_that_promises_an_alignment(self, keeps):
        keeps("""
            %bytes = deref_cast (uint8_t *)%a (align_mul=16, align_offset=0)
            %p = deref_cast (float *)%bytes
        """)


class TestPointerArithmetic:
    SHOW = "@store_deref (%p, %x)\n%r = @load_deref (%a)\n@use (%r)"

    def test_step_of_zero(self, rewrites):
        rewrites("""
            - %p = deref_ptr_as_array &(*%a1)[0]
            - @store_deref (%p, %x)
            + @store_deref (%a1, %x)
              %r = @load_deref (%a)
              @use (%r)
        """)

    @pytest.mark.parametrize("step", [2, -1])
    def test_step_within_an_array(self, rewrites, step):
        rewrites(f"""
            - %p = deref_ptr_as_array &(*%a1)[{step}]
            + %p = deref_array &(*%a)[{1 + step}]
              {self.SHOW}
        """)

    @pytest.mark.parametrize("step", ["3", "-2", "%i"])
    def test_step_that_may_leave_the_array(self, keeps, step):
        keeps(f"%p = deref_ptr_as_array &(*%a1)[{step}]")

    def test_elements_that_lie_further_apart_than_a_step(self, keeps):
        keeps(
            """
            %wide = deref_var &wide
            %first = deref_array &(*%wide)[0]
            %p = deref_ptr_as_array &(*%first)[1]
            """,
            "decl_var ssbo uint[4, stride=16] wide",
        )

    def test_two_steps(self, rewrites):
        rewrites(f"""
              %words = deref_cast (uint *)%a
              %far = deref_ptr_as_array &(*%words)[3]
            - %p = deref_ptr_as_array &(*%far)[-1]
            + %p = deref_ptr_as_array &(*%words)[2]
              {self.SHOW}
        """)

    def test_sum_that_the_index_cannot_hold(self, keeps):
        keeps("""
            %bytes = deref_cast (uint8_t *)%w (global uint8_t)
            %far = deref_ptr_as_array &(*%bytes)[int 0x7fffffff]
            %p = deref_ptr_as_array &(*%far)[int 1]
        """)


def test_copy_of_all_elements(rewrites):
    rewrites("""
          @store_deref (%a1, %x)
          %from = deref_array &(*%a)[*]
          %to = deref_array &(*%b)[*]
        - @copy_deref (%to, %from)
        + @copy_deref (%b, %a)
          %r = @load_deref (%b)
          @use (%r)
    """)


class TestPastTheEnd:
    ACCESSES = """
          %p = deref_array &(*%{})[{}]
        - @store_deref (%p, %x)
        - %r = @load_deref (%p)
        + uint %r = undefined
          @use (%r)
    """

    @pytest.mark.parametrize(("variable", "index"), [("a", 4), ("a", -1), ("u", 4)])
    def test_load_is_undefined_and_store_is_nothing(self, rewrites, variable, index):
        rewrites(self.ACCESSES.format(variable, index), LOGICAL, behaviour=False)

    def test_last_element(self, keeps):
        keeps(self.ACCESSES.format("a", 3), LOGICAL)

    def test_c_may_reach_the_neighbour(self, keeps):
        keeps(self.ACCESSES.format("a", 4))

    @pytest.mark.parametrize("variable", ["shared uint[4] t", "shader_temp uint[$size=4] t"])
    def test_visible_memory_and_specializable_length(self, keeps, variable):
        head = f"{LOGICAL}\ndecl_value $size: uint = spec_constant (4)\ndecl_var {variable}"
        keeps("%t = deref_var &t" + self.ACCESSES.format("t", 4), head)


class TestRunTimeLane:
    def test_goes_through_the_whole_vector(self, rewrites):
        rewrites(
            """
              @store_deref (%u, %v)
              %k = iand %i, 3
              %lane = deref_array &(*%u)[%k]
            - %old = @load_deref (%lane)
            - @store_deref (%lane, %x)
            + %one = @load_deref (%u)
            + %old = vector_extract %one, %k
            + %two = @load_deref (%u)
            + %new = vector_insert %two, %x, %k
            + @store_deref (%u, %new)
              %r = @load_deref (%u)
              @use (%old, %r)
            """,
            LOGICAL,
        )

    @pytest.mark.parametrize("kind", ["shared", "ssbo", "shader_out", "shader_temp volatile"])
    def test_store_that_others_can_see_is_never_widened(self, keeps, kind):
        keeps(
            "%t = deref_var &t\n%lane = deref_array &(*%t)[%i]\n@store_deref (%lane, %x)",
            f"{LOGICAL}\ndecl_var {kind} uvec4 t",
        )
