import pytest

HEAD = """
    struct Pair { uint a; uint b }
    struct Twin { uint a (offset=0); uint b (offset=16) }
    decl_var ubo uint[3] three
"""
THREE = "%three = deref_var &three\n%whole = @load_deref (%three)\n"


class TestLanes:
    def test_move(self, rewrites):
        rewrites("- %m = mov %x\n- @use (%m)\n+ @use (%x)")

    def test_swizzles_compose(self, rewrites):
        rewrites("""
              %m = mov %v.wzx
            - %r = iadd %m.zy, %m.xx
            + %r = iadd %v.xz, %v.ww
              @use (%r)
        """)

    def test_lane_of_a_vec(self, rewrites):
        rewrites("""
              %m = vec3 %x, %v.w, %y
            - %r = iadd %m.y, %m.z
            + %r = iadd %v.w, %y
              @use (%r)
        """)

    def test_lanes_of_two_values(self, keeps):
        keeps("%m = vec2 %x, %y\n%r = ineg %m.yx")

    def test_vec_of_one_value(self, rewrites):
        rewrites("- %r = vec2 %v.z, %v.x\n+ %r = mov %v.zx\n@use (%r)")

    def test_undefined_lane_that_nothing_reads_may_be_any(self, rewrites):
        rewrites(
            """
            - uint %any = undefined
            - %r = vec4 %v.x, %any, %v.z, %v.w
              %out = deref_var &out
            - @store_deref (%out, %r) (wrmask=xzw)
            + @store_deref (%out, %v) (wrmask=xzw)
            """,
            "decl_var ssbo uvec4 out",
        )

    def test_undefined_lane_that_is_read_stays_undefined(self, keeps):
        keeps("uint %any = undefined\n%r = vec4 %v.x, %any, %v.z, %v.w\n@use (%r)")

    def test_move_that_marks_its_value(self, keeps):
        keeps("%m = mov %x #[non_uniform]\n%r = iadd %m, %y")

    def test_pack_of_an_unpack(self, rewrites):
        rewrites("""
              %halves = unpack_64_2x32 %w
            - %r = pack_64_2x32 %halves
            - @use (%r)
            + @use (%w)
        """)

    def test_unpack_of_a_swizzled_pack(self, rewrites):
        rewrites("""
              %wide = pack_64_2x32 %v.wx
            - %r = unpack_64_2x32 %wide
            + %r = mov %v.wx
              @use (%r)
        """)

    @pytest.mark.parametrize(
        "text",
        [
            "%halves = unpack_64_2x32 %w\n%r = pack_64_2x32 %halves.yx",
            "%wide = pack_64_2x32 %v.xy\n%r = unpack_64_4x16 %wide",
        ],
    )
    def test_repacking_that_changes_the_lanes(self, keeps, text):
        keeps(text)


class TestAggregates:
    def test_extract_of_a_construct(self, rewrites):
        rewrites("""
              Pair %s = construct %x, %y
            - %r = extract %s [1]
            - @use (%r)
            + @use (%y)
        """)

    def test_extract_of_an_insert(self, rewrites):
        rewrites(f"""
              {THREE}
              %changed = insert %whole, %x [1]
            - %new = extract %changed [1]
            - %old = extract %changed [2]
            - @use (%new, %old)
            + %old = extract %whole [2]
            + @use (%x, %old)
        """)

    def test_extract_of_a_part_that_an_insert_changed_in_part(self, keeps):
        keeps(
            """
            %grid = deref_var &grid
            %whole = @load_deref (%grid)
            %changed = insert %whole, %x [1, 0]
            %r = extract %changed [1]
            """,
            "decl_var ubo uint[2][2] grid",
        )

    def test_insert_into_a_construct(self, rewrites):
        rewrites("""
              Pair %s = construct %x, %y
            - %r = insert %s, %i [0]
            + Pair %r = construct %i, %y
              @use (%r)
        """)

    def test_overwritten_insert(self, rewrites):
        rewrites(f"""
              {THREE}
              %first = insert %whole, %x [1]
            - %r = insert %first, %y [1]
            + %r = insert %whole, %y [1]
              @use (%r)
        """)

    PARTS = THREE + "%p0 = extract %whole [0]\n%p1 = extract %whole [1]\n%p2 = extract %whole [2]\n"

    def test_construct_of_all_parts(self, rewrites):
        rewrites(
            self.PARTS + "- uint[3] %r = construct %p0, %p1, %p2\n- @use (%r)\n+ @use (%whole)"
        )

    def test_construct_of_all_parts_but_one(self, rewrites):
        rewrites(f"""
              {self.PARTS}
            - uint[3] %r = construct %p0, %x, %p2
            + %r = insert %whole, %x [1]
              @use (%r)
        """)

    @pytest.mark.parametrize(
        "made", ["uint[3] %r = construct %p0, %p2, %p1", "uint[2] %r = construct %p0, %p1"]
    )
    def test_parts_in_another_order_or_number(self, keeps, made):
        keeps(self.PARTS + made)

    def test_construct_in_the_final_layout(self, rewrites):
        rewrites("""
              Pair %s = construct %x, %y
            - Twin %r = copy_logical %s
            + Twin %r = construct %x, %y
              @use (%r)
        """)


class TestPhis:
    def test_of_one_value(self, rewrites):
        rewrites("if %c {\n}\n- %r = phi %x, %x\n- @use (%r)\n+ @use (%x)")

    def test_that_a_loop_never_changes(self, rewrites):
        rewrites("""
              loop {
            -     %r = phi %x, %r
            -     @use (%r)
            +     @use (%x)
                  if %c {
                      break
                  }
              }
        """)

    def test_undefined_does_not_agree_with_a_value_of_one_arm(self, keeps):
        keeps("uint %any = undefined\nif %c {\n%sum = iadd %x, %y\n}\n%r = phi %sum, %any")
