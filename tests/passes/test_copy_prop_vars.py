"""What copy_prop_vars forwards: values, lanes, bytes and copies.

What it must forget, and control flow, have files of their own.
"""

import re
import struct

import pytest

import nirpy
from nirpy.interp import execute
from nirpy.passes.copy_prop_vars.facts import MAX_MOVED_TAIL
from nirpy.testing import run_checked
from tests.support import VLOAD2

HEAD = """
    struct Padded { uint8_t tag; uint word }
    decl_var ssbo uint[4, stride=4] words
    decl_var ssbo uvec4 lanes
"""

SETUP = """
    decl_var uint[4] a
    decl_var uint[4] b
    decl_var uvec4 u
    %a = deref_var &a
    %a0 = deref_array &(*%a)[0]
    %a1 = deref_array &(*%a)[1]
    %ai = deref_array &(*%a)[%i]
    %b = deref_var &b
    %b1 = deref_array &(*%b)[1]
    %u = deref_var &u
    %words = deref_var &words
"""


class TestWholeValues:
    def test_store_to_load(self, rewrites):
        rewrites("""
              @store_deref (%a0, %x)
              @store_deref (%a1, %y)
            - %r = @load_deref (%a0)
            - @use (%r)
            + @use (%x)
        """)

    def test_the_latest_store_wins(self, rewrites):
        rewrites("""
              @store_deref (%a0, %x)
              @store_deref (%a0, %y)
            - %r = @load_deref (%a0)
            - @use (%r)
            + @use (%y)
        """)

    @pytest.mark.parametrize("mode", ["ssbo", "ubo", "shared", "push_const", "shader_temp"])
    def test_load_to_load(self, rewrites, mode):
        rewrites(
            """
              %p = deref_var &p
              %first = @load_deref (%p)
              %same = deref_var &p
            - %second = @load_deref (%same)
            - @use (%x, %first, %second)
            + @use (%x, %first, %first)
            """,
            f"decl_var {mode} uint p",
        )

    def test_another_element_is_unknown(self, keeps):
        keeps("""
            @store_deref (%a0, %x)
            %r = @load_deref (%a1)
        """)

    def test_initializer_is_a_store(self, rewrites):
        rewrites("""
              decl_var uint[2] t = { 5, 6 }
              %t = deref_var &t
              %t1 = deref_array &(*%t)[1]
            - %r = @load_deref (%t1)
            - @use (%r)
            + @use (6)
        """)

    def test_constant_memory_holds_its_initializer(self, rewrites):
        rewrites(
            """
              %t = deref_var &t
              %t1 = deref_array &(*%t)[1]
            - %r = @load_deref (%t1)
            - @use (%r)
            + @use (6)
            """,
            "decl_var constant uint[2] t = { 5, 6 }",
        )

    @pytest.mark.parametrize(
        "variable",
        [
            "constant float t (inexact_initializer=true)",  # the dump rounded it
            "uniform float t",  # the host may set another value
        ],
    )
    def test_initializer_that_may_not_be_the_value(self, keeps, variable):
        keeps("%t = deref_var &t\n%r = @load_deref (%t)", f"decl_var {variable} = 0.1")

    def test_private_initializer_may_be_gone_when_a_function_starts(self, keeps):
        keeps("""
            decl_var shader_temp uint count = 0
            impl bump {
                %count = deref_var &count
                %old = @load_deref (%count)
                %new = iadd %old, 1
                @store_deref (%count, %new)
            }
            impl main {
                call bump
                call bump
            }
        """)

    def test_element_of_a_stored_aggregate(self, rewrites):
        rewrites("""
              %whole = @load_deref (%words)
              %word = deref_array &(*%words)[2]
            - %r = @load_deref (%word)
            + %r = extract %whole [2]
              @use (%r)
        """)

    def test_aggregate_from_its_stored_members(self, rewrites):
        rewrites("""
              decl_var Padded s
              %s = deref_var &s
              %tag = deref_struct &%s->tag
              %word = deref_struct &%s->word
              %byte = u2u8 %x
              @store_deref (%tag, %byte)
              @store_deref (%word, %y)
            - %r = @load_deref (%s)
            + Padded %r = construct %byte, %y
              @use (%r)
        """)

    def test_non_uniform_load_keeps_its_mark(self, rewrites):
        rewrites("""
              @store_deref (%a0, %x)
            - %r = @load_deref (%a0) #[non_uniform]
            + %r = mov %x #[non_uniform]
              @use (%r)
        """)


