"""What glslang and DXC write before legalization. DXC's shapes are assembled here by hand."""

import re

import pytest

import nirpy
from nirpy.errors import InputError

TEXTURES = """
Texture2D a : register(t0); Texture2D b : register(t1); Texture2D many[3] : register(t4);
SamplerState s : register(s2);
cbuffer Settings : register(b3) { int chosen; };
struct Material { Texture2D map; SamplerState filter; float weights[4]; };
"""
MAIN = "float4 main(float2 uv : TEXCOORD, float4 tint : COLOR) : SV_Target"


def from_hlsl(tools, helpers, body, options=()):
    source = f"{TEXTURES}{helpers}\n{MAIN} {{\nfloat4 sum = 0;\n{body}\nreturn sum; }}"
    return tools.glslang(source, "frag", options=("-D", "-Od", "-e", "main", *options))


def loaded_textures(tools, module):
    return re.findall(r"OpLoad %\w+ %(a|b)\n", tools.disassemble(module))


CHOICES = {
    "struct": ("", "Material m; m.map = b; m.filter = s; sum = m.map.Sample(m.filter, uv);", "b"),
    "struct with an indexed member": (
        "",
        "Material m; m.map = a; m.weights[chosen] = 2; sum = m.map.Sample(s, m.weights[1]);",
        "a",
    ),
    "static": ("static Texture2D kept;", "kept = b; sum = kept.Sample(s, uv);", "b"),
    "out parameter": (
        "void pick(int n, out Texture2D t) { if (n == 0) { t = a; return; } t = b; }",
        "Texture2D t; pick(1, t); sum = t.Sample(s, uv); pick(0, t); sum -= t.Sample(s, uv);",
        "ba",
    ),
    "array": (
        "",
        "Texture2D t[2]; t[0] = b; t[1] = a;"
        "[unroll] for (int i = 0; i < 2; i++) sum += t[i].Sample(s, uv);",
        "ba",
    ),
    "swapped in a loop": (
        "",
        "Texture2D t = a, u = b; [unroll] for (int i = 0; i < 2; i++)"
        "{ sum += t.Sample(s, uv); Texture2D old = t; t = u; u = old; }",
        "ab",
    ),
    "selected": (
        "",
        "int n = 1; Texture2D t = n > 0 ? b : a; SamplerState z = chosen > 0 ? s : s;"
        "sum = t.Sample(z, uv);",
        "b",
    ),
    "set on one path": ("", "Texture2D t; if (chosen > 0) t = b; sum = t.Sample(s, uv);", "b"),
}


@pytest.mark.parametrize("preset", ["O", "Os", "legalize"])
@pytest.mark.parametrize("name", CHOICES)
def test_each_access_names_its_texture(tools, name, preset):
    helpers, body, expected = CHOICES[name]
    written = tools.through(from_hlsl(tools, helpers, body), preset)
    assert loaded_textures(tools, written) == list(expected)


def test_a_copy_of_an_array_of_bindings_may_be_indexed(tools):
    helper = "float4 pick(Texture2D t[3], float2 uv) { return t[chosen].Sample(s, uv); }"
    written = tools.through(from_hlsl(tools, helper, "sum = pick(many, uv);"), "O")
    assert re.search(r"OpAccessChain %\w+ %many %\d+", tools.disassemble(written))


def test_arrays_of_arrays_of_bindings_become_one(tools):
    source = """#version 450
        layout(binding = 0) uniform sampler2D grid[2][5];
        layout(location = 0) out vec4 colour;
        void main() { colour = texture(grid[1][2], vec2(0)); }"""
    text = tools.disassemble(tools.glslang(source, "frag"))
    module = tools.assemble(text.replace("Source GLSL", "Source HLSL"))
    assert re.search(r"%grid %u?int_7\n", tools.disassemble(tools.through(module, "O")))


def test_inlining_goes_past_its_budget(tools):
    sample = "r += m.map.Sample(m.filter, uv + r.xy);"
    helper = f"float4 shade(Material m, float2 uv) {{ float4 r = 0; {sample * 20} return r; }}"
    body = "Material m; m.map = a; m.filter = s;" + "sum += shade(m, sum.xy);" * 8
    written = tools.through(from_hlsl(tools, helper, body), "Os")
    assert "OpFunctionCall" not in tools.disassemble(written)


