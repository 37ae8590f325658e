import pytest

HEAD = "struct Padded { uint8_t tag; uint word }\ndecl_var global uint[4] out"
SCALAR = "- decl_var uint t\n- %t = deref_var &t\n"
WORDS = """
    decl_var uint[4] a
    %a = deref_var &a
    %a0 = deref_array &(*%a)[0]
    %a1 = deref_array &(*%a)[1]
    %a2 = deref_array &(*%a)[2]
    @store_deref (%a0, %x)
    @store_deref (%a1, %y)
    @store_deref (%a2, %i)
"""


@pytest.fixture
def promotes(result):
    def check(text):
        assert "function_temp" not in result(text)

    return check


class TestControlFlow:
    def test_phi_at_a_join(self, rewrites):
        rewrites(f"""
              {SCALAR}
            - @store_deref (%t, %x)
              if %c {{
            -     @store_deref (%t, %y)
              }}
            - %r = @load_deref (%t)
            + %r = phi %y, %x
              @use (%r)
        """)

    def test_phi_round_a_loop_starts_from_the_initializer(self, rewrites):
        rewrites("""
            - decl_var uint t = 2
            - %t = deref_var &t
              loop {
            -     %n = @load_deref (%t)
            +     %n = phi 2, %next
                  %done = uge %n, 5
                  if %done {
                      break
                  }
                  %next = iadd %n, 1
            -     @store_deref (%t, %next)
              }
              @use (%n)
        """)

    def test_no_phi_where_nothing_reads(self, rewrites):
        rewrites(SCALAR + "if %c {\n- @store_deref (%t, %y)\n}\n@use (%x)")

    def test_inner_loop_writes_what_the_outer_one_reads(self, promotes):
        promotes("""
            decl_var uint t = 0
            %t = deref_var &t
            outer: loop {
                %seen = @load_deref (%t)
                @use (%seen)
                loop {
                    %old = @load_deref (%t)
                    %new = iadd %old, 1
                    @store_deref (%t, %new)
                    switch %new {
                    case 2, 3:
                        continue outer
                    case 6:
                        break outer
                    default:
                    }
                }
                unreachable
            }
            %last = @load_deref (%t)
            @use (%last)
        """)

    def test_unset_variable_is_undefined(self, rewrites):
        rewrites(SCALAR + "- %r = @load_deref (%t)\n+ uint %r = undefined\n@use (%x, %r)")


class TestBytes:
    @pytest.mark.parametrize("type", ["uint64_t", "uvec2", "u16vec3", "uint8_t", "float", "Padded"])
    def test_load_through_a_cast(self, promotes, type):
        promotes(WORDS + f"%p = deref_cast ({type} *)%a1\n%r = @load_deref (%p)\n@use (%r)")

    @pytest.mark.parametrize("offset", [0, 1, 3, 6])
    def test_store_that_straddles_words_in_a_branch(self, promotes, offset):
        promotes(f"""
            {WORDS}
            %bytes = deref_cast (uint8_t *)%a
            %byte = deref_ptr_as_array &(*%bytes)[{offset}]
            %p = deref_cast (uint *)%byte
            if %c {{
                @store_deref (%p, %j)
            }}
            %r = @load_deref (%a)
            @use (%r)
        """)

    def test_masked_store_keeps_the_other_lanes(self, promotes):
        promotes(f"""
            {WORDS}
            %p = deref_cast (uvec4 *)%a
            @store_deref (%p, %v) (wrmask=yw)
            %r = @load_deref (%a)
            @use (%r)
        """)

    def test_padding_holds_its_bytes(self, promotes):
        promotes("""
            decl_var Padded s
            %s = deref_var &s
            %wide = deref_cast (uint64_t *)%s
            @store_deref (%wide, %w)
            %tag = deref_struct &%s->tag
            @store_deref (%tag, 9)
            %r = @load_deref (%wide)
            @use (%r)
        """)

    @pytest.mark.parametrize(
        "copy",
        ["@copy_deref (%out, %a)", "@memcpy_deref (%out, %a1, 7)", "@memcpy_deref (%a1, %out, 6)"],
    )
    def test_copy(self, promotes, copy):
        promotes(WORDS + f"%out = deref_var &out\n{copy}\n%r = @load_deref (%a)\n@use (%r)")


class TestWhatStays:
    @pytest.mark.parametrize(
        "use",
        [
            "%ai = deref_array &(*%a)[%i]\n%r = @load_deref (%ai)",
            "%far = deref_array &(*%a)[4]\n%r = @load_deref (%far)",
            "%p = deref_cast (uvec4 *)%a2\n%r = @load_deref (%p)",
            "%r = @load_deref (%a0) (access=volatile)",
            "%r = @deref_atomic (%a0, 1) (atomic_op=iadd)",
            "%out = deref_var &out\n@memcpy_deref (%out, %a, %j)",
            "%p = deref_cast (bool *)%a0\n%r = @load_deref (%p)",
            "%p = bcsel %c, %a0, %a1",
            "@never_heard_of (%a0)",
        ],
    )
    def test_use(self, keeps, use):
        keeps(WORDS + use)

    def test_run_time_index_keeps_only_its_own_variable(self, rewrites):
        rewrites(f"""
              {WORDS}
              {SCALAR}
            - @store_deref (%t, %j)
              %k = iand %i, 1
              %ak = deref_array &(*%a)[%k]
              @store_deref (%ak, %x)
            - %r = @load_deref (%t)
            - @use (%r)
            + @use (%j)
        """)

    def test_specializable_length(self, keeps):
        head = "decl_value $size: uint = spec_constant (4)"
        keeps(WORDS.replace("[4] a", "[$size=4] a") + "%r = @load_deref (%a)", head)

    def test_private_variable(self, keeps):
        keeps(WORDS.replace("decl_var uint[4] a", ""), "decl_var shader_temp uint[4] a")


def test_a_phi_is_named_after_its_variable(result):
    text = result("""
        decl_var uint total
        %total = deref_var &total
        @store_deref (%total, %x)
        if %c {
            @store_deref (%total, %y)
        }
        %last = @load_deref (%total)
        @use (%last)
    """)
    assert "%total = phi" in text