class TestLanes:
    def test_two_masked_stores_make_a_vector(self, rewrites):
        rewrites("""
              %n = inot %v
              @store_deref (%u, %v) (wrmask=xz)
              @store_deref (%u, %n) (wrmask=yw)
            - %r = @load_deref (%u)
            + %r = vec4 %v.x, %n.y, %v.z, %n.w
              @use (%r)
        """)

    def test_a_lane_outside_the_mask_is_unknown(self, keeps):
        keeps("""
            @store_deref (%u, %v) (wrmask=xyz)
            %r = @load_deref (%u)
            @use (%r)
        """)

    def test_unknown_lanes_that_nobody_reads_do_not_matter(self, result):
        text = result("""
            %lanes = deref_var &lanes
            @store_deref (%lanes, %v) (wrmask=xy)
            %r = @load_deref (%lanes)
            %sum = iadd %r.x, %r.y
            @use (%sum)
        """)
        assert "load_deref" not in text

    def test_constant_element_is_a_lane(self, rewrites):
        rewrites("""
              %u1 = deref_array &(*%u)[1]
              %u2 = deref_array &(*%u)[2]
              @store_deref (%u, %v)
              @store_deref (%u1, %x)
            - %lane = @load_deref (%u2)
            - %whole = @load_deref (%u)
            + %lane = mov %v.z
            + %whole = vec4 %v.x, %x, %v.z, %v.w
              @use (%lane, %whole)
        """)

    def test_run_time_element_store_ends_every_lane(self, keeps):
        keeps("""
            %ui = deref_array &(*%u)[%i]
            %u3 = deref_array &(*%u)[3]
            @store_deref (%u, %v)
            @store_deref (%ui, %x)
            %r = @load_deref (%u3)
        """)

    def test_masked_store_onto_a_copy_leaves_no_stale_lane(self, keeps):
        keeps("""
            %lanes = deref_var &lanes
            @copy_deref (%u, %lanes)
            @store_deref (%u, %v) (wrmask=y)
            %r = @load_deref (%u)
            @use (%r)
        """)

    def test_row_major_columns_interleave(self, rewrites):
        rewrites(
            """
              %m = deref_var &m
              %m0 = deref_array &(*%m)[0]
              %m1 = deref_array &(*%m)[1]
              %m01 = deref_array &(*%m0)[1]
              %first = vec2 %f, %g
              %second = vec2 %g, %f
              @store_deref (%m0, %first)
              @store_deref (%m1, %second)
            - %r = @load_deref (%m01)
            + %r = mov %first.y
              @use (%r)
            """,
            "decl_var ssbo mat2x16a0BRM m",
        )


