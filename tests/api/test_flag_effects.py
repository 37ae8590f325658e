"""The flags of spirv-opt that have an effect which a host can see."""

import lzma
import re

import pytest

import nirpy
from nirpy import spirv_opt
from tests.support import EXAMPLES
from tests.support.flag_comparison import debug_kinds, interface, theirs

UNUSED = """#version 450
layout(constant_id = 0) const int LENGTH = 2;
layout(constant_id = 1) const int SPARE = 2;
const int TWICE = SPARE * 2;
layout(push_constant) uniform Push { float bias; };
layout(binding = 0) uniform sampler2D spare;
layout(binding = 1) uniform Weights { vec4 weights[LENGTH + 1]; };
layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 idle;
layout(location = 0) out vec4 colour;
layout(location = 1) out vec4 unwritten;
void main() {
    vec4 unused = texture(spare, uv) + idle * bias * TWICE;
    colour = weights[int(uv.x)];
}
"""
HEAD = """OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
"""
TYPES = "%void = OpTypeVoid\n%fn = OpTypeFunction %void\n%uint = OpTypeInt 32 0\n"
MAIN = "%main = OpFunction %void None %fn\n%entry = OpLabel\n{}\nOpReturn\nOpFunctionEnd\n"


@pytest.fixture
def shown(tools):
    def disassemble(module, *flags, env="vulkan1.1"):
        tools.validate(written := spirv_opt(module, *flags), env)
        return tools.disassemble(written)

    return disassemble


@pytest.mark.parametrize("env", ["vulkan1.1", "vulkan1.3"])
def test_unused_declarations_go_unless_preserved(tools, env):
    module = tools.glslang(UNUSED, "frag", env)
    dropped = interface(spirv_opt(module, "-O"))
    assert (dropped["bindings"], dropped["constants"]) == ({(0, 1, "uniform_buffer")}, {0})
    for flags in (
        ["-O"],
        ["-Os", "--preserve-bindings"],
        ["-O", "--preserve-interface"],
        ["--preserve-spec-constants", "-O"],
        ["--legalize-hlsl"],
        ["--eliminate-dead-variables"],
    ):
        tools.validate(ours := spirv_opt(module, *flags), env)
        assert interface(ours) == interface(theirs(tools, module, *flags)), flags


def test_debug_records_of_dropped_variables_stay_valid(tools, shown):
    text = shown(tools.glslang(UNUSED, "frag", options=["-gVS"]), "-O")
    assert "DebugGlobalVariable" in text and text.count(" Binding ") == 1


def test_defaults_of_every_type_are_set_as_spirv_opt_sets_them(tools):
    types = ["bool", "int", "uint", "float", "double", "int16_t", "int64_t", "float16_t"]
    source = "#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
    for id, type in enumerate(types):
        source += f"layout(constant_id = {id}) const {type} c{id} = {type}(1);\n"
    module = tools.glslang(source + "void main() {}")
    flag = "--set-spec-const-default-value=0:false 1:-7 2:0xff 3:0.1 4:1e300 5:-2 6:-3 7:1.5 9:1"
    assert module[20:] != spirv_opt(module, flag)[20:] == theirs(tools, module, flag)[20:]


def test_a_frozen_variant_has_no_constant_or_branch_left(tools, shown):
    module = tools.glslang("""#version 450
        layout(constant_id = 0) const uint FACTOR = 5u;
        layout(constant_id = 1) const bool TWICE = true;
        layout(binding = 0) buffer Data { uint data[]; };
        void main() { data[0] *= FACTOR; if (TWICE) data[1] *= FACTOR; }""")
    text = shown(
        module, "--set-spec-const-default-value", "0:7 1:false", "--freeze-spec-const", "-O"
    )
    assert not re.search("Spec|Branch", text) and re.search(r"OpIMul .*%uint_7", text)


@pytest.mark.parametrize("before", [[], ["-O"]])
def test_each_strip_flag_takes_its_own_kinds(tools, before):
    source = """#version 450
        #extension GL_EXT_debug_printf : require
        layout(binding = 0) buffer Data { uint count; };
        void main() { uint seen = count; debugPrintfEXT("%u", seen); }"""
    module = tools.glslang(source, options=["-gVS"])
    for flag, left in [("--strip-debug", {"printing"}), ("--strip-nonsemantic", {"names"})]:
        tools.validate(stripped := spirv_opt(module, *before, flag))
        assert debug_kinds(tools, stripped) - {"source"} == left
    bare = spirv_opt(module, "--strip-nonsemantic", "-O", "--strip-debug")
    assert not re.search("Binding|OpString|OpExtension", tools.disassemble(bare))


