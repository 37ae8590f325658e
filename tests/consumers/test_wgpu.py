"""wgpu takes nirpy's output where it takes the input, and computes the same from it."""

import re
from pathlib import Path

import pytest

import nirpy
from nirpy.interp import run_cases
from tests.support import EXAMPLES
from tests.support.outputs import both_outputs, corpus_modules, generated_modules, written

BUFFERS = "".join(
    f"@group(0) @binding({binding}) var<storage, read_write> {name}: array<{type}>;\n"
    for binding, (name, type) in enumerate([("b", "u32"), ("si", "i32"), ("f", "f32")])
)
TEXTURE = "@group(1) @binding(0) var t: texture_2d<f32>; @group(1) @binding(1) var s: sampler;"
LINES = Path(__file__).with_name("wgsl_statements.txt").read_text().splitlines()
PROBES = {str(number): line for number, line in enumerate(LINES, 1) if line[:1] not in "#"}
# wgpu aborts on a pipeline from any SPIR-V with the first, and from WGSL with the second.
CANNOT_RUN = ("atomicCompareExchangeWeak", "bump(&t[i])")
# These have what docs/spirv.md lists as beyond wgpu's reader.
BEYOND_WGPU = {"image", "interface"}


def program(probe):
    declarations, _, body = probe.replace("$texture", TEXTURE).rpartition(" :: ")
    head = "@compute @workgroup_size(1) fn main()"
    if body.startswith("frag "):
        head = "@fragment fn main(@location(0) p: vec4f) -> @location(0) vec4f"
    given = "let u = b[30] % 8u; let i = si[30] & 7; let x = f[30];"
    return f"{declarations}\n{BUFFERS}{head} {{\n{given}\n{body.removeprefix('frag ')}\n}}"


def count_accepted(naga, inputs):
    """Check the outputs of each of the named inputs that wgpu takes, and say how many those are."""
    accepted = {name: code for name, code in inputs.items() if not naga.refusal(code)}
    refusals = {
        name: message
        for name, code in accepted.items()
        for output in both_outputs(code)
        if (message := naga.refusal(output))
    }
    assert refusals.keys() == BEYOND_WGPU & accepted.keys(), refusals
    return len(accepted)


@pytest.mark.parametrize("line", PROBES)
def test_wgsl_statement(line, naga, webgpu, make_job, tools):
    probe = PROBES[line]
    source = program(probe.removeprefix("! "))
    assert not naga.refusal(source)
    outputs = both_outputs(source)
    for output in outputs:
        assert not tools.complaint(output, "vulkan1.1")
        assert bool(naga.refusal(output)) == probe.startswith("! "), naga.refusal(output)
    if not re.search("^! |frag |override", probe) and not any(t in probe for t in CANNOT_RUN):
        job = make_job(source, "main", workgroups=1, seed=int(line))
        job.assert_same(webgpu.run(source, job), webgpu.run(outputs[-1], job))


def test_wgsl_examples(naga):
    inputs = {path.stem: path.read_text() for path in EXAMPLES.glob("wgsl/*.wgsl")}
    assert count_accepted(naga, inputs) == len(inputs)


def test_wgsl_corpus(shared, naga):
    inputs = {path.stem: path.read_text() for path in shared.glob("corpus/wgsl/*.wgsl")}
    has_entry = re.compile("@(compute|vertex|fragment)").search
    chosen = {name: text for name, text in inputs.items() if has_entry(text)}
    assert count_accepted(naga, {n: t for n, t in chosen.items() if "overrides" not in n}) > 40


def test_spirv_corpus(shared, naga):
    inputs = {path.stem: path.read_bytes() for path, _ in corpus_modules(shared, kernels=False)}
    assert count_accepted(naga, inputs) > 300


def test_glsl_examples(naga, tools):
    paths = [path for path in EXAMPLES.glob("shaders/*") if path.suffix in (".comp", ".vert")]
    inputs = {path.name: tools.glslang(path.read_text(), path.suffix[1:]) for path in paths}
    assert count_accepted(naga, inputs) >= 2


def test_generated_programs(naga):
    assert count_accepted(naga, dict(enumerate(generated_modules("vulkan", 60, size=40)))) >= 5


def test_loops_in_a_row(naga, tools):
    source = """#version 450
        layout(binding = 0) buffer B { uint n, v[]; };
        void main() {
            uint count = n;
            for (uint i = 0; i < count; i++) v[i] = i;
            for (uint i = 0; i < count; i++) v[i + 9] = i;
        }"""
    assert count_accepted(naga, {"loops": tools.glslang(source)}) == 1


