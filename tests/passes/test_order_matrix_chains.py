import re

import pytest

import nirpy

HEAD = "shader: MESA_SHADER_VERTEX"
NAMES = {"mat4": "pvm", "mat3": "t", "vec4": "xyzw", "vec3": "n", "float": "s"}


def shader(body):
    """`body` finds matrices and vectors loaded, and its `%r`, `%r2` and so on are outputs."""
    pairs = [(type, name) for type, names in NAMES.items() for name in names]
    lines = [f"decl_var uniform {type} {name}" for type, name in pairs]
    loads = [
        f"%at_{name} = deref_var &{name}\n%{name} = @load_deref (%at_{name})" for _, name in pairs
    ]
    shown = [f"@use ({result})" for result in dict.fromkeys(re.findall(r"%r\d?\b", body))]
    return "\n".join([*lines, "impl main {", *loads, body, *shown, "}"])


def products(text):
    """The numbers of products that give a matrix, and a vector."""
    kinds = re.findall(r"(mat|vec)\S* +%\S+ = fmat_mul", text)
    return kinds.count("mat"), kinds.count("vec")


def cut(name, whole, columns=3, lanes="xyz", type="mat3"):
    lines = [
        f"32x4 %{name}_{j} = extract {whole} [{j}]\n%{name}{j} = mov %{name}_{j}.{lanes}"
        for j in range(columns)
    ]
    parts = ", ".join(f"%{name}{j}" for j in range(columns))
    return "\n".join([*lines, f"{type} %{name} = construct {parts}\n"])


PV = "mat4 %pv = fmat_mul %p, %v\n"
CHAIN = PV + "mat4 %pvm = fmat_mul %pv, %m\nvec4 %r = fmat_mul %pvm, %x\n"
TRANSPOSED_BY_LANES = (
    "".join(f"32x4 %c{j} = extract %pv [{j}]\n" for j in range(4))
    + "".join(f"%row_{i} = vec4 %c0.{i}, %c1.{i}, %c2.{i}, %c3.{i}\n" for i in "xyzw")
    + "mat4 %vp = construct %row_x, %row_y, %row_z, %row_w\n"
)


def applied_to(vectors):
    return "".join(f"vec4 %r{i} = fmat_mul %pv, %{name}\n" for i, name in enumerate(vectors))


@pytest.mark.parametrize(
    ("body", "count"),
    [
        (CHAIN, 3),
        (PV + "mat4 %mpv = fmat_mul %m, %pv\nvec4 %r = fmat_mul %x, %mpv", 3),
        (PV + "mat4 %vp = transpose %pv\nvec4 %r = fmat_mul %vp, %x", 2),
        (PV + TRANSPOSED_BY_LANES + "vec4 %r = fmat_mul %x, %vp", 2),
        (PV + cut("small", "%pv") + "vec3 %r = fmat_mul %small, %n", 2),
        (PV + cut("wide", "%pv", 4, "zxy", "mat4x3") + "vec4 %r = fmat_mul %n, %wide", 2),
        (cut("small", "%m") + "mat3 %st = fmat_mul %small, %t\nvec3 %r = fmat_mul %st, %n", 2),
        (PV + applied_to("xyz"), 6),
        (PV + "vec4 %a = fmat_mul %pv, %x\nvec4 %r = fmat_mul %pv, %a", 4),
        (PV + "mat4 %big = fmat_scale %pv, %s\nvec4 %r = fmat_mul %x, %big", 2),
    ],
    ids="columns rows transpose lanes cut shuffled cut-factor shared twice scale".split(),
)
def test_product_is_taken_apart(result, body, count):
    after = result(shader(body))
    assert products(after) == (0, count) and "fmat_scale" not in after


