import pytest

SETUP = "%costly = imul %x, %y"
PAIR = """
    - %pair = vec2 %x, %costly
    + %pair = vec2 %x, %x
"""


@pytest.mark.parametrize(
    "user",
    [
        "%r = ineg %pair.x",
        "%sum = iadd %pair, %v.xy\n%r = mov %sum.x",
        "%swapped = ineg %pair.yx\n%r = mov %swapped.y",
        "%wide = vec3 7, %y, %pair.x\n%r = mov %wide.zzy",
        "%other = mov %v.xy\nif %c {\n}\n%either = phi %pair, %other\n%r = mov %either.x",
    ],
    ids=["swizzle", "lane-wise", "swapped", "vecN", "phi"],
)
def test_lane_that_nothing_reads(rewrites, user):
    rewrites(f"{PAIR}{user}\n@use (%r)")


def test_lane_among_those_of_several_values_becomes_undefined(rewrites):
    rewrites("""
        + uint %any = undefined
        - %three = vec3 %x, %y, %costly
        + %three = vec3 %x, %y, %any
          %r = ineg %three.xy
          @use (%r)
    """)


def test_lane_outside_a_write_mask(rewrites):
    rewrites(
        PAIR + "%out = deref_var &out\n@store_deref (%out, %pair) (wrmask=x)",
        "decl_var ssbo uvec2 out",
    )


@pytest.mark.parametrize(
    "user",
    [
        "%r = mov %pair",
        "%swapped = ineg %pair.yx\n%r = iadd %swapped.x, %pair.x",
        "%r = fdot2 %pair, %pair",
        "%unit = fnormalize %pair\n%r = mov %unit.x",
        "%r = vector_extract %pair, %i",
        "%wide = pack_64_2x32 %pair\n%r = u2u32 %wide",
        "16x4 %parts = bitcast %pair\n%r = mov %parts.xz",
        "%quotient = udiv %v.xy, %pair\n%r = mov %quotient.x",
        "32x2 %slope = @ddx (%pair)\n%r = mov %slope.x",
    ],
)
def test_lane_that_matters(keeps, user):
    keeps(f"{PAIR}{user}\n@use (%r)")


LOOP = """
    loop {{
        %carried = phi %pair, %next
        %n = phi 0, %m
        %done = uge %n, 3
        if %done {{
            break
        }}
        %next = ineg %carried.{}
        %m = iadd %n, 1
    }}
    %r = mov %carried.x
    @use (%r)
"""


def test_lane_that_only_feeds_itself_round_a_loop(rewrites):
    rewrites(PAIR + LOOP.format("xy"))


def test_lane_that_a_later_trip_moves_into_view(keeps):
    keeps(PAIR + LOOP.format("yx"))
