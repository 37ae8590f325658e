"""Malformed and outsized modules get one error that says where; unusual ones get through."""

import random
import re
import runpy
import struct
from pathlib import Path

import pytest

import nirpy
from nirpy.interp import execute
from nirpy.limits import MAX_CONTROL_DEPTH
from tests.support import ROOT

FUZZER = runpy.run_path(str(ROOT / "tools/fuzz_spirv.py"))
MODULES = Path(__file__).with_name("modules")
PLACE = r"word \d+, Op\w+"


def shader(declarations="", body="", functions=""):
    return f"""
        OpCapability Shader
        OpCapability Int64
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 0
        %void = OpTypeVoid
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %ulong = OpTypeInt 64 0
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %block = OpTypeStruct %uint
        %block_pointer = OpTypePointer StorageBuffer %block
        %pointer = OpTypePointer StorageBuffer %uint
        %buffer = OpVariable %block_pointer StorageBuffer
        %plain = OpTypeFunction %void
        {declarations}
        %main = OpFunction %void None %plain
        %start = OpLabel
        %cell = OpAccessChain %pointer %buffer %zero
        %given = OpLoad %uint %cell
        {body}
        OpReturn
        OpFunctionEnd
        {functions}
    """


def function(name, body):
    head = f"%{name} = OpFunction %void None %plain\n%{name}_start = OpLabel"
    return f"{head}\n{body}\nOpReturn\nOpFunctionEnd\n"


def optimized(module):
    loaded = nirpy.loads(module)
    nirpy.optimize(loaded)
    return nirpy.dumps(loaded, "spv")


def result(module, given):
    buffers = {0: struct.pack("<I", given)}
    return execute(nirpy.loads(module), buffers=buffers).buffer(0).integers()[0]


def with_word(module, index, word):
    return module[: 4 * index] + struct.pack("<I", word) + module[4 * index + 4 :]


@pytest.fixture(scope="module")
def module(tools):
    return tools.assemble(shader(body="OpStore %cell %one"))


def test_a_module_cut_anywhere(module):
    for size in range(4, len(module)):
        with pytest.raises(nirpy.InputError, match=PLACE if size >= 24 else r"word \d+"):
            nirpy.loads(module[:size])


@pytest.mark.parametrize(
    ("index", "word", "message"),
    [
        (1, 0x10700, "word 1: SPIR-V 1.7 is not one of"),
        (3, 0xFFFFFFFF, "word 3: the id bound 4294967295 is past the limit"),
        (5, 17, "word 5, OpCapability: it has 0 words"),
        (5, 0xFFFF << 16 | 17, "word 5, OpCapability: the module is cut short"),
        (5, 2 << 16 | 0xFFF0, "word 5, opcode 65520: .* no such instruction"),
    ],
)
def test_one_bad_word(module, index, word, message):
    with pytest.raises(nirpy.InputError, match=message):
        nirpy.loads(with_word(module, index, word))


def test_a_uniform_that_is_no_block_is_not_lowered(tools):
    text = shader("%other = OpTypeStruct %uint", "OpStore %cell %one")
    text = text.replace("%block Block", "%other BufferBlock").replace("StorageBuffer", "Uniform")
    notes = nirpy.optimize(nirpy.loads(tools.assemble(text)), "lower_ubo_reference").notes
    assert "a uniform or a storage buffer" in notes[0]


def test_the_largest_id_bound_costs_nothing(module):
    assert optimized(with_word(module, 3, 4_194_303)) == optimized(module)


DEEP_TYPES = "".join(f"%t{n + 1} = OpTypeStruct %t{n}\n" for n in range(300))
BAD = {
    "OpTypeArray: an array of .* is past the limit": shader(
        "%many = OpConstant %ulong 0x1000000000000\n%array = OpTypeArray %uint %many"
    ),
    "OpTypeArray: an array's length must be": shader("%array = OpTypeArray %uint %zero"),
    "OpTypeStruct: .* is not a type defined before": shader("%self = OpTypeStruct %self"),
    "OpTypeStruct: a struct contains itself": shader(
        "OpTypeForwardPointer %p Private\n%s = OpTypeStruct %s\n%p = OpTypePointer Private %s"
    ),
    "OpTypeForwardPointer: .* part of itself": shader(
        "OpTypeForwardPointer %p Private\n%p = OpTypePointer Private %p"
    ),
    "OpTypeStruct: types nest deeper": shader(f"%t0 = OpTypeStruct %uint\n{DEEP_TYPES}"),
    "OpStore: .* is not a value defined": shader(body="OpStore %cell %nowhere"),
    "OpAccessChain: .* names no member": shader(body="%x = OpAccessChain %pointer %buffer %one"),
    "OpBranch: .* is not a block": shader(body="OpBranch %one\n%next = OpLabel"),
    "OpBranch: .* not structured": shader(
        body="OpBranch %a\n%a = OpLabel\nOpBranch %a\n%b = OpLabel"
    ),
    "(?s)recursively.*OpFunctionCall": shader(
        body="%a = OpFunctionCall %void %f",
        functions=function("f", "%b = OpFunctionCall %void %g")
        + function("g", "%c = OpFunctionCall %void %f"),
    ),
    "(?s)64.*OpStore": shader("%wide = OpConstant %ulong 1", "OpStore %cell %wide"),
}


@pytest.mark.parametrize("message", BAD)
def test_an_error_says_what_and_where(tools, message):
    with pytest.raises(nirpy.NirpyError, match=message) as caught:
        optimized(tools.assemble(BAD[message]))
    assert re.search(PLACE, str(caught.value)) and caught.value.exit_status == 1