def test_reflection_is_stripped(tools, shown):
    source = "RWStructuredBuffer<uint> b; float4 main(float4 c : COLOR) : SV_Target "
    source += "{ return c * b.IncrementCounter(); }"
    module = tools.glslang(source, "frag", options=["-D", "-e", "main", "-fhlsl_functionality1"])
    assert "reflection" in debug_kinds(tools, module)
    assert not re.search("GOOGLE|UserSemantic|CounterBuffer ", shown(module, "--strip-reflect"))


def test_compact_ids_are_spirv_opts(tools):
    body = "OpSelectionMerge %end None\nOpSwitch %one %end 1 %case 4294967296 %case\n"
    body += "%case = OpLabel\nOpBranch %end\n%end = OpLabel"
    constants = "%long = OpTypeInt 64 0\n%one = OpSpecConstant %long 1\n"
    constants += "%two = OpSpecConstantOp %long IAdd %one %one\n"
    wide = tools.assemble("OpCapability Int64\n" + HEAD + TYPES + constants + MAIN.format(body))
    for module in (wide, tools.glslang(UNUSED, "frag", options=["-g"])):
        spread = spirv_opt(module, "--canonicalize-ids")
        tools.validate(spread)
        assert spirv_opt(spread, "--compact-ids") == theirs(tools, module, "--compact-ids")
        assert spirv_opt(spirv_opt(module, "--compact-ids"), "--canonicalize-ids") == spread


def test_canonical_ids_make_variants_compress_together(tools):
    source = (EXAMPLES / "shaders/sky.frag").read_text()
    extras = [f"const float k{n}[{n + 1}] = float[]({'1.0, ' * n}2.0);" for n in range(4)]
    start = "void main() {"
    assert start in source
    modules = [
        tools.glslang(
            source.replace(start, f"{extra}{start} float x = k{n}[0];" + "x++;" * n), "frag"
        )
        for n, extra in enumerate(extras)
    ]
    plain, canonical = [
        len(lzma.compress(b"".join(spirv_opt(module, flag) for module in modules)))
        for flag in ("--compact-ids", "--canonicalize-ids")
    ]
    assert canonical < 0.9 * plain


def test_only_unused_capabilities_and_extensions_are_trimmed(tools, shown):
    declared = "Float64 Int64 GroupNonUniformVote GroupNonUniformClustered ShaderClockKHR "
    declared += "StoragePushConstant16 SampledCubeArray"
    text = "".join(f"OpCapability {name}\n" for name in declared.split())
    text += HEAD.replace("Shader\n", 'Shader\nOpExtension "SPV_KHR_shader_clock"\n') + TYPES
    text += "%bool = OpTypeBool\n%long = OpTypeInt 64 0\n%scope = OpConstant %uint 3\n"
    module = tools.assemble(text + MAIN.format("%first = OpGroupNonUniformElect %bool %scope"))
    left = re.findall(r"Op(?:Capability|Extension) (\S+)", shown(module, "--trim-capabilities"))
    assert sorted(left) == ["GroupNonUniform", "Int64", "SampledCubeArray", "Shader"]


def test_decoration_groups_are_flattened_even_before_passes(tools, shown):
    text = HEAD + "OpDecorate %group RelaxedPrecision\n%group = OpDecorationGroup\n"
    text += "OpGroupDecorate %group %a %b\nOpGroupMemberDecorate %group %pair 1\n" + TYPES
    text += "%pair = OpTypeStruct %uint %uint\n%p = OpTypePointer Private %uint\n"
    text += "%q = OpTypePointer Private %pair\n%a = OpVariable %p Private\n"
    text += "%b = OpVariable %p Private\n%c = OpVariable %q Private\n" + MAIN.format("")
    for later in ([], ["--ccp"]):
        flat = shown(tools.assemble(text), "--flatten-decorations", *later)
        assert "Group" not in flat and flat.count("RelaxedPrecision") == 3


def test_float_operations_are_relaxed(tools, shown):
    module = tools.glslang(UNUSED, "frag")
    other = tools.disassemble(theirs(tools, module, "--relax-float-ops"))
    relaxed = [
        set(re.findall(r"(%\w+) RelaxedPrecision", text))
        for text in (shown(module, "--relax-float-ops"), other)
    ]
    assert relaxed[0] == relaxed[1] != set()


def test_bindings_move(tools):
    module = tools.glslang(
        """#version 450
        layout(binding = 0) uniform sampler how;
        layout(binding = 0) uniform texture2D what;
        layout(binding = 1) uniform Tint { vec4 tint; };
        layout(binding = 5) uniform Far { vec2 uv; };
        layout(location = 0) out vec4 colour;
        void main() { colour = tint * texture(sampler2D(what, how), uv); }""",
        "frag",
    )
    moved = spirv_opt(module, "--resolve-binding-conflicts", "--switch-descriptorset=0:2")
    places = sorted(
        (b.set, b.binding, b.kind[:7]) for b in nirpy.reflect(nirpy.loads(moved)).bindings
    )
    assert places == [(2, 0, "texture"), (2, 1, "sampler"), (2, 2, "uniform"), (2, 5, "uniform")]


