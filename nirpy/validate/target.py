"""Rules about the `Target`: arithmetic keeps to the bit sizes and widths that it lists.

Moves and conversions are free of them, since a type may exist for storage alone.
"""

from __future__ import annotations

from nirpy.ir.instructions import Alu
from nirpy.ir.shader import Target
from nirpy.ir.types import VECTOR


def target_fault(alu: Alu, target: Target) -> str | None:
    """Why the target cannot compute this, or None if it can."""
    index = alu.op.arithmetic_src
    if index < 0:
        return None
    type = alu.srcs[index].type
    if type.kind != VECTOR:
        return None
    size = type.bit_size
    width = type.components if alu.swizzles is None else alu.src_components(index)
    if width > target.max_components:
        return f"{alu.op.name} has {width} components, past the target's {target.max_components}"
    if size == 32 or size == 1:
        return None
    is_float = alu.op.inputs[index].kind == "f"
    if size in (target.float_sizes if is_float else target.int_sizes):
        return None
    kind = "floats" if is_float else "integers"
    return f"{alu.op.name} computes with {size}-bit {kind}, which the target lacks"


def admit(alu: Alu, target: Target) -> None:
    """Widen the target for an operation of the input, which its consumer evidently accepts."""
    if len(alu.srcs) != len(alu.op.inputs) or target_fault(alu, target) is None:
        return
    index = alu.op.arithmetic_src
    size = alu.srcs[index].type.bit_size
    target.max_components = max(target.max_components, alu.src_components(index))
    if alu.op.inputs[index].kind == "f":
        target.float_sizes = tuple(sorted({*target.float_sizes, size}))
    elif size > 1:
        target.int_sizes = tuple(sorted({*target.int_sizes, size}))