def nested(depth, kind):
    """Constructs within each other, around a store. Only a buffer that holds 0 enters them."""
    opening = {
        "if": "OpSelectionMerge %m# None\nOpBranchConditional %enters %in# %m#",
        "switch": "OpSelectionMerge %m# None\nOpSwitch %given %m# 0 %in#",
        "loop": "OpBranch %h#\n%h# = OpLabel\nOpLoopMerge %m# %c# None\n"
        "OpBranchConditional %enters %in# %m#",
    }[kind] + "\n%in# = OpLabel"
    closing = "OpBranch %m#\n%m# = OpLabel"
    if kind == "loop":
        closing = (
            "OpBranch %c#\n%c# = OpLabel\n%now# = OpLoad %uint %cell\n"
            "%again# = OpIEqual %bool %now# %zero\nOpBranchConditional %again# %h# %m#\n"
            "%m# = OpLabel"
        )
    lines = ["%enters = OpIEqual %bool %given %zero"]
    lines += [opening.replace("#", str(level)) for level in range(depth)]
    lines.append("OpStore %cell %one")
    lines += [closing.replace("#", str(level)) for level in reversed(range(depth))]
    return shader(body="\n".join(lines))


@pytest.mark.parametrize("kind", ["if", "switch", "loop"])
def test_all_the_nesting_that_spirv_allows(tools, kind):
    written = optimized(tools.assemble(nested(1023, kind)))
    assert (result(written, 0), result(written, 5)) == (1, 5)


def test_nesting_past_the_limit(tools):
    with pytest.raises(nirpy.LimitError, match=f"{PLACE}: control flow nests past"):
        nirpy.loads(tools.assemble(nested(MAX_CONTROL_DEPTH + 1, "if")))


def test_an_array_of_four_billion_elements(tools):
    declarations = """
        %many = OpConstant %uint 4000000000
        %array = OpTypeArray %uint %many
        %array_pointer = OpTypePointer Private %array
        %element_pointer = OpTypePointer Private %uint
        %zeros = OpConstantNull %array
        %table = OpVariable %array_pointer Private %zeros
        %copy = OpVariable %array_pointer Private
    """
    body = """
        %whole = OpLoad %array %table
        %changed = OpCompositeInsert %array %given %whole 3999999999
        OpStore %copy %changed
        OpCopyMemory %table %copy
        %element = OpAccessChain %element_pointer %table %given
        %found = OpLoad %uint %element
        OpStore %cell %found
    """
    module = tools.assemble(shader(declarations, body))
    assert len(tools.through(module, "O")) <= len(module)


def test_structs_and_constants_that_double_at_each_level(tools):
    declarations = "%t0 = OpTypeStruct %uint\n%k0 = OpConstantComposite %t0 %one\n"
    for n in range(60):
        declarations += f"%t{n + 1} = OpTypeStruct %t{n} %t{n}\n"
        declarations += f"%k{n + 1} = OpConstantComposite %t{n + 1} %k{n} %k{n}\n"
    declarations += "%p = OpTypePointer Private %t60\n%tree = OpVariable %p Private %k60"
    body = f"%all = OpLoad %t60 %tree\n%leaf = OpCompositeExtract %uint %all {'1 ' * 60} 0\n"
    module = tools.assemble(shader(declarations, body + "OpStore %cell %leaf"))
    assert len(optimized(module)) <= len(module)


def test_calls_that_double_at_each_level(tools):
    touch = "%last = OpAccessChain %pointer %buffer %zero\n"
    functions = function("f0", touch + "%old = OpAtomicIIncrement %uint %last %one %zero")
    for n in range(60):
        calls = f"%a{n} = OpFunctionCall %void %f{n}\n%b{n} = OpFunctionCall %void %f{n}"
        functions += function(f"f{n + 1}", calls)
    module = tools.assemble(shader("", "%top = OpFunctionCall %void %f60", functions))
    assert len(optimized(module)) < 1 << 20


@pytest.mark.parametrize(
    "step",
    [
        "OpIAdd %uint %v# %given",
        "OpBitcast %uint %v#",
        "OpCopyObject %uint %v#",
        "OpSpecConstantOp %uint IAdd %v# %one",
    ],
)
def test_a_long_chain_of_values(tools, step):
    count, is_global = 3000, "Spec" in step
    chain = "\n".join(f"%v{n + 1} = {step.replace('#', str(n))}" for n in range(count))
    store = f"\nOpStore %cell %v{count}"
    if is_global:
        module = tools.assemble(shader("%v0 = OpSpecConstant %uint 2\n" + chain, store))
    else:
        module = tools.assemble(shader(body="%v0 = OpCopyObject %uint %given\n" + chain + store))
    assert result(tools.through(module), 2) == result(optimized(module), 2) == result(module, 2)


def test_mutants_give_a_module_or_an_error(tools):
    seeds = [tools.assemble(path.read_text()) for path in sorted(MODULES.glob("*.spvasm"))]
    seeds.append(tools.glslang((MODULES / "subgroups.comp").read_text().partition("\n")[2]))
    seeds.append(tools.clang((MODULES / "copies.cl").read_text()))
    dice = random.Random(0)
    mutants = (FUZZER["mutate"](dice.choice(seeds), 1 << 16, seed) for seed in range(600))
    assert 25 < sum(map(FUZZER["check"], mutants)) < 500