class TestCasts:
    def test_vector_over_two_words(self, rewrites):
        rewrites("""
              @store_deref (%a0, %x)
              @store_deref (%a1, %y)
              %pair = deref_cast (uvec2 *)%a0
            - %r = @load_deref (%pair)
            + %r = vec2 %x, %y
              @use (%r)
        """)

    def test_wider_scalar(self, rewrites):
        rewrites("""
              @store_deref (%a0, %x)
              @store_deref (%a1, %y)
              %wide = deref_cast (uint64_t *)%a
            - %r = @load_deref (%wide)
            + %halves = vec2 %x, %y
            + %r = pack_64_2x32 %halves
              @use (%r)
        """)

    def test_narrower_scalar(self, rewrites):
        rewrites("""
              %wide = deref_cast (uint64_t *)%a
              @store_deref (%wide, %w)
            - %r = @load_deref (%a1)
            + %halves = unpack_64_2x32 %w
            + %r = mov %halves.y
              @use (%r)
        """)

    def test_same_size_and_other_type(self, rewrites):
        rewrites("""
              %real = deref_cast (float *)%a1
              @store_deref (%real, %f)
            - %r = @load_deref (%a1)
            - @use (%r)
            + @use (%f)
        """)

    def test_load_that_reaches_past_the_store_stays(self, keeps):
        """In 2019 Mesa forwarded the one word to this load of two."""
        keeps("""
            @store_deref (%a0, %x)
            %pair = deref_cast (uvec2 *)%a0
            %r = @load_deref (%pair)
            @use (%r)
        """)

    @pytest.mark.parametrize(
        ("stored", "value"), [("uvec4", "%v"), ("uint64_t", "%w"), ("float", "%f")]
    )
    @pytest.mark.parametrize(
        ("loaded", "offset"),
        [
            ("uint8_t", 3),
            ("uint16_t", 3),
            ("uint", 2),
            ("uint", 7),
            ("double", 4),
            ("u8vec3", 6),
            ("u16vec8", 0),
            ("u8vec16", 0),
            ("uvec3", 1),
            ("u64vec2", 0),
            ("uint16_t[3]", 2),
        ],
    )
    def test_any_type_at_any_offset(self, result, stored, value, loaded, offset):
        text = result(f"""
            %background = inot %v
            @store_deref (%u, %background)
            %stored = deref_cast ({stored} *)%u
            @store_deref (%stored, {value})
            %bytes = deref_cast (uint8_t *)%u
            %byte = deref_ptr_as_array &(*%bytes)[{offset}]
            %view = deref_cast ({loaded} *)%byte
            %r = @load_deref (%view)
            @use (%r)
        """)
        assert "load_deref" not in text

    def test_no_bit_size_that_the_target_lacks(self, keeps):
        keeps(
            """
            @store_deref (%a0, %x)
            %half = deref_cast (uint16_t *)%a0
            %r = @load_deref (%half)
            """,
            "target: int_sizes=(32, 64)",
        )

    def test_padding_of_a_stored_struct_is_unknown(self, keeps):
        keeps("""
            %byte = u2u8 %x
            Padded %value = construct %byte, %y
            %s = deref_cast (Padded *)%a
            @store_deref (%s, %value)
            %r = @load_deref (%a0)
        """)

    def test_bool_in_a_block_is_not_its_word(self, keeps):
        keeps(
            """
            %flag = deref_var &flag
            %word = deref_cast (uint *)%flag
            @store_deref (%word, %x)
            %r = @load_deref (%flag)
            """,
            "decl_var ssbo bool flag",
        )

    def test_without_a_layout_a_cast_may_be_anywhere(self, keeps):
        keeps(
            """
            %cast = deref_cast (float *)%a
            @store_deref (%a1, %x)
            @store_deref (%cast, %f)
            %r = @load_deref (%a1)
            """,
            "target: natural_layout=false",
        )

    def test_open_struct_has_no_offsets(self, keeps):
        keeps(
            """
            decl_var Open s
            %s = deref_var &s
            %first = deref_struct &%s->first
            %cast = deref_cast (uint *)%s
            @store_deref (%first, %x)
            %r = @load_deref (%cast)
            """,
            "struct Open (open) { uint first }",
        )

    @pytest.mark.parametrize("pipeline", ["copy_prop_vars,dead_write_vars,dce", "O"])
    def test_sliding_pairs(self, pipeline):
        shader = nirpy.load(VLOAD2)
        text = run_checked(pipeline + ",remove_dead_variables", shader)
        assert "function_temp" not in text
        assert re.findall(r"wrmask=(\w+)", text) == ["xy", "xy"]
        run = execute(nirpy.loads(text), [struct.pack("<3I", 10, 20, 30), bytes(16)])
        assert run.argument(1).integers() == [10, 20, 20, 30]


