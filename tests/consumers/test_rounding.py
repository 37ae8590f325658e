"""In a shader, a conversion with a rounding mode may only be stored."""

import pytest

MODULE = """
OpCapability Shader
OpCapability Float16
OpCapability StorageBuffer16BitAccess
OpCapability StorageInputOutput16
OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %main "main" %x %colour
OpExecutionMode %main OriginUpperLeft
OpDecorate %x Location 0
OpDecorate %colour Location 0
OpDecorate %Block Block
OpMemberDecorate %Block 0 Offset 0
OpMemberDecorate %Block 1 Offset 2
OpDecorate %buffer DescriptorSet 0
OpDecorate %buffer Binding 0
OpDecorate %rounded FPRoundingMode RTZ
%void = OpTypeVoid
%signature = OpTypeFunction %void
%bool = OpTypeBool
%int = OpTypeInt 32 1
%float = OpTypeFloat 32
%half = OpTypeFloat 16
%half2 = OpTypeVector %half 2
%Block = OpTypeStruct %half %half
%zero = OpConstant %int 0
%one = OpConstant %int 1
%limit = OpConstant %float 1
%two = OpConstant %half 2
%in_float = OpTypePointer Input %float
%out_half2 = OpTypePointer Output %half2
%out_half = OpTypePointer Output %half
%to_block = OpTypePointer StorageBuffer %Block
%to_half = OpTypePointer StorageBuffer %half
%x = OpVariable %in_float Input
%colour = OpVariable %out_half2 Output
%buffer = OpVariable %to_block StorageBuffer
%main = OpFunction %void None %signature
%start = OpLabel
%first = OpAccessChain %to_half %buffer %zero
%second = OpAccessChain %to_half %buffer %one
%red = OpAccessChain %out_half %colour %zero
%green = OpAccessChain %out_half %colour %one
%wide = OpLoad %float %x
%rounded = OpFConvert %half %wide
{}
OpReturn
OpFunctionEnd
"""
READ_BACK = "%back = OpLoad %half %first\n%sum = OpFAdd %half %back %two\nOpStore %second %sum"
BODIES = {
    "read back": f"OpStore %first %rounded\n{READ_BACK}",
    "read after a join": f"""
        OpStore %first %two
        %small = OpFOrdLessThan %bool %wide %limit
        OpSelectionMerge %join None
        OpBranchConditional %small %arm %join
        %arm = OpLabel
        OpStore %first %rounded
        OpBranch %join
        %join = OpLabel
        {READ_BACK}""",
    "one lane of an output": "OpStore %red %rounded\nOpStore %green %two",
}


@pytest.mark.parametrize("name", BODIES)
def test_a_rounded_conversion_gains_no_other_user(name, tools):
    module = tools.assemble(MODULE.format(BODIES[name]))
    assert not tools.complaint(module, "vulkan1.1")
    assert "FPRoundingMode RTZ" in tools.disassemble(tools.through(module, "O"))
