"""Up to a limit of SPIR-V the output is valid. Past it, the shader is reshaped or refused."""

import pytest

import nirpy
from nirpy.interp import run_cases
from nirpy.ir import Builder
from tests.support.outputs import both_outputs, written

BUFFER = "@group(0) @binding(0) var<storage, read_write> b: array<u32>;"


def kernel(body, declarations=""):
    return f"{BUFFER}{declarations}\n@compute @workgroup_size(1) fn main() {{ {body} }}"


def members(count):
    fields = ", ".join(f"m{n}: u32" for n in range(count))
    return kernel("b[0] = s.m0;", f"struct S {{ {fields} }} var<workgroup> s: S;")


def parameters(count):
    declared = ", ".join(f"p{n}: u32" for n in range(count))
    return kernel(f"f({'b[1], ' * count});", f"fn f({declared}) {{ b[0] = p0; }}")


def cases(count):
    values = ", ".join(f"{n * 3}u" for n in range(count))
    return kernel(f"switch b[0] {{ case {values} {{ b[1] = 1u; }} default {{}} }}")


def else_ifs(count):
    arms = " else ".join(f"if k == {n}u {{ x = b[{n % 4}] + {n}u; }}" for n in range(count))
    return kernel(f"let k = b[0]; var x = 7u; {arms} b[1] = x;")


def nested_ifs(count):
    """NIR text, since WGSL nests no deeper than 127. Each level has code after the next."""
    shader = nirpy.loads(kernel("b[0] = 1u;"))
    store = shader.entry_points[0].function.body.last.prev
    builder = Builder(shader.entry_points[0].function)
    builder.move_after(store)
    for _ in range(count):
        branch = builder.add_if(builder.op("ieq", builder.load(store.deref()), store.srcs[1]))
        builder.store(store.deref(), store.srcs[1])
        for arm in branch.bodies:
            builder.move_to_end(arm)
            end = builder.jump(branch.exit)
        builder.move_before(end)
    builder.store(store.deref(), store.srcs[1])
    return nirpy.dumps(shader)


@pytest.mark.parametrize(("make", "limit"), [(members, 16383), (parameters, 255), (cases, 16383)])
def test_a_limit_is_reached_but_not_passed(make, limit, tools):
    assert not tools.complaint(written(make(limit), ""), "vulkan1.1")
    with pytest.raises(nirpy.NirpyError, match=f"{limit:,}|{limit}"):
        written(make(limit + 1), "")


def test_nesting_past_the_limit_is_refused():
    """spirv-val takes 20 seconds to agree on the first."""
    assert written(nested_ifs(1023), "").count((3 << 16 | 247).to_bytes(4, "little")) == 1023
    with pytest.raises(nirpy.UnsupportedError, match="1,023 levels of control flow"):
        written(nested_ifs(1024), "")


def test_a_long_chain_of_else_ifs_is_flattened(tools):
    source = else_ifs(1030)
    output = written(source)
    assert not tools.complaint(output, "vulkan1.1 --max-control-flow-nesting-depth 4")
    for k, x in [(0, 0), (517, 10 + 517), (1029, 10 + 1029), (1030, 7)]:
        values = lambda *numbers: {"type": "uint", "values": list(numbers)}  # noqa: E731
        binding = {"binding": 0, "input": values(k, 10, 20, 30), "expected": values(k, x)}
        (result,) = run_cases(nirpy.loads(output), {"bindings": [binding]})
        assert result.passed and result.is_checked, result


def test_two_access_chains_are_not_merged_past_the_limit(tools):
    arrays = "\n".join(f"%t{n + 1} = OpTypeArray %t{n} %one" for n in range(256))
    indices = "%zero " * 128
    module = tools.assemble(f"""
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %t0 = OpTypeInt 32 0
        %zero = OpConstant %t0 0
        %one = OpConstant %t0 1
        {arrays}
        %to_all = OpTypePointer Workgroup %t256
        %to_half = OpTypePointer Workgroup %t128
        %to_word = OpTypePointer Workgroup %t0
        %all = OpVariable %to_all Workgroup
        %main = OpFunction %void None %signature
        %start = OpLabel
        %half = OpAccessChain %to_half %all {indices}
        %word = OpAccessChain %to_word %half {indices}
        OpStore %word %one
        OpReturn
        OpFunctionEnd""")
    assert tools.disassemble(tools.through(module)).count("OpAccessChain") > 1


def test_an_update_of_a_huge_array_stays_writable(tools):
    body = "var t = array<u32, 70000>(); t[3] = b[0]; p = t; b[1] = p[b[2]];"
    for output in both_outputs(kernel(body, "var<private> p: array<u32, 70000>;")):
        assert len(output) < 2000
        assert not tools.complaint(output, "vulkan1.1")