class TestIndices:
    def test_equal_indices(self, rewrites):
        rewrites("""
              @store_deref (%ai, %x)
              %again = deref_array &(*%a)[%i]
            - %r = @load_deref (%again)
            - @use (%r)
            + @use (%x)
        """)

    def test_neighbouring_indices_are_apart(self, rewrites):
        rewrites("""
              %next = iadd %i, 1
              %neighbour = deref_array &(*%a)[%next]
              @store_deref (%ai, %x)
              @store_deref (%neighbour, %y)
            - %r = @load_deref (%ai)
            - @use (%r)
            + @use (%x)
        """)

    @pytest.mark.parametrize(("known", "written"), [("%i", "%j"), ("%i", "1"), ("1", "%i")])
    def test_indices_that_may_be_equal(self, keeps, known, written):
        keeps(f"""
            %known = deref_array &(*%a)[{known}]
            %written = deref_array &(*%a)[{written}]
            @store_deref (%known, %x)
            @store_deref (%written, %y)
            %r = @load_deref (%known)
        """)

    def test_narrow_index_may_wrap(self, keeps):
        keeps("""
            %small = u2u8 %i
            %next = iadd %small, 1
            %p = deref_cast (uint *)%w (global uint)
            %here = deref_ptr_as_array &(*%p)[%small]
            %beside = deref_ptr_as_array &(*%here)[1]
            %wrapped = deref_ptr_as_array &(*%p)[%next]
            @store_deref (%beside, %x)
            %r = @load_deref (%wrapped)
        """)

    def test_index_into_one_variable_leaves_another(self, rewrites):
        rewrites("""
              @store_deref (%b1, %x)
              @store_deref (%ai, %y)
            - %r = @load_deref (%b1)
            - @use (%r)
            + @use (%x)
        """)

    MEMBERS = """
          decl_var Row s
          %s = deref_var &s
          %items = deref_struct &%s->items
          %item = deref_array &(*%items)[%i]
          %count = deref_struct &%s->count
          @store_deref (%count, %x)
          @store_deref (%item, %y)
        - %r = @load_deref (%count)
        - @use (%r)
        + @use (%x)
    """
    ROW = "struct Row { uint[4] items; uint count }"

    def test_index_stays_in_its_array(self, rewrites):
        rewrites(self.MEMBERS, "target: casts=false\n" + self.ROW)

    def test_in_c_an_index_may_leave_its_array(self, keeps):
        keeps(self.MEMBERS, self.ROW)

    def test_specialization_constant_is_no_known_index(self, keeps):
        keeps(
            """
            %special = deref_array &(*%a)[$index]
            @store_deref (%a1, %x)
            %r = @load_deref (%special)
            """,
            "decl_value $index: uint = spec_constant (1) #[SpecId(0)]",
        )