@pytest.mark.parametrize(
    ("declaration", "value"),
    [
        ("layout(binding = 1) uniform sampler2D t;", "int(textureLod(t, vec2(0), 0).x)"),
        ("layout(constant_id = 0) const int n = 1;", "n * 3"),
        ("layout(binding = 1) buffer S { int8_t small; };", "int(small)"),
        (
            "layout(buffer_reference) buffer R { int v; }; layout(binding = 1) buffer P { R r; };",
            "r.v",
        ),
    ],
)
def test_a_module_that_wgpu_refuses_is_not_reshaped_for_it(declaration, value, naga, tools):
    source = f"""#version 450
        #extension GL_EXT_shader_8bit_storage : require
        #extension GL_EXT_buffer_reference : require
        layout(binding = 0) buffer B {{ int a; float far; }}; {declaration}
        void main() {{ a = {value}; far = 1.0 / 0.0; }}"""
    module = tools.glslang(source, env="vulkan1.2")
    assert naga.refusal(tools.glslang(source.replace("1.0 / 0.0", "1.0"), env="vulkan1.2"))
    assert "OpBitcast" not in tools.disassemble(written(module))


def test_a_combined_sampler_that_nothing_uses_does_not_rule_wgpu_out(naga, tools):
    module = tools.glslang("""#version 450
        layout(binding = 0) buffer B { int n; }; layout(binding = 1) uniform sampler2D unused;
        void main() { for (; n < 5; n++) {} for (; n < 9; n++) {} }""")
    assert count_accepted(naga, {"unused": module}) == 1


def test_an_unknown_environment_is_refused():
    with pytest.raises(nirpy.UsageError, match="no environment 'vulkan9'"):
        nirpy.SpirvOptions(target_env="vulkan9")


def test_subgroups_as_wgpu_has_them_without_a_directive(naga):
    assert count_accepted(naga, {"sum": program("b[0] = subgroupAdd(u);")}) == 1


def test_a_constant_index_out_of_bounds_in_code_that_never_runs(naga, tools):
    source = """#version 450
        layout(binding = 0) buffer B { uint n, v[3]; };
        void main() { uint i = 3; if (i < n) v[i] = i; }"""
    module = tools.glslang(source)
    assert count_accepted(naga, {"guarded": module}) == 1


def test_the_bound_on_a_layer_is_no_difference_to_a_comparison():
    probe = "@group(1) @binding(0) var t: texture_2d_array<u32>; :: "
    source = program(probe + "b[0] = textureLoad(t, vec2(b[1], b[2]), b[0], 0).x;")
    assert nirpy.compare(nirpy.loads(source), nirpy.loads(written(source))).verdict == "same"


@pytest.mark.parametrize(("layer", "texel"), [(0, 10), (2, 30), (3, 30), (0xFFFFFFFF, 30)])
def test_the_bound_on_a_layer_holds_outside_wgpu(layer, texel):
    probe = "@group(1) @binding(0) var t: texture_2d_array<u32>; :: "
    probe += "b[0] = textureLoad(t, vec2(0), b[0], 0).x;"
    values = lambda *numbers: {"type": "uint", "values": list(numbers)}  # noqa: E731
    bindings = [
        {"binding": 0, "input": values(layer), "expected": values(texel)},
        {"set": 1, "binding": 0, "image": [1, 1, 3], "input": values(10, 20, 30)},
    ]
    (result,) = run_cases(nirpy.loads(written(program(probe))), {"bindings": bindings})
    assert result.passed and result.is_checked, result


def test_halves_between_stages(naga, tools):
    source = """enable f16;
        struct Passed { @builtin(position) at: vec4f, @location(0) rgb: vec3h, @location(1) a: f16 }
        @vertex fn corner(@location(0) tint: vec3h) -> Passed { return Passed(vec4f(), tint, 1); }
        @fragment fn shade(p: Passed) -> @location(0) vec4h { return vec4(p.rgb, p.a); }"""
    assert count_accepted(naga, {"halves": source}) == 1
    for output in both_outputs(source):
        tools.validate(output)


@pytest.mark.parametrize("source", ["one", "several[i]"])
def test_a_column_of_a_copy_of_a_row_major_matrix(source, naga, tools):
    module = tools.glslang(f"""#version 450
        layout(binding = 0, row_major) uniform U {{ mat4 one, several[2]; }};
        layout(binding = 1) buffer B {{ float x; int i; }};
        void main() {{ mat4 copy = {source}; x = copy[i].y; }}""")
    assert count_accepted(naga, {"column": module}) == 1


def test_a_uniform_index_of_a_texture_that_outlives_its_loop(naga, tools):
    module = tools.glslang("""#version 450
        layout(binding = 0) uniform U { int first; };
        layout(binding = 1) uniform texture2D maps[4];
        layout(binding = 2) uniform sampler s;
        layout(binding = 3) buffer B { float x; };
        #define SAMPLE(at) textureLod(sampler2D(maps[first + 1], s), vec2(at), 0).x
        void main() { do { x += SAMPLE(x); } while (x < 9); x = SAMPLE(x); }""")
    assert count_accepted(naga, {"index": module}) == 1
    tools.through(module, "O")