@pytest.mark.parametrize(
    "body",
    [
        "mat4 %i = fmat_inverse %m\nvec4 %r = fmat_mul %i, %x",
        "mat4 %i = fmat_inverse %m\nvec4 %r = fmat_mul %x, %i",
        "mat4 %i = fmat_inverse %m\n" + cut("small", "%i") + "vec3 %r = fmat_mul %small, %n",
        "mat3 %i = fmat_inverse %t\nvec3 %r = fmat_mul %n, %i\nvec3 %r2 = fmat_mul %i, %n",
    ],
)
def test_inverse_is_not_formed(result, body):
    assert "fmat_inverse" not in result(shader(body))


IN_LOOP = """
    loop {
        %k = phi 0, %next
        %moved = phi %x, %further
        %done = uge %k, 3
        if %done {
            break
        }
        vec4 %further = fmat_mul %pv, %moved
        %next = iadd %k, 1
    }
    %r = mov %moved
"""
TURNS = """
    32x3 %up = load_const (0.0, 0.0, 1.0)
    %a = vec3 %s, 0.0, 0.0
    %b = vec3 0.0, %s, 0.0
    mat3 %stretch = construct %a, %b, %up
    mat3 %both = fmat_mul %stretch, %stretch
    vec3 %r = fmat_mul %both, %n
    vec3 %r2 = fmat_mul %both, %r
"""


@pytest.mark.parametrize(
    "body",
    [
        PV + applied_to("xyzw"),
        PV + applied_to("x") + "float %r = fdeterminant %pv",
        PV + IN_LOOP,
        TURNS,
        "mat4 %i = fmat_inverse %m\nvec4 %r = fmat_mul %i, %x\n32x4 %r2 = extract %i [3]",
        "mat4 %pv = fmat_mul! %p, %v\n" + applied_to("x"),
        PV + "vec4 %r = fmat_mul! %pv, %x",
        PV + "vec4 %a = fmat_mul %pv, %x\n%r = fadd! %a, %y",
        PV + "vec4 %r = fmat_mul %pv, %x #[relaxed_precision]",
        PV + "vec4 %r = fmat_mul %pv, %x #[FPFastMathMode(7)]",
    ],
    ids="shared needed loop sparse inverse exact exact-user precise relaxed mode".split(),
)
def test_product_stays(keeps, body):
    keeps(shader(body))


def test_switched_off(keeps):
    keeps(shader(CHAIN), pipeline="order_matrix_chains(inexact=false)")


def vertex_shader(attribute="", position="u.a * u.b * u.c * x"):
    return nirpy.loads(f"""
        struct U {{ a: mat4x4f, b: mat4x4f, c: mat4x4f }}
        struct Out {{ {attribute} @builtin(position) at: vec4f, @location(0) other: vec4f }}
        @group(0) @binding(0) var<uniform> u: U;
        @vertex fn main(@location(0) x: vec4f) -> Out {{
            return Out({position}, u.c * u.a * x);
        }}
    """)


@pytest.mark.parametrize(
    ("preset", "attribute", "left"), [("O", "", 3), ("Ofast", "", 0), ("Ofast", "@invariant", 2)]
)
def test_presets(preset, attribute, left):
    program = vertex_shader(attribute)
    nirpy.optimize(program, preset, verify=True)
    assert products(nirpy.dumps(program))[0] == left


def test_tolerance_allows_the_new_order_and_no_other_factors():
    fast, wrong = vertex_shader(), vertex_shader(position="u.b * u.a * u.c * x")
    for program in (fast, wrong):
        nirpy.optimize(program, "Ofast")
    assert {nirpy.compare(vertex_shader(), fast, seed).verdict for seed in range(4)} == {"same"}
    assert nirpy.compare(vertex_shader(), fast, exact=True).verdict == "different"
    assert nirpy.compare(vertex_shader(), wrong).verdict == "different"


def test_remarks():
    told = "\n".join(nirpy.optimize(vertex_shader("@invariant"), "Ofast", remarks=True).decisions)
    assert "left as it is: it feeds an invariant output" in told
    assert "taken apart: 32 multiplications, not 80" in told
