import pytest

HEAD = """
    struct Padded { uint8_t tag; uint word }
    decl_var ssbo restrict uint p (binding=0)
    decl_var ssbo restrict uvec4 u (binding=1)
    decl_var ssbo restrict uint[4, stride=4] a (binding=2)
"""
SETUP = """
    decl_var uint[2] t
    %t = deref_var &t
    %t0 = deref_array &(*%t)[0]
    %p = deref_var &p
    %u = deref_var &u
    %a = deref_var &a
    %a0 = deref_array &(*%a)[0]
    %a1 = deref_array &(*%a)[1]
    %ai = deref_array &(*%a)[%i]
    %aj = deref_array &(*%a)[%j]
"""


def overwritten(between, place="%p"):
    return f"\n- @store_deref ({place}, %x)\n{between}\n@store_deref ({place}, %y)"


class TestOverwriting:
    @pytest.mark.parametrize("place", ["%p", "%a1", "%ai"])
    def test_same_place(self, rewrites, place):
        rewrites(overwritten("", place))

    @pytest.mark.parametrize(("one", "two"), [("%a0", "%a1"), ("%ai", "%aj"), ("%a0", "%ai")])
    def test_place_that_may_differ(self, keeps, one, two):
        keeps(f"@store_deref ({one}, %x)\n@store_deref ({two}, %y)")

    def test_wide_store_by_two_narrow_ones(self, rewrites):
        rewrites("""
              %wide = deref_cast (uint64_t *)%a0
            - @store_deref (%wide, %w)
              @store_deref (%a0, %x)
              @store_deref (%a1, %y)
        """)

    def test_half_of_a_scalar(self, keeps):
        keeps("""
            %wide = deref_cast (uint64_t *)%a0
            @store_deref (%wide, %w)
            @store_deref (%a1, %y)
        """)

    LANES = """
        - @store_deref (%u, %v)
        + @store_deref (%u, %v) (wrmask=xw)
          %other = mov %v.wzyx
          @store_deref (%u, %other) (wrmask=yz)
    """

    def test_dead_lanes(self, rewrites):
        rewrites(self.LANES)

    def test_whole_store_stays_whole_without_trim(self, keeps):
        keeps(self.LANES, pipeline="dead_write_vars(trim=false)")

    def test_by_a_memcpy(self, rewrites):
        rewrites("- @store_deref (%a1, %x)\n@memcpy_deref (%a, %u, 8)")

    @pytest.mark.parametrize("size", ["7", "%y"])
    def test_memcpy_that_may_fall_short(self, keeps, size):
        keeps(f"@store_deref (%a1, %x)\n@memcpy_deref (%a, %u, {size})")

    def test_typed_copy_skips_padding(self, keeps):
        keeps("""
            %to = deref_cast (Padded *)%a
            %from = deref_cast (Padded *)%u
            @store_deref (%a0, %x)
            @copy_deref (%to, %from)
        """)

    def test_row_major_column_skips_the_other_columns(self, keeps):
        keeps(
            """
            %m = deref_var &m
            %left = deref_array &(*%m)[0]
            %right = deref_array &(*%m)[1]
            %corner = deref_array &(*%right)[0]
            @store_deref (%corner, %f)
            %column = vec2 %g, %g
            @store_deref (%left, %column)
            """,
            "decl_var ssbo mat2x16a0BRM m",
        )

    @pytest.mark.parametrize("access", ["volatile", "coherent"])
    def test_unstable_store_stays_and_covers_nothing(self, keeps, access):
        keeps(f"@store_deref (%p, %x) (access={access})\n@store_deref (%p, %y)")
        keeps(f"@store_deref (%p, %x)\n@store_deref (%p, %y) (access={access})")

    def test_dead_copy_still_reads_a_volatile_source(self, keeps):
        keeps("@copy_deref (%t0, %p) (src_access=volatile)")


