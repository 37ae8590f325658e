"""What a compiler author gets wrong is a UsageError that says what was meant, compiled or not."""

from types import SimpleNamespace

import pytest

import nirpy
from nirpy import IntrinsicOp, UsageError
from nirpy.interp import execute
from nirpy.ir import Builder, types
from nirpy.ir.types import F32, U32, Member
from nirpy.testing import generate_shader

PROGRAM = """
struct Pair { uint first; uint second }
decl_var ssbo Pair pair (desc_set=0, binding=0)
impl main {
    %pair = deref_var &pair
    %first = deref_struct &%pair->first
    %x = @load_deref (%first)
    @store_deref (%first, %x)
}"""


def move_to_removed(b, v):
    v.store.remove()
    b.move_before(v.store)


IN_A_PASS = {
    "no ALU operation 'iaddd': did you mean iadd": lambda b, v: b.op("iaddd", v.x, v.x),
    "no ALU operation <Intrinsic": lambda b, v: b.op(v.x, v.x),
    "must be a Value, not 1: `shader.integer": lambda b, v: b.op("iadd", v.x, 1),
    r"must be a Value, not \[": lambda b, v: b.op("iadd", [v.x, v.x]),
    r"iadd cannot take \(uint\): it takes 2": lambda b, v: b.op("iadd", v.x),
    r"construct cannot take \(\)": lambda b, v: b.op("construct"),
    "not <Variable ssbo Pair pair.*reads a variable": lambda b, v: b.op("ineg", v.variable),
    "the Function to edit, not <Shader": lambda b, v: Builder(b.shader),
    "constants and parameters stand in no body": lambda b, v: b.move_after(b.shader.zero(U32)),
    "it has been removed": move_to_removed,
    "tuple of lane numbers.*not 'xy'": lambda b, v: b.swizzle(v.x, "xy"),
    r"tuple of lane numbers.*not \('x',\)": lambda b, v: b.swizzle(v.x, ("x",)),
    "a type from nirpy.ir.types, such as U32, not 32": lambda b, v: b.bitcast(v.x, 32),
    "a Variable, not 'pair'": lambda b, v: b.deref_var("pair"),
    "the index of deref_array must be a Value": lambda b, v: b.deref_array(v.pair, 0),
    "0 for first, 1 for second": lambda b, v: b.deref_struct(v.pair, "second"),
    "it is not a struct": lambda b, v: b.deref_struct(v.first, 0),
    "gives its address": lambda b, v: b.load(v.variable),
    "first argument of store must be a Deref": lambda b, v: b.store(v.x, v.first),
    "a bit for each lane, not 'x'": lambda b, v: b.store(v.first, v.x, "x"),
    "the source of copy must be a Deref": lambda b, v: b.copy(v.first, v.x),
    "INTRINSICS": lambda b, v: b.intrinsic("elect", types.B1, []),
    "the replacement must be a Value, not None": lambda b, v: v.x.replace_with(None),
    "the new source must be a Value, not 0": lambda b, v: v.store.set_src(1, 0),
    "source 1 of store_deref must be a deref": lambda b, v: v.store.deref(1),
    "a tuple of each lane's bits": lambda b, v: b.shader.constant(U32, [1]),
    "not 1.5: .*float_to_bits": lambda b, v: b.shader.constant(F32, (1.5,)),
    "not 2.5: .*float_to_bits": lambda b, v: b.shader.integer(2.5, F32),
    "second argument of integer": lambda b, v: b.shader.integer(1, 32),
    "the option 'limt', but it declares limit": lambda b, v: v.context.options["limt"],
    "words about the change": lambda b, v: v.context.rewrite(v.x),
}


