"""An intrinsic of one's own that touches memory runs by its model, or not at all."""

import pickle
import struct

import pytest

import nirpy
from nirpy import IntrinsicOp, ShaderBuilder, UnsupportedError, UsageError
from nirpy.interp import UndefinedBehaviourError, execute
from nirpy.ir import Builder, modes, types
from nirpy.ir.types import U32


def swap_in(memory, array, index):
    old = array.at(index[0]).load()
    array.at(index[0]).store([7])
    return old


def calling(op):
    """data[0] = op(data, data[0])"""
    b = ShaderBuilder()
    data = b.buffer("data", types.array(U32, 3), binding=0)
    with b.entry_point():
        index = b.op("iand", b.load(b.at(data, 0)), 3)
        b.store(b.at(data, 0), b.intrinsic(op, data, index, type=U32))
    return b.finish()


def result(shader, first=2):
    return execute(shader, buffers={0: struct.pack("3I", first, 20, 30)}).buffer(0).integers()


def test_model_reads_and_writes_its_sources():
    shader = calling(IntrinsicOp("swap_in", "mv", model=swap_in))
    assert result(shader) == result(pickle.loads(pickle.dumps(shader))) == [30, 20, 7]
    with pytest.raises(UndefinedBehaviourError):
        result(shader, 3)


@pytest.mark.parametrize("stored, verdict", [(7, "same"), (8, "different")])
def test_lowering_is_compared_with_the_model(stored, verdict):
    op = IntrinsicOp("swap_in", "mv", model=swap_in)
    original, lowered = calling(op), calling(op)
    (instr,) = [i for i in lowered.instructions() if getattr(i, "op", None) is op]
    build = Builder(lowered.functions[0])
    build.move_before(instr)
    element = build.deref_array(*instr.srcs)
    old = build.load(element)
    build.store(element, lowered.integer(stored))
    instr.replace_with(old)
    assert nirpy.compare(original, lowered).verdict == verdict


def test_model_reaches_the_modes_that_its_row_names():
    def through_shared(memory, address, index):
        memory.shared("cell").at(0).store(index)
        memory.buffer(0).at(1).store(memory.shared("cell").at(0).load())
        return [-1]

    both = modes.SSBO | modes.SHARED
    op = IntrinsicOp("op", "av", reads=modes.SHARED, writes=both, model=through_shared)
    assert result(calling(op)) == [2**32 - 1, 2, 30]


@pytest.mark.parametrize(
    "srcs, row",
    [
        ("mv", {}),
        ("wv", {"evaluate": lambda a, b: b}),
        ("rv", {"evaluate": lambda a, b: b}),
        ("av", {"evaluate": lambda a, b: b, "writes": modes.SSBO}),
    ],
)
def test_without_a_model_the_run_stops(srcs, row):
    with pytest.raises(UnsupportedError, match="cannot run mine"):
        result(calling(IntrinsicOp("mine", srcs, **row)))


@pytest.mark.parametrize(
    "message, srcs, model",
    [
        ("writes buffer 0.0, but its row does not say so", "rv", swap_in),
        ("reads buffer 0.0, but", "av", lambda memory, a, b: memory.buffer(0).at(0).load()),
        ("a list of 1 lane, not None", "av", lambda memory, a, b: None),
        ("a list of 3 lanes", "wv", lambda memory, a, b: a.store([1])),
        ("float_to_bits", "av", lambda memory, a, b: [1.5]),
    ],
)
def test_mistake_in_a_model(message, srcs, model):
    with pytest.raises(UsageError, match=message):
        result(calling(IntrinsicOp("mine", srcs, model=model)))
