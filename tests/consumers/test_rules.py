"""nirpy keeps the rules that spirv-val does not check."""

import re

import pytest

from tests.support import ROOT
from tests.support.outputs import both_outputs, corpus_modules, generated_modules

from .rules import Module, dynamic_accesses, newly_broken, violations

EXAMPLES = ROOT / "examples/shaders"
HEAD = """#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_samplerless_texture_functions : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_ray_query : require
layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) uniform texture2D plain;
layout(binding = 2) uniform sampler filtering;
layout(binding = 3, r32ui) uniform uimage2D counts;
layout(binding = 4) uniform sampler2D pictures[];
layout(binding = 5) uniform texture2D plains[];
layout(binding = 6) buffer Data { vec4 v; uint n; float f[]; } data[];
layout(binding = 7) buffer Small { float16_t h[4]; f16vec2 pair; uint8_t b[4]; int8_t s[2]; } small;
layout(binding = 8) uniform accelerationStructureEXT scene;
layout(binding = 9, r32ui) uniform uimage2D many[];
layout(location = 0) in vec2 uv;
layout(location = 1) flat in int k;
layout(location = 0) out vec4 c;
vec4 tap(sampler2D s) { if (uv.x > 2) return texture(s, uv.yx); return texture(s, uv); }
bool hits(float t) {
    rayQueryEXT q; rayQueryInitializeEXT(q, scene, 0, 255, vec3(0), t, vec3(1), 9);
    return rayQueryProceedEXT(q);
}
"""
BODIES = [
    "c = texture(picture, uv); if (k > 0) c += textureLod(picture, uv.yx, 1);",
    "c = texture(sampler2D(plain, filtering), uv);"
    "for (int i = 0; i < k; i++) c += textureLod(sampler2D(plain, filtering), c.xy, 0);",
    "ivec2 s = textureSize(picture, 0); c = vec4(s, s); if (k > 0) c += texelFetch(picture, s, 1);",
    "c = vec4(imageLoad(counts, ivec2(0))); if (k > 0) imageStore(counts, ivec2(k), uvec4(1));",
    "c = tap(picture) + tap(picture);",
    "ivec2 unset; c = textureGatherOffset(picture, uv, unset);",
    "for (;;) { c = textureLod(pictures[k], c.xy, 0); if (c.x > 1) break; }"
    "c += textureLod(pictures[k], c.zw, 0);",
    "c = vec4(hits(0)); if (k > 0) c.x = float(hits(1));",
    "c = texture(pictures[nonuniformEXT(k)], uv);"
    "if (k > 0) c += textureLod(pictures[nonuniformEXT(k)], uv, 1);",
    "c = texture(nonuniformEXT(sampler2D(plains[nonuniformEXT(k)], filtering)), uv);"
    "if (k > 0) c += texelFetch(plains[nonuniformEXT(k)], ivec2(k), 0);",
    "c = texture(nonuniformEXT(sampler2D(plains[k], filtering)), uv);"
    "if (k > 0) c += texelFetch(plains[nonuniformEXT(k)], ivec2(k), 0);",
    "for (int i = 0; i < 3; i++) c += texelFetch(pictures[nonuniformEXT(k + i)], ivec2(k), 0);",
    "int i = k + 1; c = vec4(i); data[nonuniformEXT(k + 1)].v.y = 2; data[nonuniformEXT(i)].f[i]++;"
    "atomicAdd(data[nonuniformEXT(i)].n, 1); c += data[nonuniformEXT(i)].v;",
    "nonuniformEXT int i = k; if (uv.x > 0) i = 2; c = data[i].v + texture(pictures[i], uv);",
    "imageAtomicAdd(many[nonuniformEXT(k)], ivec2(0), 1);"
    "if (k > 0) c = vec4(imageLoad(many[nonuniformEXT(k)], ivec2(k)));",
    "small.h[0] = float16_t(uv.x); if (k > 0) small.h[0] = float16_t(uv.y);"
    "c = vec4(float(small.h[0]));",
    "small.pair = f16vec2(uv); small.h[1] = float16_t(2.0); small.b[0] = uint8_t(3);"
    "c = vec4(float(small.pair.y), float(small.h[1]), uint(small.b[0]), 1);",
    "small.b[0] = uint8_t(uint(int(small.s[1]))); small.s[0] = int8_t(int(uint(small.b[k])));",
    "float t = 1.0; int n = 7; small.h[k] = float16_t(t); small.b[k] = uint8_t(n);",
]
# A module that breaks each rule, in the least text that shows it.
TYPES = """
OpCapability Shader
%f = OpTypeFloat 32
%h = OpTypeFloat 16
%m = OpTypeMatrix %f 2
%image = OpTypeImage %f 2D 0 0 0 1 Unknown
%pi = OpTypePointer UniformConstant %image
%pm = OpTypePointer StorageBuffer %m
%physical = OpTypePointer PhysicalStorageBuffer %m
%texture = OpVariable %pi UniformConstant
%buffer = OpVariable %pm StorageBuffer
%first = OpLabel
%t = OpLoad %image %texture
"""
VARIABLE = "OpCapability VariablePointers\n%p = OpSelect %pm %c %buffer %buffer\n"
BROKEN = {
    "a handle is chosen": "%s = OpSelect %image %c %t %t",
    "a handle is used in another block": "%second = OpLabel\n%n = OpImageQueryLevels %f %t",
    "a logical pointer is chosen": "%p = OpPhi %pm %buffer %first",
    "a variable pointer reaches a matrix": VARIABLE,
    "a variable pointer has a length": VARIABLE + "%n = OpArrayLength %f %p 0",
    "a physical pointer to a matrix leaves its struct": (
        "%p = OpConvertUToPtr %physical %n\n%v = OpLoad %m %p"
    ),
    "a storage-only type is computed with": "%v = OpLoad %h %buffer\n%w = OpFAdd %h %v %v",
}