class TestReads:
    @pytest.mark.parametrize(
        "read",
        [
            "%r = @load_deref (%a1)",
            "%r = @load_deref (%ai)",
            "%r = @load_deref (%a)",
            "%wide = deref_cast (uint64_t *)%a0\n%r = @load_deref (%wide)",
            "%raw = deref_cast (uint *)%w (global uint)\n%r = @load_deref (%raw)",
            "@copy_deref (%p, %a1)",
            "@memcpy_deref (%u, %a, 5)",
            "@memcpy_deref (%u, %a, %y)",
            "%r = @deref_atomic (%a1, 1) (atomic_op=iadd)",
            "32 %r = @load_ssbo (0, 4)",
            "@barrier (execution_scope=NONE, mem_semantics=REL, mem_modes=ssbo)",
            "@demote ()",
            "@discard_if (%c)",
            "@trace_ray ()",
            "if %c {\nreturn\n}",
            "if %c {\nhalt\n}",
            "if %c {\n} else {\n%r = @load_deref (%a1)\n}",
        ],
    )
    def test_keeps_the_store(self, keeps, read):
        keeps(overwritten(read, "%a1"))

    @pytest.mark.parametrize(
        "between",
        [
            "%r = @load_deref (%a0)",
            "%r = @load_deref (%p)",
            "@memcpy_deref (%u, %a, 4)",
            "@barrier (execution_scope=NONE, mem_semantics=REL, mem_modes=shared)",
            "if %c {\n@use (%x)\n}",
        ],
    )
    def test_of_other_bytes(self, rewrites, between):
        rewrites(overwritten(between, "%a1"))

    @pytest.mark.parametrize(
        ("variable", "read"),
        [
            ("shader_out uint", "@emit_vertex ()"),
            ("shader_out uint", "@barrier (execution_scope=WORKGROUP, mem_semantics=NONE)"),
            ("shared uint", "@control_barrier ()"),
            ("shader_call_data uint", "@execute_callable ()"),
            ("ssbo uint", "%other = deref_var &other\n%r = @load_deref (%other)"),
        ],
    )
    def test_hidden(self, keeps, variable, read):
        head = f"decl_var {variable} q\ndecl_var ssbo uint other"
        keeps("%q = deref_var &q" + overwritten(read, "%q"), head)

    @pytest.mark.parametrize(
        ("type", "read"),
        [
            ("sampler2D", "32x4 %r = (float32)txl %h (texture_deref), %v (coord), %f (lod)"),
            ("image2D", "32x4 %r = @image_deref_load (%h, %v, 0, 0)"),
        ],
    )
    def test_of_a_bindless_handle(self, keeps, type, read):
        keeps(
            f"decl_var {type} h\n%h = deref_var &h\n%s = deref_var &s\n@copy_deref (%h, %s)\n"
            + read,
            f"decl_var uniform {type} s",
        )


class TestScope:
    def test_local_dies_at_the_end(self, rewrites):
        rewrites("- @store_deref (%t0, %x)\n@use (%x)")

    def test_so_does_what_only_a_dead_copy_read(self, rewrites):
        rewrites("""
              %t1 = deref_array &(*%t)[1]
            - @store_deref (%t0, %x)
            - @copy_deref (%t1, %t0)
              @use (%x)
        """)

    def test_private_variable_and_parameter_outlive_a_function(self, keeps):
        keeps("""
            decl_var shader_temp uint kept
            impl set (ptr<function_temp uint> target) {
                %kept = deref_var &kept
                @store_deref (%kept, 1)
                %view = deref_cast (uint *)%target
                @store_deref (%view, 2)
            }
        """)

    def test_callee_reads_the_local_that_it_gets(self, keeps):
        keeps("""
            impl callee (ptr<function_temp uint> source) {
            }
            impl main {
                decl_var uint t
                %t = deref_var &t
                @store_deref (%t, 1)
                call callee %t
            }
        """)


class TestControlFlow:
    def test_both_arms_overwrite(self, rewrites):
        rewrites("""
            - @store_deref (%p, %x)
              if %c {
                  @store_deref (%p, %y)
              } else {
                  @store_deref (%p, 1)
              }
        """)

    @pytest.mark.parametrize(
        "construct",
        [
            "if %c {{\n{}\n}}",
            "if %c {{\n}} else {{\n{}\n}}",
            "switch %i {{\ncase 0:\n{}\ndefault:\n}}",
            "loop {{\nif %c {{\nbreak\n}}\n{}\n}}",
            "out: scope {{\nif %c {{\nbreak out\n}}\n{}\n}}",
        ],
    )
    def test_some_path_does_not(self, keeps, construct):
        keeps("@store_deref (%p, %x)\n" + construct.format("@store_deref (%p, %y)"))

    def test_fallthrough_overwrites(self, rewrites):
        rewrites("""
              switch %i {
              case 0:
            -     @store_deref (%p, %x)
                  fallthrough
              default:
                  @store_deref (%p, %y)
              }
        """)

    def test_read_on_the_next_trip_of_an_outer_loop(self, keeps):
        keeps("""
            loop {
                %r = @load_deref (%t0)
                if %c {
                    break
                }
                loop {
                    if %d {
                        break
                    }
                    @store_deref (%t0, %x)
                }
            }
        """)

    @pytest.mark.parametrize("is_read_in_loop", [True, False])
    def test_neighbour_of_what_is_read_is_read_on_another_trip(self, keeps, is_read_in_loop):
        read = "%here = deref_array &(*%t)[%n]\n%r = @load_deref (%here)\n@use (%r)"
        keeps(f"""
            loop {{
                %n = phi 0, %next
                {read if is_read_in_loop else ""}
                %done = uge %n, 1
                if %done {{
                    break
                }}
                %next = iadd %n, 1
                %ahead = deref_array &(*%t)[%next]
                @store_deref (%ahead, %x)
            }}
            {"" if is_read_in_loop else read}
        """)

    def test_index_means_another_element_on_the_next_trip(self, keeps):
        keeps("""
            loop {
                %n = phi 0, %next
                %an = deref_array &(*%a)[%n]
                %done = uge %n, 3
                if %done {
                    break
                }
                @store_deref (%an, %x)
                %next = iadd %n, 1
            }
            @store_deref (%an, %y)
        """)
