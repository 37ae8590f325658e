"""A fault of spirv-opt (2023.1 to 2026.4): a private variable that one function uses becomes its
local, although the function runs twice."""

import subprocess

import pytest

import nirpy

MODULE = """
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main"
    OpExecutionMode %main LocalSize 1 1 1
    OpDecorate %Out BufferBlock
    OpMemberDecorate %Out 0 Offset 0
    OpDecorate %out DescriptorSet 0
    OpDecorate %out Binding 0
    %void = OpTypeVoid
    %uint = OpTypeInt 32 0
    %zero = OpConstant %uint 0
    %one = OpConstant %uint 1
    %Out = OpTypeStruct %uint
    %out_pointer = OpTypePointer Uniform %Out
    %word_pointer = OpTypePointer Uniform %uint
    %private_pointer = OpTypePointer Private %uint
    %local_pointer = OpTypePointer Function %uint
    %gives_nothing = OpTypeFunction %void
    %gives_uint = OpTypeFunction %uint
    %out = OpVariable %out_pointer Uniform
    {private}

    %main = OpFunction %void None %gives_nothing
    %start = OpLabel
    %first = OpFunctionCall %uint %next
    %second = OpFunctionCall %uint %next
    %word = OpAccessChain %word_pointer %out %zero
    OpStore %word %second
    OpReturn
    OpFunctionEnd

    %next = OpFunction %uint DontInline %gives_uint
    %body = OpLabel
    {local}
    %old = OpLoad %uint %counter
    %new = OpIAdd %uint %old %one
    OpStore %counter %new
    OpReturnValue %new
    OpFunctionEnd
"""
ORIGINAL = MODULE.format(private="%counter = OpVariable %private_pointer Private %zero", local="")
LOCALIZED = MODULE.format(private="", local="%counter = OpVariable %local_pointer Function %zero")


@pytest.fixture
def assemble(tmp_path, tools):
    def run(text, name):
        (tmp_path / name).write_bytes(tools.assemble(text, "spv1.0"))
        return tmp_path / name

    return run


def test_check_finds_the_rewrite(cli, assemble):
    done = cli("check", assemble(ORIGINAL, "a.spv"), assemble(LOCALIZED, "b.spv"), status=3)
    assert "A has 2, B has 1" in done.stdout


def test_check_judges_what_spirv_opt_makes_of_it(cli, assemble, program, tmp_path):
    original, optimized = assemble(ORIGINAL, "a.spv"), tmp_path / "b.spv"
    subprocess.run([program("spirv-opt"), "-O", original, "-o", optimized], check=True)
    # A release that has the fault mended keeps the variable.
    is_faulty = "shader_temp" not in nirpy.dumps(nirpy.load(optimized))
    done = cli("check", original, optimized, status=3 if is_faulty else 0)
    assert ("A has 2, B has 1" in done.stdout) == is_faulty


def test_nirpy_keeps_the_count(assemble):
    path = assemble(ORIGINAL, "a.spv")
    optimized = nirpy.load(path)
    nirpy.optimize(optimized)
    assert nirpy.compare(nirpy.load(path), optimized).verdict == "same"