def check(tools, module, name=""):
    before = tools.disassemble(module)
    for output in both_outputs(module):
        assert not newly_broken(before, tools.disassemble(output)), name


@pytest.mark.parametrize("rule", BROKEN)
def test_the_checker_notices(rule):
    assert not violations(Module(TYPES))
    assert rule in violations(Module(TYPES + BROKEN[rule]))


def test_the_checker_notices_a_lost_non_uniform_decoration(tools):
    text = tools.disassemble(
        tools.glslang(f"{HEAD}void main() {{ {BODIES[8]} }}", "frag", "vulkan1.2")
    )
    assert list(dynamic_accesses(Module(text)).values()) == [{True}]
    lost = text.replace(" NonUniform\n", " RelaxedPrecision\n")
    assert newly_broken(text, lost) == {"an access is no longer NonUniform"}


@pytest.mark.parametrize("body", BODIES)
def test_handles_descriptors_and_small_types(body, tools):
    module = tools.glslang(f"{HEAD}void main() {{ {body} }}", "frag", "vulkan1.2")
    assert not violations(Module(tools.disassemble(module)))
    check(tools, module)
    tools.through(module, "O", "vulkan1.2")


def test_example_shaders(tools):
    for path in EXAMPLES.glob("*.frag"):
        check(tools, tools.glslang(path.read_text(), "frag"), path.name)


def test_generated_programs(tools):
    for module in generated_modules("vulkan", 12):
        assert not violations(Module(tools.disassemble(module)))
        check(tools, module)


def test_corpus(shared, tools):
    for path, _ in corpus_modules(shared, kernels=False):
        if "spirv-cross" in path.parent.name:
            check(tools, path.read_bytes(), path.name)


