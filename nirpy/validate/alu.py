"""Rules about ALU operations: swizzles, and the width and bit size of each operand."""

from __future__ import annotations

from nirpy.errors import ValidationError
from nirpy.ir.instructions import Alu, Instr, Swizzle
from nirpy.ir.ops.alu import SHARED_SIZE, Port
from nirpy.ir.shader import Target
from nirpy.ir.types import MATRIX, VOID, Type, compatible, same_structure
from nirpy.validate.target import target_fault
from nirpy.validate.wording import lanes_text, shape_text


def check_alu(alu: Alu, target: Target) -> None:
    if alu.swizzles is not None:
        _check_swizzles(alu, alu.swizzles)
    op, srcs = alu.op, alu.srcs
    if op.is_structural:
        _check_structural(alu)
        return
    if len(srcs) != len(op.inputs):
        raise ValidationError(f"{op.name} takes {len(op.inputs)} sources, not {len(srcs)}", alu)
    if not _has_one_shape(alu):
        check_signature(alu, op.name, op.inputs, op.output)
    if op.arithmetic_src >= 0 and (fault := target_fault(alu, target)) is not None:
        raise ValidationError(fault, alu)


def _has_one_shape(alu: Alu) -> bool:
    """A quick way to accept the commonest signatures, such as that of `iadd`."""
    width, size = alu.type.components, alu.type.bit_size
    if width == 0 or not 0 < alu.op.least_common_size <= size:
        return False
    for index, src in enumerate(alu.srcs):
        components = src.type.components if alu.swizzles is None else alu.src_components(index)
        if components != width or src.type.bit_size != size:
            return False
    return True


def check_signature(instr: Instr, name: str, inputs: list[Port], output: Port) -> None:
    """For ALU operations and intrinsics alike. The number of sources must be right already."""
    srcs, width, size = instr.srcs, instr.type.components, instr.type.bit_size
    if instr.type.kind != VOID or isinstance(instr, Alu):
        _check_port(instr, name, output, -1, width, size, width, size)
    if output.width > 0:
        width = 0
    if output.bit_size != SHARED_SIZE:
        size = 0
    for index in range(len(srcs)):
        port, type = inputs[index], srcs[index].type
        components = instr.src_components(index) if isinstance(instr, Alu) else type.components
        bit_size = type.bit_size
        if width == 0 and port.shares_width:
            width = components
        if size == 0 and port.bit_size == SHARED_SIZE:
            size = bit_size
        _check_port(instr, name, port, index, components, bit_size, width, size)


def _check_port(
    instr: Instr,
    name: str,
    port: Port,
    index: int,
    components: int,
    bit_size: int,
    width: int,
    size: int,
) -> None:
    if not port.shares_width:
        width = port.width if port.width > 0 else components
    if port.bit_size != SHARED_SIZE:
        size = port.bit_size if port.bit_size > 0 else bit_size
    if components == width > 0 and bit_size == size and bit_size >= port.min_bit_size:
        return
    who = f"{'the result' if index < 0 else f'source {index}'} of {name}"
    if components == 0:
        raise ValidationError(f"{who} must be a scalar or a vector", instr)
    if bit_size < port.min_bit_size:
        raise ValidationError(f"{who} is a float, which cannot have {bit_size} bits", instr)
    has, needs = lanes_text(components, bit_size), lanes_text(width, size)
    raise ValidationError(f"{who} has {has}, but must have {needs}", instr)


def _check_swizzles(alu: Alu, swizzles: list[Swizzle]) -> None:
    if len(swizzles) != len(alu.srcs):
        raise ValidationError("each source needs one swizzle", alu)
    for index, swizzle in enumerate(swizzles):
        for lane in swizzle:
            type = alu.srcs[index].type
            if not 0 <= lane < type.components:
                rule = f"a swizzle reads component {lane} of source {index}, which has "
                raise ValidationError(rule + shape_text(type), alu)


def _check_structural(alu: Alu) -> None:
    name, type = alu.op.name, alu.type
    if name == "construct":
        valid = type.is_aggregate and len(alu.srcs) == type.part_count
        for index in range(len(alu.srcs) if valid else 0):
            valid = valid and _src_fits(alu, index, type.part(index))
    elif name == "extract":
        valid = len(alu.srcs) == 1 and compatible(type, _part_at_path(alu))
    elif name == "insert":
        valid = len(alu.srcs) == 2 and _src_fits(alu, 0, type)
        valid = valid and _src_fits(alu, 1, _part_at_path(alu))
    elif name == "copy_logical":
        valid = len(alu.srcs) == 1 and same_structure(alu.srcs[0].type, type)
    elif name == "select":
        valid = len(alu.srcs) == 3 and _is_lanes(alu, 0, 1, 1)
        valid = valid and _src_fits(alu, 1, type) and _src_fits(alu, 2, type)
    elif name == "bitcast":
        valid = len(alu.srcs) == 1 and type.bit_size > 1 and alu.srcs[0].type.bit_size > 1
        bits = type.components * type.bit_size
        valid = valid and alu.src_components(0) * alu.srcs[0].type.bit_size == bits
    else:
        valid = _fits_matrix_op(alu)
    if not valid:
        given = ", ".join([repr(src.type) for src in alu.srcs])
        raise ValidationError(f"{name} cannot make {type!r} from ({given})", alu)


def _is_lanes(alu: Alu, index: int, components: int, bit_size: int) -> bool:
    return alu.src_components(index) == components and alu.srcs[index].type.bit_size == bit_size


def _src_fits(alu: Alu, index: int, type: Type) -> bool:
    if type.components:
        return _is_lanes(alu, index, type.components, type.bit_size)
    return compatible(alu.srcs[index].type, type)


def _part_at_path(alu: Alu) -> Type:
    type = alu.srcs[0].type
    for index in alu.path:
        if not type.is_aggregate or not 0 <= index < type.part_count:
            raise ValidationError(f"{type!r} has no part {index}", alu)
        type = type.part(index)
    if not alu.path:
        raise ValidationError(f"{alu.op.name} needs a path of indices, such as [0]", alu)
    return type


def _fits_matrix_op(alu: Alu) -> bool:
    """Compare (rows, columns), a vector being one column. An unknown op fits anything."""
    name = alu.op.name
    result = _dimensions(alu.type, alu.type.components)
    given = [_dimensions(src.type, alu.src_components(i)) for i, src in enumerate(alu.srcs)]
    if name in ("transpose", "fmat_inverse", "fdeterminant"):
        if len(given) != 1 or given[0][1] < 2:
            return False
        rows, columns = given[0]
        if name == "transpose":
            return result == (columns, rows)
        return rows == columns and result == ((1, 1) if name == "fdeterminant" else given[0])
    if name in ("fmat_mul", "fmat_scale", "fouter_product"):
        if len(given) != 2:
            return False
        left, right = given
        if name == "fmat_scale":
            return left[1] > 1 and result == left and right == (1, 1)
        if name == "fouter_product":
            return left[1] == 1 and right[1] == 1 and result == (left[0], right[0])
        if left[1] == 1:
            return right[1] > 1 and left[0] == right[0] and result == (right[1], 1)
        return left[1] == right[0] and result == (left[0], right[1])
    return True


def _dimensions(type: Type, components: int) -> tuple[int, int]:
    return (type.element.components, type.length) if type.kind == MATRIX else (components, 1)