def test_maximal_reconvergence_comes_and_goes(tools, shown):
    module, flag = tools.assemble(HEAD + TYPES + MAIN.format("")), "--modify-maximal-reconvergence="
    assert shown(module, flag + "add", flag + "add").count("MaximallyReconvergesKHR") == 1
    assert "aximal" not in shown(module, flag + "add", flag + "remove")


LOOPS = """#version 450
#extension GL_EXT_control_flow_attributes : require
layout(binding = 0) buffer Data { uint data[64]; };
layout(push_constant) uniform Push { uint count; uint mode; };
uint find(uint wanted) {
    for (uint i = 0; i < count; i++) if (data[i & 63] == wanted) return i;
    if (wanted > 9) return 1;
    return 0;
}
void main() { %s }
"""


@pytest.fixture
def after_flag(tools):
    def run(body, flag):
        module = tools.glslang(LOOPS % body, "comp")
        tools.validate(written := spirv_opt(module, flag), "vulkan1.1")
        assert nirpy.compare(nirpy.loads(module), nirpy.loads(written), rounds=3).verdict == "same"
        return tools.disassemble(written)

    return run


def test_merge_return_leaves_one_return_in_each_function(after_flag):
    text = after_flag("if (mode == 1) return; data[0] = find(data[1]);", "--merge-return")
    assert sorted(re.findall(r"OpReturn\w*", text)) == ["OpReturn", "OpReturnValue"]


@pytest.mark.parametrize(
    ("body", "loops", "stores"),
    [
        ("[[unroll]] for (int i = 0; i < 70; i++) data[i & 63] += i + 1;", 0, 70),
        ("[[unroll]] for (int i = 0; i < 4; i++) { if (data[i] == 3) break; data[i]++; }", 0, 4),
        (
            "[[unroll]] for (int i = 0; i < 3; i++)"
            " [[unroll]] for (int j = 0; j <= i; j++) data[j]++;",
            0,
            6,
        ),
        ("[[unroll]] for (int i = 0; i < count; i++) data[i & 63]++;", 1, 1),
        ("for (int i = 0; i < 4; i++) data[i]++;", 1, 1),
    ],
)
def test_loop_unroll_takes_each_counted_loop_that_is_marked(after_flag, body, loops, stores):
    text = after_flag(body, "--loop-unroll")
    assert (text.count("OpLoopMerge"), text.count("OpStore")) == (loops, stores)


@pytest.mark.parametrize("trips", [11, 12, 13])
def test_partial_unrolling_repeats_the_body_under_one_test(after_flag, trips):
    body = f"""uint a = 1, b = 2;
    [[unroll]] for (int i = 0; i < {trips}; i++) {{ data[i] += a; uint t = a; a = b; b = t; }}"""
    text = after_flag(body, "--loop-unroll-partial=4")
    assert text.count("OpLoopMerge") == text.count("OpBranchConditional") == 1
    assert text.count("OpStore") == 4 + (trips + 1) % 4


def test_invariant_code_leaves_the_loop(after_flag):
    body = "for (uint i = 0; i < count; i++) data[i & 63] += mode * mode;"
    text = after_flag(body, "--loop-invariant-code-motion")
    assert text.rindex("OpIMul") < text.index("OpPhi")


@pytest.mark.parametrize(("chooser", "loops"), [("mode", 2), ("gl_LocalInvocationIndex", 1)])
def test_only_a_uniform_branch_is_unswitched(after_flag, chooser, loops):
    body = f"""uint i = 0;
    for (; i < count; i++) {{ if ({chooser} > 1) data[i & 63]++; else data[0] = i; barrier(); }}
    data[1] = i;"""
    assert after_flag(body, "--loop-unswitch").count("OpLoopMerge") == loops


def test_legalize_hlsl_takes_a_stripped_module_for_hlsl(tools):
    source = """Texture2D t : register(t0); SamplerState s : register(s1);
    float4 main(float2 uv : TEXCOORD) : SV_Target { return t.Sample(s, uv, int2(uv)); }"""
    module = tools.glslang(source, "frag", options=("-D", "-Od", "-e", "main"))
    with pytest.raises(nirpy.InputError, match="a texel offset is not a constant"):
        spirv_opt(spirv_opt(module, "--strip-debug", "--skip-validation"), "--legalize-hlsl")