class TestCopies:
    def test_values_travel_with_a_copy(self, rewrites):
        rewrites("""
              @store_deref (%a1, %x)
              @copy_deref (%b, %a)
              @store_deref (%a1, %y)
            - %r = @load_deref (%b1)
            - @use (%r)
            + @use (%x)
        """)

    def test_local_copy_of_a_uniform_array_is_indexed_in_place(self, rewrites):
        rewrites(
            """
              %table = deref_var &table
              @copy_deref (%b, %table)
            - @copy_deref (%a, %b)
            + @copy_deref (%a, %table)
            - %r = @load_deref (%ai)
            + %entry = deref_array &(*%table)[%i]
            + %r = @load_deref (%entry)
              @use (%r)
            """,
            "decl_var ubo uint[4, stride=16] table",
        )

    def test_load_and_store_of_an_aggregate_is_a_copy(self, rewrites):
        rewrites("""
              %whole = @load_deref (%words)
              uint[4] %plain = copy_logical %whole
              @store_deref (%a, %plain)
            - %r = @load_deref (%ai)
            + %word = deref_array &(*%words)[%i]
            + %r = @load_deref (%word)
              @use (%r)
        """)

    @pytest.mark.parametrize(
        "between",
        [
            "%word = deref_array &(*%words)[%j]\n@store_deref (%word, %x)",
            "%lanes = deref_var &lanes\n@store_deref (%lanes, %v)",
            "@store_deref (%a1, %x)",
            "@barrier (mem_semantics=ACQ, mem_modes=ssbo)",
        ],
        ids=["source", "alias of the source", "target", "acquire"],
    )
    def test_a_write_to_either_side_ends_a_copy(self, keeps, between):
        keeps(f"""
            @copy_deref (%a, %words)
            {between}
            %r = @load_deref (%ai)
        """)

    @pytest.mark.parametrize(
        "release",
        [
            "@barrier (execution_scope=NONE, mem_semantics=REL, mem_modes=ssbo)",
            "%old = @deref_atomic (%flag, 1) (atomic_op=iadd, mem_semantics=REL, mem_modes=ssbo)",
        ],
    )
    @pytest.mark.parametrize("shape", ["{}", "if %c {{\n{}\n}}"], ids=["plain", "in a branch"])
    def test_no_read_moves_past_a_release(self, keeps, release, shape):
        """The release tells another invocation that it may now overwrite the source."""
        keeps(
            f"""
            %flag = deref_var &flag
            @copy_deref (%a, %words)
            {shape.format(release)}
            %r = @load_deref (%ai)
            """,
            "decl_var shared uint flag",
        )

    def test_push_constants_get_no_index_that_may_differ_between_invocations(self, keeps):
        keeps(
            "%pushed = deref_var &pushed\n@copy_deref (%a, %pushed)\n%r = @load_deref (%ai)",
            "decl_var push_const uint[4, stride=4] pushed",
        )

    def test_source_changed_between_load_and_store(self, keeps):
        keeps("""
            %whole = @load_deref (%b)
            @store_deref (%b1, %x)
            @store_deref (%a, %whole)
            %r = @load_deref (%ai)
        """)

    def test_source_whose_lifetime_is_over(self, keeps):
        keeps("""
            @copy_deref (%a, %b)
            @lifetime_end (%b)
            %r = @load_deref (%ai)
        """)

    @pytest.mark.parametrize("access", ["src_access=volatile", "dst_access=volatile"])
    def test_volatile_copy_teaches_nothing(self, keeps, access):
        keeps(f"""
            @copy_deref (%a, %words) ({access})
            %r = @load_deref (%a1)
        """)

    def test_nested_wildcards_are_filled_in_order(self, rewrites):
        rewrites(
            """
              decl_var uint[4][5] grid
              %grid = deref_var &grid
              %rows = deref_array &(*%grid)[*]
              %cells = deref_array &(*%rows)[*]
              %source = deref_var &source
              %source_rows = deref_array &(*%source)[*]
              %source_cells = deref_array &(*%source_rows)[*]
              @copy_deref (%cells, %source_cells)
              %row = deref_array &(*%grid)[%i]
              %cell = deref_array &(*%row)[%j]
            - %r = @load_deref (%cell)
            + %source_row = deref_array &(*%source)[%i]
            + %source_cell = deref_array &(*%source_row)[%j]
            + %r = @load_deref (%source_cell)
              @use (%r)
            """,
            "decl_var ubo uint[4, stride=80][5, stride=16] source",
        )

    def test_wildcard_copy_of_one_member_says_nothing_of_another(self, keeps):
        keeps("""
            decl_var Padded[4] items
            %items = deref_var &items
            %each = deref_array &(*%items)[*]
            %each_word = deref_struct &%each->word
            %all = deref_array &(*%words)[*]
            @copy_deref (%each_word, %all)
            %item = deref_array &(*%items)[1]
            %tag = deref_struct &%item->tag
            %r = @load_deref (%tag)
        """)

    def test_wildcard_is_not_filled_under_a_cast(self, keeps):
        keeps("""
            %each = deref_array &(*%a)[*]
            %all = deref_array &(*%words)[*]
            @copy_deref (%each, %all)
            %pair = deref_cast (uvec2 *)%a1
            %r = @load_deref (%pair)
        """)

    def test_run_time_index_is_not_moved_onto_a_struct(self, keeps):
        keeps(
            """
            %s = deref_var &s
            %value = @load_deref (%s)
            %p = extract %value [0]
            %q = extract %value [1]
            uint[4] %built = construct %p, %q, %p, %q
            @store_deref (%a, %built)
            %r = @load_deref (%ai)
            """,
            "struct Two { uint p (offset=0); uint q (offset=4) }\ndecl_var ubo Two s",
        )

    def test_differing_layouts_are_followed_by_member(self, result):
        text = result(
            """
            %wide = deref_var &wide
            %wide1 = deref_array &(*%wide)[1]
            %seen = @load_deref (%wide1)
            @copy_deref (%a, %wide)
            %r = @load_deref (%a1)
            @use (%r, %seen)
            """,
            "decl_var ubo uint[4, stride=16] wide",
        )
        assert "@use (%seen, %seen)" in text

    def test_memcpy_moves_bytes_to_another_offset(self, rewrites):
        rewrites("""
              @store_deref (%a0, %x)
              @memcpy_deref (%b1, %a0, 8)
            - %r = @load_deref (%b1)
            - @use (%r)
            + @use (%x)
        """)

    def test_load_after_a_memcpy_reads_the_source(self, result):
        text = result(
            """
            impl main (ptr<global uint, address=64> source, uint i) {
                decl_var uint[4] a
                %a = deref_var &a
                %from = deref_cast (uint *)%source
                @memcpy_deref (%a, %from, 16)
                %ai = deref_array &(*%a)[%i]
                %r = @load_deref (%ai)
                @use (%r)
            }
            """,
            pipeline="copy_prop_vars,dead_write_vars,dce",
        )
        assert "deref_var" not in text

    @pytest.mark.parametrize("size", ["6", "%y"])
    def test_memcpy_that_may_cover_part_of_a_load(self, keeps, size):
        keeps(f"""
            @store_deref (%b1, %x)
            @memcpy_deref (%b, %a, {size})
            %r = @load_deref (%b1)
        """)

    def test_overlapping_memcpy_does_not_read_its_source_again(self, keeps):
        keeps("""
            @memcpy_deref (%a1, %a0, 8)
            %a2 = deref_array &(*%a)[2]
            %r = @load_deref (%a2)
        """)

    PADDING = """
          %to = deref_cast (Padded *)%b
          %from = deref_cast (Padded *)%a
          %b0 = deref_array &(*%b)[0]
          @store_deref (%a0, %x)
          {}
        - %r = @load_deref (%b0)
        - @use (%r)
        + @use (%x)
    """

    def test_memcpy_moves_padding(self, rewrites):
        rewrites(self.PADDING.format("@memcpy_deref (%to, %from, 8)"))

    def test_typed_copy_does_not_move_padding(self, keeps):
        keeps(self.PADDING.format("@copy_deref (%to, %from)"))


