"""Write docs/alu.md from the tables of ALU operations.

python tools/generate_alu_reference.py
"""

from pathlib import Path

from nirpy.ir import ALU_OPS
from nirpy.ir.ops.alu import INEXACT

PAGE = Path(__file__).parents[1] / "docs" / "alu.md"

TEMPLATE = """\
<!-- Made by tools/generate_alu_reference.py. Edit that or the tables, and run it again. -->

# ALU operations

An ALU operation computes a value from its operands alone. The names here are those of
[the text](ir.md), of `instr.op.name` and of a builder's `op`, and are NIR's wherever NIR has the
operation. Each is defined by its row in `nirpy/ir/ops/alu_table.py`, `math_table.py` or
`library_table.py`.

The table groups them by shape. For example, `Nx, 1u* -> 1x` takes a vector of any length and one
unsigned number of any size, and gives one lane. Each operand and result is `[lanes]kind[bits]`:

- The kind is `f` for float, `i` for signed, `u` for unsigned, `b` for bool or `x` for any bits. It
  only says how the bits are read, so `iadd` serves signed and unsigned numbers alike.
- Where no lanes are given, the operation works lane by lane. `N` is any number of lanes, the same
  wherever it stands, and `M` is any number of its own.
- Where no bits are given, a bool has one bit, and all others share one size. `*` is any size.

A shift count has as many lanes as the value, and any bit size. It is unsigned and taken modulo the
value's bit size, so a 32-bit `ishl` by 33 shifts by 1. `ishr` keeps the sign, and `ushr` fills with
zeros. A shift marked `#[in_bounds]`, as those read from SPIR-V are, has an undefined result if the
count is not below the bit size, and so needs no mask in SPIR-V.

`idiv` rounds toward zero. `irem` has the sign of the dividend, and `imod` that of the divisor.
Integer division by zero is undefined. For `>` and `<=`, swap the operands of `<` and `>=`.
`fequ`, `fneu`, `fltu` and `fgeu` are true if an operand is NaN. A † marks a result whose last bits
may differ between devices.

| Shape | Operations |
|---|---|
{rows}

These have no such shape, and take their types from their operands: {structural}.
"""


def shape(op):
    operands, result = op.signature.split("->")
    ports = operands.split(",")
    if len(ports) > 4 and len(set(ports)) == 1:
        return f"`{ports[0]}` {len(ports)} times `-> {result}`"
    return f"`{', '.join(ports)} -> {result}`"


def page():
    names, structural = {}, []
    for op in ALU_OPS.values():
        group = structural if op.is_structural else names.setdefault(shape(op), [])
        group.append(f"`{op.name}`" + "†" * bool(op.flags & INEXACT))
    rows = [f"| {shown} | {' '.join(group)} |" for shown, group in names.items()]
    return TEMPLATE.format(rows="\n".join(rows), structural=", ".join(structural))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
