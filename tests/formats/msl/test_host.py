"""What the host sets and supplies, and what must hold whatever it leaves at Metal's default."""

import re

import pytest

import nirpy

from ..wgsl.test_overrides import DERIVED, DERIVED_CASES, REQUIRED, kernel, words


@pytest.mark.parametrize(("given", "expected"), DERIVED_CASES[1::2])
def test_derived_override_takes_any_value(given, expected, make_job, run_job):
    job = make_job(DERIVED, workgroups=1, overrides=given)
    assert words(run_job(DERIVED, job, True)[0, 0])[:3] == expected


def test_override_without_a_default_is_required(to_msl, compiler):
    code, layout = to_msl(REQUIRED, optimize=True)
    assert "constant float gain [[function_constant(0)]];" in code
    assert "is_function_constant_defined" not in code
    assert layout["constants"] == [{"name": "gain", "id": 0, "type": "float", "required": True}]
    code, layout = to_msl(kernel("override n: u32; var<workgroup> w: array<u32, n>;", "w[0]", "n"))
    assert layout["entry_points"][0]["workgroup_size"] == [None, 1, 1]
    errors = compiler.errors({"unset": code, "set": "#define NIRPY_CONSTANT_0 4\n" + code})
    assert list(errors) == ["unset"]
    assert "has no default" in errors["unset"][0]


def test_depth_is_clamped_to_the_viewport(to_msl, assert_compiles):
    source = """@fragment fn main(@location(0) z: f32) -> @builtin(frag_depth) f32 {
        if z < 0 { return z; }
        return z * 4;
    }"""
    code, layout = to_msl(nirpy.dumps(nirpy.loads(source)))
    assert layout["depth_range_buffer"] == 28
    assert "constant float2& depth_range [[buffer(28)]]" in code
    assert code.count("depth_range.x, depth_range.y);") == code.count("return out;") == 2
    assert_compiles(code)
    assert nirpy.reflect(nirpy.loads(source)).entry_points[0].pipeline_settings == (
        "depthClampEnable",
    )
    assert "depth_range" not in to_msl("void main() { gl_FragDepth = 2.0; }", glsl="frag")[0]


def test_invariance_is_asked_of_the_host(to_msl):
    source = "@vertex fn main() -> @builtin(position) @invariant vec4f { return vec4f(1); }"
    glsl = "invariant gl_Position; void main() { gl_Position = vec4(1); }"
    for _, layout in (to_msl(source), to_msl(glsl, glsl="vert")):
        assert layout["compile_options"] == {"preserveInvariance": True}
    assert to_msl(source, bindings=to_msl(source)[1]) == to_msl(source)
    assert "compile_options" not in to_msl(source.replace("@invariant", ""))[1]
    assert nirpy.reflect(nirpy.loads(source)).entry_points[0].pipeline_settings == (
        "preserveInvariance",
    )


def test_precise_operations_are_shielded_from_fast_math(to_msl, assert_compiles):
    source = """layout(binding = 0) buffer B { float a, b; vec4 v; mat4 m; };
        void main() {
            precise float lost = b - ((a + b) - a) / dot(v, v);
            precise vec4 moved = m * lost * v * a;
            v = moved;
        }"""
    code, _ = to_msl(source, optimize=True, glsl="comp")
    assert "#pragma METAL fp math_mode(safe)" in code
    assert not re.search(r" [-+*/] ", code[code.index("kernel void") :])
    assert_compiles(code)
    loose, _ = to_msl(source.replace("precise", ""), optimize=True, glsl="comp")
    assert "#pragma" not in loose and "optnone" not in loose


def test_test_for_nan_turns_fast_math_off(to_msl):
    source = "layout(binding = 0) buffer B { float a; }; void main() { a = float(isnan(a)); }"
    assert "math_mode(safe)" in to_msl(source, glsl="comp")[0]


WGSL_WITH_IDLE_BINDINGS = """
    @group(0) @binding(0) var<storage> idle: array<f32>;
    @group(0) @binding(1) var<storage, read_write> out: array<f32>;
    @group(0) @binding(2) var idle_texture: texture_2d<f32>;
    @group(0) @binding(3) var picture: texture_2d<f32>;
    @compute @workgroup_size(1) fn main() {
        let unused = idle[5] + textureLoad(idle_texture, vec2(0), 0).x;
        if false { out[1] = unused; }
        out[3] = textureLoad(picture, vec2(0), 0).x;
    }"""
GLSL_WITH_IDLE_BINDINGS = """
    layout(binding = 0) buffer Idle { float idle[]; };
    layout(binding = 1) buffer Out { float result[]; };
    void main() { float unused = idle[idle.length() - 1]; result[0] = result.length(); }"""


@pytest.mark.parametrize(
    ("source", "stage"),
    [(WGSL_WITH_IDLE_BINDINGS, None), (GLSL_WITH_IDLE_BINDINGS, "comp")],
    ids=["wgsl", "glsl"],
)
@pytest.mark.parametrize(
    "options", [{}, {"bindings": {"bindings": [{"group": 0, "binding": 0, "buffer": 1}]}}]
)
def test_slots_do_not_depend_on_what_was_optimized_away(source, stage, options, to_msl):
    plain, optimized = [to_msl(source, o, stage, **options)[1]["bindings"] for o in (False, True)]
    assert len(optimized) < len(plain)
    assert [entry for entry in optimized if entry not in plain] == []


def test_point_size_is_written_on_request(to_msl, assert_compiles):
    source = "@vertex fn main() -> @builtin(position) vec4f { return vec4f(1); }"
    assert "point_size" not in to_msl(source)[0]
    code, _ = to_msl(source, point_size=True)
    assert "[[point_size]]" in code and "out.point_size = 1.0f;" in code
    assert_compiles(code)
    own, _ = to_msl("void main() { gl_PointSize = 3.0; }", glsl="vert", point_size=True)
    assert "1.0f" not in own


def test_sampled_layer_is_clamped(to_msl, assert_compiles):
    code, _ = to_msl("""
        @group(0) @binding(0) var t: texture_2d_array<f32>;
        @group(0) @binding(1) var s: sampler;
        @fragment fn main(@location(0) layer: i32) -> @location(0) vec4f {
            return textureSample(t, s, vec2f(), layer);
        }""")
    assert "0.0f), float(t.get_array_size() - 1u)))" in code
    assert_compiles(code)
