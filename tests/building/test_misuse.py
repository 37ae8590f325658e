"""A misuse raises at the call that made it, and the builder then goes on to a valid shader."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

import nirpy
from nirpy import IntrinsicOp, LimitError, ShaderBuilder, UsageError
from nirpy.ir import types
from nirpy.ir.types import B1, F32, I32, U32, U64, UNSIZED, Member
from nirpy.limits import MAX_CONTROL_DEPTH

WORDS = types.array(U32, UNSIZED)
TWO = types.array(U32, 2)
PAIR = types.struct("Pair", [Member("first", U32), Member("rest", types.array(F32, 2))])


def enter(block):
    with block:
        pass


def within(outer, call):
    with outer:
        call()


def twice(block):
    enter(block())
    enter(block())


def leave_continue_part(b, jump):
    with b.loop():
        b.break_()
        within(b.continuing(), jump)


MISUSES = {
    "for_ is a block: write `with": lambda b, v: list(b.for_(4)),
    "the arguments of a range": lambda b, v: enter(b.for_(range(4))),
    "`constant` gives it a type": lambda b, v: b.bitcast(1.0, U32),
    "a matrix of 2 to 4 float vectors": lambda b, v: b.local("m", types.matrix(F32, 2)),
    r"cannot hold float\[-3\]": lambda b, v: b.local("a", types.array(F32, -3)),
    "`ShaderBuilder.array` takes": lambda b, v: types.array(
        F32, b.spec_constant("n", U32, 1, id=0)
    ),
    "udiv takes specialization constants of type U32": lambda b, v: b.spec_op(
        "udiv", b.spec_constant("n", I32, 4, id=0), 2
    ),
    "divides by zero": lambda b, v: b.spec_op("idiv", 4, 0),
    "write `lambda: b.op": lambda b, v: enter(b.while_(b.op("ult", v.int, 4))),
    "a bound of for_ must be one integer, not float": lambda b, v: enter(b.for_(v.float)),
    "other than zero, not 0": lambda b, v: enter(b.for_(0, 4, 0)),
    "unroll must be True, False or None, not 4": lambda b, v: enter(b.for_(8, unroll=4)),
    "continuing must stand directly": lambda b, v: within(b.for_(4), lambda: enter(b.continuing())),
    "break_ cannot leave the continue part": lambda b, v: leave_continue_part(b, b.break_),
    "return_ cannot leave the continue part": lambda b, v: leave_continue_part(b, b.return_),
    "code in a switch must be inside": lambda b, v: within(b.switch(v.int), b.barrier),
    "already has a case for 1": lambda b, v: within(b.switch(v.int), lambda: enter(b.case(1, 1))),
    "already has a default": lambda b, v: within(b.switch(v.int), lambda: twice(b.default)),
    "case must stand directly in a block of switch": lambda b, v: enter(b.case(1)),
    "selector of a switch must be a 32-bit integer": lambda b, v: enter(b.switch(v.float)),
    "t is read-only": lambda b, v: b.store(b.at(b.table("t", TWO, [1, 2]), 0), 1),
    r"uint\[2\] needs 2 parts, not 1": lambda b, v: b.table("t", TWO, [1]),
    "already holds the push constants": lambda b, v: [b.push_constants(n, U32) for n in "ab"],
    "id 0 is taken by a": lambda b, v: [b.spec_constant(n, U32, 1, id=0) for n in "ab"],
    "from spec_constant, not <Intrinsic uint": lambda b, v: b.array(F32, v.int),
    "needs a 32-bit float.*for fadd, not uint": lambda b, v: b.atomic("fadd", v.cell, 1),
    "call compare_exchange": lambda b, v: b.atomic("cmpxchg", v.cell, 1),
    "reduce needs to know how to combine": lambda b, v: b.subgroup("reduce", v.int),
    "reduce: operand 0 of fadd must be a float": lambda b, v: b.subgroup(
        "reduce", v.int, op="fadd"
    ),
    "cannot use sample without a lod": lambda b, v: b.sample(
        b.texture("t", binding=8), b.sampler("s", binding=9), 0.5
    ),
    "a coordinate of t needs intx2, not uint": lambda b, v: b.load_texel(
        b.texture("t", binding=8), v.int
    ),
    "t has no address": lambda b, v: b.load(b.texture("t", binding=8)),
    "there is no format 'rgba8'": lambda b, v: b.storage_texture("t", "rgba8", binding=8),
    "the first argument must be a name": lambda b, v: b.local(None, U32),
    "there is no operation 'iaddd'.*did you mean iadd": lambda b, v: b.op("iaddd", v.int, 1),
    "iadd takes 2 operands, not 1": lambda b, v: b.op("iadd", v.int),
    "operand 0 of fadd must be a float, not uint": lambda b, v: b.op("fadd", v.int, v.float),
    "bcsel cannot mix a float and an integer": lambda b, v: b.op("bcsel", True, v.int, v.float),
    "64": lambda b, v: b.op("iadd", v.int, b.constant(1, U64)),
    "1.5 is not a value of type uint": lambda b, v: b.op("iadd", v.int, 1.5),
    "-1 is not a value of type uint": lambda b, v: b.store(v.cell, -1),
    "a value of this builder, not str": lambda b, v: b.op("iadd", v.int, "1"),
    "needs 2 numbers, not 3": lambda b, v: b.constant([1, 2, 3], types.resized(U32, 2)),
    "not an address: `load` it first": lambda b, v: b.op("iadd", b.at(v.cell), 1),
    "expected a value, not an address": lambda b, v: b.op("iadd", v.cell, 1),
    "expected a variable": lambda b, v: b.load(v.int),
    "'xy' is not a swizzle of uint": lambda b, v: b.swizzle(v.int, "xy"),
    "the bits of uint cannot be read as uint64": lambda b, v: b.bitcast(v.int, U64),
    "the address needs uint, not float": lambda b, v: b.store(v.cell, v.float),
    "pair is read-only": lambda b, v: b.store(b.at(v.pair, "first"), 1),
    "is one of first, rest, not 'second'": lambda b, v: b.at(v.pair, "second"),
    r"index 2 is outside float\[2\]": lambda b, v: b.at(v.pair, "rest", 2),
    "an index must be one integer, not float": lambda b, v: b.at(v.data, v.float),
    "index -1 is negative": lambda b, v: b.at(v.data, b.constant(-1, I32)),
    "uint has no parts": lambda b, v: b.at(v.cell, 0),
    "a loaded value cannot hold an array without a length": lambda b, v: b.load(v.data),
    "only an array has a length": lambda b, v: b.length(v.cell),
    "there is no atomic 'add'": lambda b, v: b.atomic("add", v.cell, 1),
    "an atomic needs a 32-bit integer in a": lambda b, v: b.atomic("iadd", b.local("x", U32), 1),
    "a condition needs bool, not uint": lambda b, v: enter(b.if_(v.int)),
    "else_ must come directly after an if_": lambda b, v: enter(b.else_()),
    "break_ is outside a loop": lambda b, v: b.break_(),
    "continue_ is outside a loop": lambda b, v: b.continue_(),
    "function main returns nothing": lambda b, v: b.return_(1),
    "a value is used outside the block that made it": lambda b, v: b.store(v.cell, v.inner),
    "parameter n belongs to another function": lambda b, v: b.store(v.cell, v.helper.params[0]),
    "variable own belongs to another function": lambda b, v: b.load(v.own),
    "helper takes 1 arguments, not 0": lambda b, v: b.call(v.helper),
    "parameter n needs uint, not float": lambda b, v: b.call(v.helper, v.float),
    "that call has no result": lambda b, v: b.store(v.cell, b.call(v.helper, 1)),
    "only a finished function": lambda b, v: b.call("helper"),
    "function inner starts inside main": lambda b, v: enter(b.function("inner")),
    "function main is still open": lambda b, v: b.finish(),
    "a compute shader cannot use FragCoord": lambda b, v: b.load(b.builtin("FragCoord")),
    "a compute shader cannot use discard": lambda b, v: b.call(v.clip),
    "a compute shader cannot use ddx": lambda b, v: b.derivative("ddx", v.float),
    "ddx takes floats": lambda b, v: b.derivative("ddx", v.int),
    "there is no derivative 'ddz'": lambda b, v: b.derivative("ddz", v.float),
    "expected a nirpy.IntrinsicOp": lambda b, v: b.intrinsic("discard"),
    "twice": lambda b, v: b.intrinsic(IntrinsicOp("twice", "v"), v.int, v.int),
    "there is no built-in 'gl_Position'": lambda b, v: b.builtin("gl_Position"),
    "binding 0 of set 0 is taken by cell": lambda b, v: b.buffer("other", U32, binding=0),
    "buffer flag cannot hold a bool": lambda b, v: b.buffer("flag", B1, binding=9),
    "but for the end of a storage buffer": lambda b, v: b.uniform("all", WORDS, binding=9),
    "needs a type from nirpy.ir.types": lambda b, v: b.local("x", int),
    "at most 4 components": lambda b, v: b.local("x", types.resized(U32, 8)),
    "must be a scalar or vector of 32 bits": lambda b, v: b.input("x", PAIR, location=0),
}


@pytest.mark.parametrize("message", MISUSES)
def test_misuse_in_an_entry_point(message):
    b, v = ShaderBuilder(), SimpleNamespace()
    v.cell, v.data = b.buffer("cell", U32, binding=0), b.buffer("data", WORDS, binding=1)
    v.pair = b.uniform("pair", PAIR, binding=2)
    with b.function("helper", {"n": U32}) as v.helper:
        v.own = b.local("own", U32)
    with b.function("drop") as drop:
        b.discard()
    with b.function("clip") as v.clip:
        b.call(drop)
    with b.entry_point():
        with b.if_(True):
            v.inner = b.load(v.cell)
        v.int, v.float = b.load(v.cell), b.load(b.at(v.pair, "rest", 0))
        with pytest.raises(UsageError, match=message):
            MISUSES[message](b, v)
        b.store(v.cell, 1)
    assert nirpy.loads(nirpy.dumps(b.finish(), "spv")).entry_points


@pytest.mark.parametrize("name, args", [("if_", [True]), ("loop", []), ("function", ["f"])])
def test_forgotten_with_is_reported_at_the_next_call(name, args):
    b = ShaderBuilder()
    with b.entry_point():
        getattr(b, name)(*args)
        with pytest.raises(UsageError, match=f"{name} was called without `with`"):
            b.barrier()


def test_else_does_not_follow_other_code_or_another_else():
    b = ShaderBuilder()
    with b.entry_point():
        for between in (b.barrier, lambda: enter(b.else_())):
            enter(b.if_(True))
            between()
            with pytest.raises(UsageError, match="directly after"):
                enter(b.else_())


def test_misuse_outside_functions():
    b = ShaderBuilder()
    cell = b.buffer("cell", U32, binding=0)
    with pytest.raises(UsageError, match="must be inside a `with` block"):
        b.load(cell)
    with pytest.raises(UsageError, match="has no entry point"):
        b.finish()
    with pytest.raises(UsageError, match="no stage 'pixel'"):
        enter(b.entry_point(stage="pixel"))
    with pytest.raises(UsageError, match="up to three positive numbers"):
        enter(b.entry_point(workgroup_size=64))
    with pytest.raises(UsageError, match="cannot use a barrier"), b.entry_point(stage="vertex"):
        b.barrier()
    enter(b.entry_point())
    with pytest.raises(UsageError, match="already is an entry point main"):
        enter(b.entry_point())
    assert len(b.finish().functions) == 1
    with pytest.raises(UsageError, match="has been finished"):
        b.shared("late", U32)


def test_function_must_return_on_every_path():
    b = ShaderBuilder()
    with (
        pytest.raises(UsageError, match="can reach its end without returning"),
        b.function("f", {"test": B1}, U32) as f,
        b.if_(f.params[0]),
    ):
        b.return_(1)


def test_two_inputs_of_one_entry_point_need_two_locations():
    b = ShaderBuilder()
    with b.entry_point(stage="vertex"):
        for name in "ab":
            b.load(b.input(name, F32, location=0))
    with pytest.raises(UsageError, match="a and b have the same location"):
        b.finish()


def test_nesting_is_allowed_up_to_the_limit():
    b = ShaderBuilder()
    with b.entry_point(), ExitStack() as blocks:
        for _ in range(MAX_CONTROL_DEPTH):
            blocks.enter_context(b.if_(True))
        with pytest.raises(LimitError):
            enter(b.if_(True))
    assert nirpy.dumps(b.finish()).count(" if ") == MAX_CONTROL_DEPTH
