"""The interpreter and the folder share these rows, so their values are checked by other means."""

import itertools
import math
import struct

import pytest

from nirpy.ir import ALU_OPS
from nirpy.ir.ops.alu import ASSOCIATIVE, COMMUTATIVE, AluOp

NAN, INF = math.nan, math.inf


def bits(number):
    if isinstance(number, float):
        return struct.unpack("<I", struct.pack("<f", number))[0]
    return None if number is None else number & 0xFFFFFFFF


def evaluate(name, *operands):
    op = ALU_OPS[name]
    size = op.output.bit_size if op.output.bit_size > 0 else 32
    return op.evaluate([[operand] for operand in operands], [32] * len(operands), size)[0]


@pytest.mark.parametrize(
    ("name", "operands", "expected"),
    [
        ("iabs", [-(2**31)], -(2**31)),
        ("idiv", [7, -2], -3),
        ("imod", [7, -2], -1),
        ("irem", [7, -2], 1),
        ("umod", [7, 0], None),
        ("ishl", [1, 33], 2),
        ("uadd_carry", [-1, 1], 1),
        ("usub_borrow", [0, 1], 1),
        ("iadd_sat", [2**31 - 1, 1], 2**31 - 1),
        ("usub_sat", [1, 2], 0),
        ("find_lsb", [0], -1),
        ("ufind_msb", [-1], 31),
        ("ifind_msb", [-1], -1),
        ("ifind_msb", [-5], 2),
        ("bitfield_reverse", [6], 0x60000000),
        ("ibitfield_extract", [0xF0, 4, 4], -1),
        ("ubitfield_extract", [0xF0, 4, 0], 0),
        ("bitfield_insert", [0xFFFF, 0x12, 4, 4], 0xFF2F),
        ("extract_i8", [0x8000, 1], -128),
        ("fmin", [NAN, 1.0], 1.0),
        ("fmax", [1.0, NAN], 1.0),
        ("fsat", [NAN], 0.0),
        ("fsign", [-0.0], -0.0),
        ("fceil", [-0.5], -0.0),
        ("fround_even", [-3.5], -4.0),
        ("ffract", [-0.25], 0.75),
        ("fmod", [-1.0, 3.0], 2.0),
        ("frem", [-1.0, 3.0], -1.0),
        ("fdiv", [-1.0, 0.0], -INF),
        ("fmul", [3e38, 2.0], INF),
        ("f2f16", [65520.0], 0x7C00),
        ("f2u32", [-0.5], 0),
        ("f2i32", [2147483648.0], None),
        ("i2f32", [2**24 + 1], 16777216.0),
        ("feq", [0.0, -0.0], 1),
        ("fneu", [NAN, NAN], 1),
        ("fneo", [NAN, 1.0], 0),
        ("fge", [NAN, 1.0], 0),
        ("fgeu", [NAN, 1.0], 1),
        ("flt32", [1.0, 2.0], -1),
    ],
)
def test_value_at_an_edge(name, operands, expected):
    assert evaluate(name, *map(bits, operands)) == bits(expected)


def test_conversion_rounds_once():
    """Through a double, the last bit is lost and the tie goes the other way."""
    number = 2**63 + 2**39 + 1
    assert ALU_OPS["u2f32"].evaluate([[number]], [64], 32) == [bits(float(2**63 + 2**40))]


SAMPLES = [bits(number) for number in (0, 1, -1, -0.0, 1.5, -2.25)]


def flagged(flag):
    return [name for name, op in ALU_OPS.items() if op.flags & flag and op.is_per_lane]


@pytest.mark.parametrize("name", flagged(COMMUTATIVE))
def test_commutative(name):
    rest = [bits(0.5)] * (len(ALU_OPS[name].inputs) - 2)
    for a, b in itertools.combinations(SAMPLES, 2):
        assert evaluate(name, a, b, *rest) == evaluate(name, b, a, *rest)


@pytest.mark.parametrize("name", flagged(ASSOCIATIVE))
def test_associative(name):
    for a, b, c in itertools.product(SAMPLES, repeat=3):
        assert evaluate(name, evaluate(name, a, b), c) == evaluate(name, a, evaluate(name, b, c))


def test_only_a_known_op_that_cannot_fault_may_be_speculated():
    assert all(ALU_OPS[name].can_speculate for name in ("iadd", "extract", "bitcast"))
    assert not ALU_OPS["udiv"].can_speculate
    assert not AluOp("from_a_newer_mesa").can_speculate