@pytest.mark.parametrize(
    ("index", "reads_late"), [("subgroupBroadcastFirst(k)", False), ("k", False), ("2", True)]
)
def test_a_read_stays_in_the_loop_that_makes_its_binding_uniform(index, reads_late, tools):
    source = f"""#version 460
        #extension GL_KHR_shader_subgroup_ballot : require
        layout(binding = 0) readonly buffer Material {{ vec4 tints[4]; }} materials[8];
        layout(location = 0) flat in int k;
        layout(location = 0) out vec4 c;
        void main() {{
            vec4 tints[4];
            for (;;)
                if (subgroupBroadcastFirst(k) == k) {{ tints = materials[{index}].tints; break; }}
            c = tints[k & 3];
        }}"""
    text = tools.disassemble(tools.through(tools.glslang(source, "frag"), "O"))
    after_loop = text.partition(re.search(r"OpLoopMerge (%\w+)", text)[1] + " = OpLabel")[2]
    assert ("StorageBuffer" in after_loop) == reads_late


def test_a_barrier_that_orders_outputs_by_waiting_names_no_memory(tools):
    source = """#version 460
        #pragma use_vulkan_memory_model
        #extension GL_KHR_memory_scope_semantics : require
        layout(vertices = 2) out;
        layout(location = 0) out float v[];
        void main() {
            v[gl_InvocationID] = 1.0;
            controlBarrier(gl_ScopeWorkgroup, gl_ScopeInvocation, 0, 0);
            gl_TessLevelOuter[gl_InvocationID] = v[0];
        }"""
    text = tools.disassemble(tools.through(tools.glslang(source, "tesc"), "O"))
    assert "OpControlBarrier %uint_2 %uint_4 %uint_0" in text


@pytest.mark.parametrize(
    "statement",
    [
        "small.h[1] = small.h[0]; small.h[0] = small.h[i];",
        "small.h[i] = float16_t(uv.x + i); small.h[k] = float16_t(uv.y);",
        "rayQueryInitializeEXT(query, accelerationStructureEXT(uvec2(i)),"
        "0, 1, c.xyz, 0, c.yzw, 1);",
        "matrix[i] += c.x; coopMatStore(matrix, data[0].f, 0, 8, 0);",
    ],
)
def test_what_no_phi_may_hold_outlives_a_loop_that_returns(statement, tools):
    extensions = ["GL_KHR_cooperative_matrix", "GL_KHR_memory_scope_semantics"]
    source = HEAD.replace(
        "\n", "".join(f"\n#extension {e} : require" for e in extensions) + "\n", 1
    )
    if "matrix" in statement:
        source += "coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> matrix;"
    source += f"""
        rayQueryEXT query;
        void twice(int i) {{
            do {{ if (c.z > 1) return; i++; {statement} }} while (c.w++ < 9);
            {statement} small.h[3] = small.h[0];
        }}
        void main() {{ twice(k); c.x++; }}"""
    module = tools.glslang(source, "frag", "vulkan1.2")
    check(tools, module)
    tools.through(module, "O", "vulkan1.2")


def test_a_split_member_that_holds_addresses_says_that_they_may_alias(tools):
    source = """#version 460
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Cell { int n; };
        layout(push_constant) uniform Given { Cell first; };
        struct Pair { Cell cells[2]; int n; };
        void main() { Pair p; p.cells[first.n] = first; p.cells[gl_WorkGroupID.x].n = 1; }"""
    text = tools.disassemble(tools.through(tools.glslang(source), "O"))
    assert "OpDecorate %p_cells AliasedPointer" in text


def test_an_unused_shader_record_stays(tools):
    source = """#version 460
        #extension GL_EXT_ray_tracing : require
        layout(shaderRecordEXT) buffer Record { float scale; };
        void main() { float unused = scale; }"""
    output = tools.through(tools.glslang(source, "rgen", "vulkan1.2"), "O", "vulkan1.2")
    assert re.search("OpVariable .* ShaderRecordBuffer", tools.disassemble(output))