@pytest.mark.parametrize(
    ("body", "samples"),
    [
        ("for (int k = -3; k < 4; k++) sum += a.Sample(s, uv, int2(k, 1));", 7),
        ("for (int k = 0; k < 70; k++) sum += a.Sample(s, sum.xy, int2(k & 7, 0));", 70),
        (
            "for (int y = 0; y < 3; y++) [unroll] for (int x = y; x < 3; x++) {"
            "if (uv.x < -x) continue; sum += a.Sample(s, uv, int2(x, y));"
            "if (sum.x > uv.x) break; if (sum.y > 2) return -sum; }",
            6,
        ),
        (
            "for (int k = 0; k < 2; k++) { int2 o[2] = { int2(1, 2), int2(3, 4) };"
            "sum += a.Sample(s, uv, o[k]); }",
            2,
        ),
    ],
)
def test_loops_are_unrolled_for_constant_offsets(tools, body, samples):
    module = from_hlsl(tools, "", "[unroll] " + body)
    written = tools.through(module, "O")
    assert tools.disassemble(written).count("ConstOffset") == samples
    assert nirpy.compare(nirpy.loads(module), nirpy.loads(written)).verdict == "same"


def test_other_loops_of_an_illegal_module_stay(tools):
    body = "Texture2D t = a; for (int k = 0; k < 90; k++) sum += t.Sample(s, sum.xy);"
    assert "OpLoopMerge" in tools.disassemble(tools.through(from_hlsl(tools, "", body), "O"))


@pytest.mark.parametrize(
    ("helpers", "value", "instruction"),
    [
        ("", "EvaluateAttributeAtSample(tint, chosen)", "InterpolateAtSample %tint"),
        ("", "EvaluateAttributeAtCentroid(tint.zy).xyxy", "InterpolateAtCentroid %tint"),
        (
            "float2 at(float2 v) { return EvaluateAttributeSnapped(v, int2(1, 2)); }",
            "at(uv).xyxy",
            "InterpolateAtOffset %uv",
        ),
    ],
)
def test_interpolation_names_the_input(tools, helpers, value, instruction):
    module = from_hlsl(tools, helpers, f"sum = {value};")
    assert instruction in tools.disassemble(tools.through(module, "O"))
    assert "Interpolate" in tools.disassemble(nirpy.dumps(nirpy.loads(module), "spv"))


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("Texture2D t = a; if (chosen > 0) t = b;\nsum = t.Sample(s, uv);", "chosen at run time"),
        ("Texture2D t[2]; t[0] = b; t[1] = a; sum = t[chosen].Sample(s, uv);", "indexed at run"),
        ("\nsum = a.Sample(s, uv, int2(chosen, 0));", "offset is not a constant"),
        ("\nsum = EvaluateAttributeAtCentroid(tint * 2);", "not an input"),
    ],
)
def test_what_stays_illegal_is_an_error_at_its_line(tools, body, why):
    line = TEXTURES.count("\n") + 4 + body.count("\n")
    with pytest.raises(InputError, match=rf"shader\.frag:{line}: .*{why}"):
        nirpy.optimize(nirpy.loads(from_hlsl(tools, "", body, ["-g"])))


# DXC keeps a buffer or its counter in a variable as a pointer, and passes that variable's address.