@pytest.mark.parametrize("message", IN_A_PASS)
def test_mistake_in_a_pass(message):
    def run(function, context):
        v = SimpleNamespace(context=context, variable=function.shader.variables[0])
        v.pair, v.first, v.x, v.store, _ = function.instructions()
        build = Builder(function)
        build.move_before(v.store)
        IN_A_PASS[message](build, v)

    with pytest.raises(UsageError, match=f"in pass mine: .*{message}"):
        nirpy.optimize(nirpy.loads(PROGRAM), nirpy.function_pass("mine", "", run, {"limit": 8}))


IN_A_CALL = {
    "the function to run, not None": lambda s: nirpy.shader_pass("mine", "", None),
    "point_size must be True or False": lambda s: nirpy.MslOptions(point_size="no"),
    "entry_point must be a name": lambda s: nirpy.MslOptions(entry_point=0),
    "there is no environment 1.3": lambda s: nirpy.SpirvOptions(1.3),
    "a list of IntrinsicOp": lambda s: nirpy.loads(PROGRAM, intrinsics=IntrinsicOp("op")),
    "rounds must be a whole number": lambda s: nirpy.compare(s, s, rounds="3"),
    "16, 32 or 64, not 8": lambda s: execute(s, buffers={0: bytes(8)}).buffer(0).floats(8),
    "validate must be True or False": lambda s: nirpy.optimize(s, validate="no"),
    "rewrite_limit must be a whole number": lambda s: nirpy.optimize(s, rewrite_limit="3"),
    "passes must be a list": lambda s: nirpy.optimize(s, passes=nirpy.find_pass("dce")),
    "an instance of an Observer": lambda s: nirpy.optimize(s, observers=[nirpy.Observer]),
    "must be a SpirvOptions": lambda s: nirpy.dumps(s, "spv", {"target_env": "vulkan1.3"}),
    "must be its summary": lambda s: nirpy.function_pass("mine", print, "summary"),
    "a dict of defaults": lambda s: nirpy.function_pass("mine", "", print, ["limit"]),
    "a letter of v, r, w, m or a for each source, not 2": lambda s: IntrinsicOp("op", 2),
    "for each source, not 'vfv'": lambda s: IntrinsicOp("op", "vfv"),
    "such as PURE, not 'PURE'": lambda s: IntrinsicOp("op", "v", "PURE"),
    "the flags of op must be a mask": lambda s: IntrinsicOp("op", "v", 1 << 63),
    "the reads of op must be a mask": lambda s: IntrinsicOp("op", "v", reads=1 << 63),
    "the writes of op must be a mask": lambda s: IntrinsicOp("op", "v", writes="ssbo"),
    "not both": lambda s: IntrinsicOp("op", "v", evaluate=print, model=print),
    "the element of an array must be a type": lambda s: types.array(4, F32),
    "the length of an array must be a whole number": lambda s: types.array(F32, 4.0),
    "a list of Member": lambda s: types.struct("S", {"a": F32}),
    r"must be a Member\(name, type\)": lambda s: types.struct("S", [("a", F32)]),
    "first argument of Member must be a name": lambda s: Member(F32, "a"),
    "must be a Shader, not 'a.spv'": lambda s: execute("a.spv"),
    "has no parameters: a shader's buffers go in": lambda s: execute(s, [bytes(8)]),
    "buffers must be a dict": lambda s: execute(s, buffers=[bytes(8)]),
    "must be a whole number, not 'pair'": lambda s: execute(s, buffers={"pair": bytes(8)}),
    "groups must be up to three numbers": lambda s: execute(s, groups=4),
    r"shaped \(height, width, channels\)": lambda s: execute(s, images={0: bytes(16)}),
}


@pytest.mark.parametrize("message", IN_A_CALL)
def test_mistake_in_a_call(message):
    with pytest.raises(UsageError, match=message):
        IN_A_CALL[message](nirpy.loads(PROGRAM))


def test_generate_shader_takes_its_arguments_as_the_manual_shows():
    by_name = generate_shader(1, size=10, flavour="vulkan")
    assert nirpy.dumps(generate_shader(1, 10, "vulkan")) == nirpy.dumps(by_name)
