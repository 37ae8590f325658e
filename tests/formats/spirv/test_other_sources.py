"""Shaders that never were SPIR-V: their requirements are inferred, or their obstacle is named."""

import re
import struct

import pytest

import nirpy
from nirpy.interp import execute
from tests.support import EXAMPLES

BLOCK = "struct Data (block) { uint[4, stride=4] a (offset=0); float[4, stride=4] b (offset=16) }"


def kernel(stride):
    return f"""
        shader: MESA_SHADER_KERNEL
        workgroup_size: 0, 0, 0
        impl main (ptr<global uvec4[2, stride={stride}], address=64> p, uvec4 value) {{
            %all = deref_cast (uvec4[2, stride={stride}] *)%p
            %one = deref_array &(*%all)[1]
            @store_deref (%one, %value)
        }}
    """


def test_a_kernel_states_no_stride_and_no_size_of_zero(tools):
    written = nirpy.dumps(nirpy.loads(kernel(16)), "spv")
    assert not tools.complaint(written, "opencl1.2")
    assert not re.search("ArrayStride|LocalSize", tools.disassemble(written))


@pytest.mark.parametrize(("op", "results"), [("irem", [-1, 1, -1, 0]), ("imod", [2, -2, -1, 0])])
def test_a_remainder_of_negative_numbers_is_defined(op, results, tools):
    shader = nirpy.loads(f"""
        shader: MESA_SHADER_COMPUTE
        struct Pair (block) {{ ivec4 a (offset=0); ivec4 b (offset=16) }}
        decl_var ssbo Pair pair (desc_set=0, binding=0)
        impl main {{
            %pair = deref_var &pair
            %p = deref_struct &%pair->a
            %q = deref_struct &%pair->b
            %a = @load_deref (%p)
            %b = @load_deref (%q)
            %r = {op} %a, %b
            @store_deref (%p, %r)
        }}""")
    written = nirpy.dumps(shader, "spv")
    tools.validate(written)
    assert not re.search("OpSRem|OpSMod", tools.disassemble(written))
    given = struct.pack("8i", -7, 7, -7, 6, 3, -3, -3, -3)
    after = execute(nirpy.loads(written), buffers={0: given}).buffer(0).integers()
    assert after[:4] == [result % 2**32 for result in results]


def test_the_arguments_of_a_dumped_kernel_become_parameters(tools):
    dump = nirpy.load(EXAMPLES / "vload2.nir")
    written = nirpy.dumps(dump, "spv")
    assert not tools.complaint(written, "opencl1.2")
    assert tools.disassemble(written).count("OpFunctionParameter") == 2
    assert nirpy.compare(dump, nirpy.loads(written)).verdict == "same"


@pytest.mark.parametrize(
    ("text", "obstacle"),
    [
        (kernel(32), "a stride of 32"),
        (kernel(16).replace("impl", "decl_var uint kept\nimpl"), "has no shader_temp memory"),
        (kernel(16).replace("impl", "decl_var shader_in uint n\nimpl"), "argument n is a variable"),
        ("decl_var ssbo uint bare\nimpl main {\n}", "bare is not a block with offsets"),
        (f"{BLOCK}\ndecl_var ssbo Data data\nimpl main {{\n}}", "data has no binding"),
        ("decl_var shader_in uint n\nimpl main {\n}", "neither a location nor a built-in"),
    ],
)
def test_an_obstacle_is_named(text, obstacle):
    with pytest.raises(nirpy.UnsupportedError, match=obstacle):
        nirpy.dumps(nirpy.loads(text), "spv")


@pytest.mark.parametrize(
    "release",
    [
        "%old = @deref_atomic (%first, %one) (atomic_op=xchg, {})",
        "@barrier (execution_scope=NONE, {})",
    ],
)
def test_a_release_that_names_no_memory_orders_all_of_it(release, tools):
    shader = nirpy.loads(f"""
        shader: MESA_SHADER_COMPUTE
        workgroup_size: 1, 1, 1
        {BLOCK}
        decl_var ssbo Data data (desc_set=0, binding=0)
        impl main {{
            32 %one = load_const (0x1)
            %data = deref_var &data
            %a = deref_struct &%data->a
            %first = deref_array &(*%a)[0]
            {release.format("memory_scope=DEVICE, mem_semantics=REL, mem_modes=none")}
        }}
    """)
    written = nirpy.dumps(shader, "spv")
    assert not tools.complaint(written, "vulkan1.3")
    ordered = re.search(r"mem_modes=([\w|]+)", nirpy.dumps(nirpy.loads(written)))[1]
    assert {"ssbo", "shared", "image"} <= set(ordered.split("|"))


def test_a_sized_copy_is_written_where_the_module_may_have_one(tools):
    module = tools.assemble("""
        OpCapability Shader
        OpCapability Addresses
        OpCapability Linkage
        OpMemoryModel Logical GLSL450
        %void = OpTypeVoid
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %four = OpConstant %uint 4
        %uint_pointer = OpTypePointer Workgroup %uint
        %float_pointer = OpTypePointer Workgroup %float
        %to = OpVariable %uint_pointer Workgroup
        %from = OpVariable %float_pointer Workgroup
        %plain = OpTypeFunction %void
        %copy = OpFunction %void None %plain
        %start = OpLabel
        OpCopyMemorySized %to %from %four
        OpReturn
        OpFunctionEnd
    """)
    assert "OpCopyMemorySized" in tools.disassemble(tools.through(module, "", "spv1.3"))
    shader = nirpy.loads(module)
    shader.preamble = [fact for fact in shader.preamble if fact.operands != ("Addresses",)]
    with pytest.raises(nirpy.UnsupportedError, match="cannot copy bytes"):
        nirpy.dumps(shader, "spv")


def test_only_a_shift_that_came_from_spirv_goes_back_without_a_mask(tools):
    source = """#version 450
    layout(binding = 0) buffer Data { uint x, y; };
    void main() { x = (x >> y) * y; }"""
    text = nirpy.dumps(nirpy.loads(tools.glslang(source)))
    assert "OpBitwiseAnd" not in tools.disassemble(tools.through(text, "O"))
    edited = tools.disassemble(tools.through(text.replace("imul", "ishl"), "O"))
    mask = re.search(r"(%\w+) = OpBitwiseAnd %uint %\w+ %uint_31", edited)[1]
    assert re.search(rf"OpShiftLeftLogical %uint %\w+ {mask}\b", edited)
    assert edited.count("OpBitwiseAnd") == 1


def test_undefined_lane_stays_undefined_through_spirv():
    shader = nirpy.loads("""
        shader: MESA_SHADER_FRAGMENT
        decl_var shader_in vec4 shade (location=0)
        decl_var shader_out vec4 colour (location=0)
        impl main {
            float %any = undefined
            %in = deref_var &shade
            %shade = @load_deref (%in)
            %grey = vec4 %shade.w, %shade.w, %shade.w, %any
            %out = deref_var &colour
            @store_deref (%out, %grey)
        }
    """)
    for _ in range(2):
        nirpy.optimize(shader)
        shader = nirpy.loads(nirpy.dumps(shader, "spv"))
        assert "undefined" in nirpy.dumps(shader)