DXC = """
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpSource HLSL 600
OpName %first "first"
OpName %second "second"
OpDecorate %words ArrayStride 4
OpMemberDecorate %Buffer 0 Offset 0
OpDecorate %Buffer BufferBlock
OpDecorate %first DescriptorSet 0
OpDecorate %first Binding 0
OpDecorate %second DescriptorSet 0
OpDecorate %second Binding 1
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%0 = OpConstant %uint 0
%1 = OpConstant %uint 1
%2 = OpConstant %uint 2
%words = OpTypeRuntimeArray %uint
%Buffer = OpTypeStruct %words
%buffer = OpTypePointer Uniform %Buffer
%alias = OpTypePointer Function %buffer
%static = OpTypePointer Private %buffer
%Pair = OpTypeStruct %uint %buffer
%Nest = OpTypeStruct %Pair
%nest = OpTypePointer Function %Nest
%word = OpTypePointer Uniform %uint
%local = OpTypePointer Function %uint
%shared = OpTypePointer Workgroup %uint
%action = OpTypeFunction %void
%taker = OpTypeFunction %void %alias
%changer = OpTypeFunction %void %local
%giver = OpTypeFunction %buffer %uint
%first = OpVariable %buffer Uniform
%second = OpVariable %buffer Uniform
%kept = OpVariable %static Private
%tile = OpVariable %shared Workgroup

%count = OpFunction %void DontInline %action ; %c0 = OpLabel
%c1 = OpLoad %buffer %kept ; %c2 = OpAccessChain %word %c1 %0 %0
%c3 = OpAtomicIAdd %uint %c2 %1 %0 %1 ; OpReturn ; OpFunctionEnd

%mark = OpFunction %void DontInline %taker ; %m0 = OpFunctionParameter %alias ; %m1 = OpLabel
%m2 = OpLoad %buffer %m0 ; %m3 = OpAccessChain %word %m2 %0 %0
%m4 = OpAtomicIAdd %uint %m3 %1 %0 %1 ; OpReturn ; OpFunctionEnd

%bump = OpFunction %void DontInline %changer ; %b0 = OpFunctionParameter %local ; %b1 = OpLabel
%b2 = OpLoad %uint %b0 ; %b3 = OpIAdd %uint %b2 %1 ; OpStore %b0 %b3 ; OpReturn ; OpFunctionEnd

%relay = OpFunction %void None %changer ; %r0 = OpFunctionParameter %local ; %r1 = OpLabel
%r2 = OpFunctionCall %void %bump %r0 ; OpReturn ; OpFunctionEnd

%pick = OpFunction %buffer None %giver ; %p0 = OpFunctionParameter %uint ; %p1 = OpLabel
%p2 = OpIEqual %bool %p0 %0 ; OpSelectionMerge %p5 None ; OpBranchConditional %p2 %p3 %p4
%p3 = OpLabel ; OpReturnValue %first ; %p4 = OpLabel ; OpReturnValue %second
%p5 = OpLabel ; OpUnreachable ; OpFunctionEnd

%main = OpFunction %void None %action ; %start = OpLabel
%it = OpVariable %alias Function ; %outer = OpVariable %nest Function
%n = OpVariable %local Function
%input = OpAccessChain %word %first %0 %1 ; %unknown = OpLoad %uint %input
BODY
OpReturn ; OpFunctionEnd
"""
MARK = "; %done = OpFunctionCall %void %mark %it ;"
BRANCH = """%test = OpIEqual %bool WHICH %0 ; OpSelectionMerge %end None
    OpBranchConditional %test %then %else ; %then = OpLabel ; OpStore %it %first ; OpBranch %end
    %else = OpLabel ; OpStore %it %second ; OpBranch %end ; %end = OpLabel"""
SWITCH = BRANCH.replace("OpBranchConditional %test %then %else", "OpSwitch WHICH %else 0 %then")
LOOP = f"""OpStore %n %0 ; OpBranch %head ; %head = OpLabel ; %i = OpLoad %uint %n
    %more = OpULessThan %bool %i BOUND ; OpLoopMerge %after %next Unroll
    OpBranchConditional %more %body %after ; %body = OpLabel
    {BRANCH.replace("WHICH", "%i")} {MARK}
    OpBranch %next ; %next = OpLabel ; %j = OpIAdd %uint %i %1 ; OpStore %n %j ; OpBranch %head
    %after = OpLabel"""
