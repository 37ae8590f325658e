import pytest

PASS = "combine_stores(masks=false)"  # as in -O; test_like_mesa.py has the masks
HEAD = "struct Pair { uint a; uvec2 b }"
SETUP = """
    decl_var uvec2 u
    decl_var uint[2] a
    %u = deref_var &u
    %u0 = deref_array &(*%u)[0]
    %u1 = deref_array &(*%u)[1]
    %a = deref_var &a
    %a0 = deref_array &(*%a)[0]
    %a1 = deref_array &(*%a)[1]
"""
PAIR = """
    decl_var Pair s
    %s = deref_var &s
    %first = deref_struct &%s->a
    %second = deref_struct &%s->b
    %one = mov %v.xy
    %two = mov %v.zw
"""
SHOW_U = "%r = @load_deref (%u)\n@use (%r)"


def test_lanes(rewrites):
    rewrites(f"""
        - @store_deref (%u1, %y)
        - @store_deref (%u0, %x)
        + %whole = vec2 %x, %y
        + @store_deref (%u, %whole)
          {SHOW_U}
    """)


def test_overlapping_masks_keep_the_latest_lane(rewrites):
    rewrites("""
          decl_var uvec4 t
          %t = deref_var &t
          %t0 = deref_array &(*%t)[0]
          %other = ineg %v
        - @store_deref (%t, %v) (wrmask=xyz)
        - @store_deref (%t0, %x)
        - @store_deref (%t, %other) (wrmask=zw)
        + %whole = vec4 %x, %v.y, %other.z, %other.w
        + @store_deref (%t, %whole)
          %r = @load_deref (%t)
          @use (%r)
    """)


def test_whole_store_supersedes_the_parts_before_it(keeps):
    keeps("""
        %whole = mov %v.xy
        @store_deref (%u0, %x)
        @store_deref (%u, %whole)
        @store_deref (%u1, %y)
    """)


def test_lanes_then_members(rewrites):
    rewrites(f"""
        {PAIR}
        - @store_deref (%second, %one) (wrmask=x)
        - @store_deref (%first, %x)
        - @store_deref (%second, %two) (wrmask=y)
        + %lanes = vec2 %one.x, %two.y
        + Pair %whole = construct %x, %lanes
        + @store_deref (%s, %whole)
          %r = @load_deref (%s)
          @use (%r)
    """)


def test_member_that_was_partly_overwritten(keeps):
    keeps(f"""
        {PAIR}
        @store_deref (%second, %one)
        @store_deref (%second, %two) (wrmask=y)
        @store_deref (%first, %x)
    """)


def test_low_alignment_survives(rewrites):
    rewrites("""
        - @store_deref (%a0, %x) (align=1)
        - @store_deref (%a1, %y) (align=1)
        + uint[2] %whole = construct %x, %y
        + @store_deref (%a, %whole) (align=1)
          %r = @load_deref (%a)
          @use (%r)
    """)


def test_no_lane_is_invented(keeps):
    keeps("@store_deref (%u0, %x)\n@store_deref (%u0, %y)")


@pytest.mark.parametrize(
    "between",
    [
        "%r = @load_deref (%a0)",
        "%ai = deref_array &(*%a)[%i]\n@store_deref (%ai, %y)",
        "%byte = deref_cast (uint8_t *)%a0\n@store_deref (%byte, 1)",
        "@memcpy_deref (%u, %a, 4)",
        "@store_deref (%a0, %y) (access=volatile)",
        "%p = bcsel %c, %a0, %u0\n%q = deref_cast (uint *)%p (function_temp uint)\n"
        "%r = @load_deref (%q)",
        "@lifetime_start (%a)",
        "@never_heard_of ()",
        "if %c {\n}",
    ],
)
def test_nothing_moves_past(keeps, between):
    keeps(f"@store_deref (%a0, %x)\n{between}\n@store_deref (%a1, %y)")


class TestOutputs:
    SHADER = """
          shader: MESA_SHADER_{}
          decl_var {} vec2 out (location=0)
          impl main {{
              %out = deref_var &out
              %x = deref_array &(*%out)[0]
              %y = deref_array &(*%out)[1]
        -     @store_deref (%x, 1.0)
              {}
        -     @store_deref (%y, 2.0)
        +     %whole = vec2 1.0, 2.0
        +     @store_deref (%out, %whole)
          }}
    """

    def test_of_one_invocation(self, rewrites):
        rewrites(self.SHADER.format("VERTEX", "shader_out", ""))

    @pytest.mark.parametrize(
        ("stage", "mode", "between"),
        [
            ("TESS_CTRL", "shader_out", ""),
            ("MESH", "shader_out", ""),
            ("COMPUTE", "shared", ""),
            ("COMPUTE", "ssbo", ""),
            ("GEOMETRY", "shader_out", "@emit_vertex ()"),
            ("FRAGMENT", "shader_out", "@demote ()"),
        ],
    )
    def test_that_others_may_see(self, keeps, stage, mode, between):
        keeps(self.SHADER.format(stage, mode, between))