class TestWritesThatChangeNothing:
    def test_same_value_again(self, rewrites):
        rewrites("""
              %word = deref_array &(*%words)[%i]
              @store_deref (%word, %x)
            - @store_deref (%word, %x)
        """)

    def test_value_that_was_just_loaded(self, rewrites):
        rewrites("""
              %lanes = deref_var &lanes
              %r = @load_deref (%lanes)
            - @store_deref (%lanes, %r) (wrmask=yz)
              @use (%r)
        """)

    def test_same_value_in_other_lanes(self, keeps):
        keeps("""
            @store_deref (%u, %v)
            %turned = mov %v.yzwx
            @store_deref (%u, %turned)
        """)

    def test_more_lanes_than_before(self, keeps):
        keeps("""
            @store_deref (%u, %v) (wrmask=xy)
            @store_deref (%u, %v) (wrmask=xyz)
        """)

    def test_negative_zero_is_another_value(self, keeps):
        keeps("""
            %real = deref_cast (float *)%a0
            @store_deref (%real, 0.0)
            @store_deref (%real, -0.0)
        """)

    def test_store_after_a_lifetime_starts_again(self, keeps):
        keeps("""
            @store_deref (%a0, %x)
            @lifetime_end (%a)
            @lifetime_start (%a)
            @store_deref (%a0, %x)
        """)

    def test_bool_stored_back_into_a_block_becomes_one(self, keeps):
        keeps(
            """
            %flag = deref_var &flag
            %r = @load_deref (%flag)
            @store_deref (%flag, %r)
            @copy_deref (%flag, %flag)
            """,
            "decl_var ssbo bool flag",
        )

    @pytest.mark.parametrize(
        "copy",
        ["@copy_deref (%ai, %same)", "@memcpy_deref (%ai, %same, %y)", "@memcpy_deref (%a, %b, 0)"],
    )
    def test_copy_of_nothing(self, rewrites, copy):
        text = f"%same = deref_array &(*%a)[%i]\n- {copy}"
        rewrites(text, behaviour=False)

    @pytest.mark.parametrize(
        "copy", ["@copy_deref (%ai, %aj)", "@copy_deref (%ai, %ai) (src_access=volatile)"]
    )
    def test_copy_that_only_looks_like_a_self_copy(self, keeps, copy):
        keeps(f"%aj = deref_array &(*%a)[%j]\n{copy}")