RETURNED = "%got = OpFunctionCall %buffer %pick WHICH ; OpStore %it %got" + MARK
ALIASES = {
    "parameter": ("OpStore %it %second" + MARK, ["second"]),
    "two calls": (
        f"OpStore %it %second {MARK} OpStore %it %first ; %x = OpFunctionCall %void %mark %it",
        ["second", "first"],
    ),
    "static or counter": (
        "OpStore %kept %second ; %x = OpFunctionCall %void %count ;"
        "OpStore %kept %first ; %y = OpFunctionCall %void %count",
        ["second", "first"],
    ),
    "nested struct": (
        "%member = OpAccessChain %alias %outer %0 %1 ; OpStore %member %second ;"
        "%all = OpLoad %Nest %outer ; %got = OpCompositeExtract %buffer %all 0 1 ;"
        "OpStore %it %got" + MARK,
        ["second"],
    ),
    "copied": ("OpStore %kept %second ; OpCopyMemory %it %kept" + MARK, ["second"]),
    "returned": (RETURNED.replace("WHICH", "%1"), ["second"]),
    "constant if": (BRANCH.replace("WHICH", "%1") + MARK, ["second"]),
    "constant switch": (SWITCH.replace("WHICH", "%0") + MARK, ["first"]),
    "used in each branch": (
        BRANCH.replace("WHICH", "%unknown")
        .replace("%first ;", "%first" + MARK)
        .replace("%second ;", "%second" + MARK.replace("done", "too")),
        ["first", "second"],
    ),
    "loop": (LOOP.replace("BOUND", "%2"), ["first", "second"]),
}


def like_dxc(tools, body):
    return tools.assemble(DXC.replace("BODY", body).replace(";", "\n"))


@pytest.mark.parametrize("name", ALIASES)
def test_aliases_become_their_buffers(tools, name):
    body, expected = ALIASES[name]
    text = tools.disassemble(tools.through(like_dxc(tools, body), "O"))
    bases = dict(re.findall(r"(%\w+) = OpAccessChain %\w+ %(\w+)", text))
    assert [bases[id] for id in re.findall(r"OpAtomicIAdd %uint (%\w+)", text)] == expected


@pytest.mark.parametrize("body", [BRANCH + MARK, SWITCH + MARK, RETURNED, LOOP])
def test_a_buffer_that_the_input_chooses_is_refused(tools, body):
    module = like_dxc(tools, re.sub("WHICH|BOUND", "%unknown", body))
    with pytest.raises(InputError, match=r"in function .* chosen at run time"):
        nirpy.optimize(nirpy.loads(module))


@pytest.mark.parametrize("pipeline", ["O", "inline_functions(force)"])
def test_one_parameter_takes_pointers_of_any_storage_class(tools, pipeline):
    calls = [f"%x{n} = OpFunctionCall %void %relay %{n}" for n in ("tile", "n", "input")]
    total = """%t = OpLoad %uint %tile ; %l = OpLoad %uint %n ; %sum = OpIAdd %uint %t %l
        %out = OpAccessChain %word %second %0 %0 ; OpStore %out %sum"""
    shader = nirpy.loads(
        like_dxc(tools, ";".join(["OpStore %tile %2;OpStore %n %0", *calls, total]))
    )
    nirpy.optimize(shader, pipeline + ",O")
    tools.validate(nirpy.dumps(shader, "spv"))
    direct = """%more = OpIAdd %uint %unknown %1 ; OpStore %input %more ; %4 = OpIAdd %uint %2 %2
        %out = OpAccessChain %word %second %0 %0 ; OpStore %out %4"""
    expected = nirpy.loads(tools.through(like_dxc(tools, direct), "O"))
    assert nirpy.compare(expected, shader).verdict == "same"


def test_a_legal_module_is_left_alone(tools):
    source = """#version 450
        layout(binding = 0) uniform sampler2D picture;
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 colour;
        vec4 near(sampler2D from, int k) { return textureGatherOffset(from, uv, ivec2(k)); }
        void main() { for (int k = 0; k < 2; k++) colour += near(picture, k); }"""
    assert not nirpy.optimize(nirpy.loads(tools.glslang(source, "frag")), "legalize_hlsl").changed


@pytest.mark.parametrize("options", [(), ("-g0",)])
def test_glsl_may_have_a_variable_offset(tools, options):
    source = """#version 450
        #extension GL_EXT_texture_offset_non_const : require
        layout(binding = 0) uniform sampler2D picture;
        layout(location = 0) out vec4 colour;
        void main() { colour = textureOffset(picture, vec2(0), ivec2(gl_FragCoord)); }"""
    module = tools.glslang(source, "frag", options=options)
    tools.through(module, "O", "vulkan1.1 --allow-offset-texture-operand")
