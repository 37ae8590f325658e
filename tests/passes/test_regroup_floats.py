import pytest

import nirpy

INPUTS = {"a": "vec3", "b": "vec3", "e": "vec3", "s": "float", "t": "float"}
HEAD = "shader: MESA_SHADER_FRAGMENT\n" + "".join(
    f"decl_var uniform {type} {name}\n" for name, type in INPUTS.items()
)
LOADS = "".join(f"%at_{x} = deref_var &{x}\n%{x} = @load_deref (%at_{x})\n" for x in INPUTS)
TIDY = "regroup_floats,simplify"


def main(body):
    return f"impl main {{\n{LOADS}{body}\n@use (%r)\n}}"


@pytest.mark.parametrize(
    "body",
    [
        """
        - %as = fmul %a, %s.xxx
        - %r = fmul %t.xxx, %as
        + %st = fmul %s, %t
        + %r = fmul %a, %st.xxx
        """,
        """
        - %as = fdiv %a, %s.xxx
        - %asb = fmul %as, %b
        - %r = fmul %asb, %t.xxx
        + %inverse = fdiv 1.0, %s
        + %ab = fmul %a, %b
        + %both = fmul %inverse, %t
        + %r = fmul %ab, %both.xxx
        """,
        """
        - %twice = fmul %s, 2.0
        - %st = fmul %twice, %t
        - %r = fmul %st, 4.0
        + %st = fmul %s, %t
        + %r = fmul %st, 8.0
        """,
        """
        - %unit = fnormalize %a
        - %r = fdot3 %unit, %b
        + %square = fdot3 %a, %a
        + %scale = frsq %square
        + %dot = fdot3 %a, %b
        + %r = fmul %dot, %scale
        """,
        """
        - %unit = fnormalize %a
        - %across = fcross %unit, %b
        + %across = fcross %a, %b
          %r = fnormalize %across
        """,
    ],
    ids=["scalars", "past a vector", "constants", "dot", "normalized again"],
)
def test_factor_moves_on(rewrites, body):
    rewrites(main(body), pipeline=TIDY)


def test_phong_lighting_normalizes_no_vector(result):
    body = """
        %normal = fnormalize %a
        %light = fnormalize %b
        %eye = fnormalize %e
        %away = fneg %light
        %mirrored = freflect %away, %normal
        %diffuse = fdot3 %normal, %light
        %specular = fdot3 %mirrored, %eye
        %r = vec2 %diffuse, %specular
    """
    after = result(main(body), pipeline=f"{TIDY},dce")
    assert "fnormalize" not in after and after.count("fdot3") == 5


def loop(body):
    return f"""
        loop {{
            %k = phi 0, %next
            %r = phi %s, %sum
            %done = uge %k, 3
            if %done {{
                break
            }}
            {body}
            %next = iadd %k, 1
        }}
    """


def test_invariants_come_together(rewrites):
    body = """
        - %part = fadd %s, %r
        - %sum = fadd %part, %t
        + %part = fadd %s, %t
        + %sum = fadd %r, %part
    """
    rewrites(main(loop(body)))


@pytest.mark.parametrize(
    "body",
    [
        "%as = fmul %a, %s.xxx\n%more = fmul %as, %t.xxx\n%r = fadd %more, %as",
        "%as = fmul %a, %s.xxx\n%r = fnormalize %as",
        "%as = fmul %a, %s.xxx\n%r = fdiv %t.xxx, %as",
        "%as = fmul %a, %s.xxx\n%r = fdot3 %as, %as",
        "%as = fmul %a, %s.xxx\n%r = fmul! %as, %t.xxx",
        "%as = fmul %a, %s.xxx\n%more = fmul %as, %t.xxx\n%r = fadd! %more, %b",
        "%twice = fmul %s, 2.0\n%wide = fmul %a, %twice.xxx\n%r = fadd %wide, %b",
        "%h = f2f16 %a\n%hs = fmul %h, %h.xxx\n%r = fmul %hs, %h.yyy",
        "%unit = fnormalize %a\n" + loop("%dot = fdot3 %unit, %b\n%sum = fadd %r, %dot"),
        loop("%part = fadd %s, %r\n%sum = fadd! %part, %t"),
        loop("%part = fadd %s, %r\n%sum = fadd %part, %t\n@use (%part)"),
    ],
    ids="needed sign divisor square exact precise widening half loop exact-sum shared-sum".split(),
)
def test_stays(keeps, body):
    keeps(main(body))


@pytest.mark.parametrize(
    ("type", "call", "is_dropped"),
    [
        ("cube", "textureSample(map, how, normalize(v))", True),
        ("cube", "textureSampleGrad(map, how, normalize(v), v.yzx, v.zxy)", False),
        ("3d", "textureSample(map, how, normalize(v))", False),
    ],
)
def test_cube_map_ignores_length(type, call, is_dropped):
    shader = nirpy.loads(f"""
        @group(0) @binding(0) var map: texture_{type}<f32>;
        @group(0) @binding(1) var how: sampler;
        @fragment fn main(@location(0) v: vec3f) -> @location(0) vec4f {{ return {call}; }}
    """)
    result = nirpy.optimize(shader, "Ofast", verify=True, remarks=True)
    assert ("fnormalize" not in nirpy.dumps(shader)) == is_dropped
    assert any("0 multiplications, not 3" in line for line in result.decisions) == is_dropped