def test_thousands_of_live_facts():
    """More than a table keeps in a plain list, stored in descending order."""
    count = 2100
    stores = [
        f"%p{n} = deref_array &(*%big)[{n}]\n@store_deref (%p{n}, {n})"
        for n in reversed(range(count))
    ]
    shader = nirpy.loads(
        "\n".join(
            [
                "decl_var ssbo uint out",
                f"impl main {{\ndecl_var uint[{count}] big\n%big = deref_var &big",
                *stores,
                "@store_deref (%p8, 1)\n%pair = deref_cast (uvec2 *)%p7",
                "%r = @load_deref (%pair)\n%sum = iadd %r.x, %r.y",
                "%out = deref_var &out\n@store_deref (%out, %sum)\n}",
            ]
        )
    )
    nirpy.optimize(shader, "copy_prop_vars,simplify")
    assert re.search(r"@store_deref \(%out, %\d+ \(0x8\)\)", nirpy.dumps(shader))


@pytest.mark.parametrize("order", [1, -1], ids=["ascending", "descending"])
def test_thousands_of_facts_about_one_array(result, order):
    count = MAX_MOVED_TAIL + 50
    stores = [
        f"%p{n} = deref_array &(*%table)[{n}]\n@store_deref (%p{n}, {n + 7})" for n in range(count)
    ]
    picks = (0, 1, count // 2, count - 1)
    lines = [
        f"decl_var uint[{count}] table\n%table = deref_var &table",
        *stores[::order],
        "@store_deref (%p1, 3)",
        *(f"%r{n} = @load_deref (%p{n})\n@use (%r{n})" for n in picks),
    ]
    assert "load_deref" not in result("\n".join(lines))


def test_array_taken_from_a_loaded_struct_is_a_copy(result):
    text = result(
        """
        target: casts=false
        struct Palette { uint[4, stride=16] rows (offset=0); uint base (offset=64) }
        struct Block (block) { Palette palette (offset=0) }
        decl_var ubo Block block (desc_set=0, binding=0)
        impl main (uint i) {
            decl_var uint[4] mine
            %block = deref_var &block
            %palette = deref_struct &%block->palette
            %whole = @load_deref (%palette)
            %rows = extract %whole [0]
            %base = extract %whole [1]
            uint[4] %plain = copy_logical %rows
            %mine = deref_var &mine
            @store_deref (%mine, %plain)
            %at = iand %i, 3
            %row = deref_array &(*%mine)[%at]
            %r = @load_deref (%row)
            @use (%r, %base)
        }""",
        pipeline="copy_prop_vars, dead_write_vars, dce",
    )
    assert "&mine" not in text
    assert text.count("@load_deref") == 2
