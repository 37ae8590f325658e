"""ALU operations. Their rows give the arithmetic; this adds undefined bits and aggregates."""

from __future__ import annotations

from struct import Struct
from typing import Final

from nirpy.interp import conversions, matrices, opaque
from nirpy.interp.lanes import BITS, Data, Lanes, either, from_optional, undefined
from nirpy.interp.machine import Invocation
from nirpy.interp.memory import Pointer
from nirpy.ir.instructions import Alu, Instr
from nirpy.ir.numbers import float_to_bits
from nirpy.ir.ops.alu import GATHER, REPACK, AluOp, repack
from nirpy.ir.ops.known import ALU_OPS, BCSEL, CONSTRUCT, COPY_LOGICAL, EXTRACT, INSERT, MOV, SELECT
from nirpy.ir.specialization import inserted


def _bit_movers() -> dict[AluOp, int]:
    """The operations in which each result bit only rises, or only falls, with the bits of the
    first so many sources. Filling undefined bits with zeros, then ones, shows what they reach."""
    counts = {"iand": 2, "ior": 2, "vector_insert": 2, "bitfield_insert": 2}
    counts.update(dict.fromkeys(["pack_64_2x32_split", "pack_32_2x16_split"], 2))
    single = "inot ishl ishr ushr vector_extract ubitfield_extract ibitfield_extract ball bany"
    counts.update(dict.fromkeys(single.split(), 1))
    for name in ALU_OPS:
        if name.startswith(("u2u", "i2i", "extract_")) or "_split_" in name:
            counts[name] = 1
    return {ALU_OPS[name]: count for name, count in counts.items()}


_BIT_MOVERS: Final = _bit_movers()
_VECTOR_EXTRACT: Final = ALU_OPS["vector_extract"]
_SELECTS: Final = (BCSEL, ALU_OPS["b32csel"])
# Their functions take and give plain bits, so they are called without decoding.
_UNSIGNED: Final = frozenset(
    op
    for op in ALU_OPS.values()
    if op.is_per_lane
    and op.function is not None
    and all(port.kind in "ux" for port in op.inputs)
    and op.inputs[0].bit_size == 0
    and (op.output.kind in "ux" or op.output.bit_size == 1)
)
# Each takes and gives floats of one size, and always has a result.
_FLOAT: Final = frozenset(
    ALU_OPS[name] for name in "fadd fsub fmul fdiv fneg fabs fmin fmax".split()
)
_WORDS: Final = [Struct(f"<{count}I") for count in range(17)]
_SINGLES: Final = [Struct(f"<{count}f") for count in range(17)]


def evaluate(invocation: Invocation, instr: Alu, sources: list[Data]) -> Data:
    op, swizzles = instr.op, instr.swizzles
    if op is BCSEL and invocation.machine.coverage is not None:
        for lane in swizzles[0] if swizzles and swizzles[0] else range(len(sources[0])):
            if sources[0][lane] <= BITS:
                invocation.machine.coverage.record(instr, 0 if sources[0][lane] else 1)
    if swizzles is None:
        if op is MOV or op is COPY_LOGICAL:
            return sources[0]
        if op is BCSEL and len(sources[0]) == 1 and sources[0][0] <= BITS:
            return sources[1] if sources[0][0] else sources[2]
    is_defined = True
    for index, source in enumerate(sources):
        type = instr.srcs[index].type
        if type.components:
            if isinstance(source, Pointer):
                source = invocation.lanes(source, type)
            if swizzles is not None and swizzles[index]:
                source = tuple([source[lane] for lane in swizzles[index]])
            sources[index] = source
            is_defined = is_defined and max(source) <= BITS
    if op is MOV:
        return sources[0]
    if op.flags & GATHER:
        return tuple([source[0] for source in sources])
    size = instr.type.bit_size
    if op.flags & REPACK:
        return repacked(sources[0], instr.srcs[0].type.bit_size, size)
    if op.function is None:
        return _structural(invocation, instr, sources)
    if invocation.machine.steering is not None:
        invocation.machine.steering.see(instr, sources)
    if instr.decorations and (converted := conversions.decorated(instr, op.name, sources)):
        return converted
    if op is _VECTOR_EXTRACT and is_defined and sources[1][0] >= len(sources[0]):
        # This is how compilers write get_global_offset(n), which OpenCL defines for any n.
        is_kernel = invocation.machine.entry.stage == "kernel"
        if is_kernel and invocation.machine.forgives("lanes past the end of a vector read as zero"):
            return (0,)
    if is_defined and invocation.machine.leeway is None:
        if op in _UNSIGNED:
            return _unsigned(instr, sources)
        if op in _FLOAT and size == 32:
            return _single_precision(op, sources)
    return apply(invocation, op, instr, sources, size)


def apply(
    invocation: Invocation, op: AluOp, instr: Instr, operands: list[Lanes], size: int
) -> Lanes:
    """Evaluate a row on the first sources of `instr`, giving lanes of `size` bits."""
    sizes = [src.type.bit_size for src in instr.srcs[: len(operands)]] + [size]
    if max([max(lanes) for lanes in operands]) > BITS:
        result = _partly_defined(op, operands, sizes)
    else:
        result = _by_row(op, operands, sizes)
    leeway = invocation.machine.leeway
    return result if leeway is None else leeway.adjust(op, instr.flags, operands, result, size)


def _unsigned(instr: Alu, operands: list[Lanes]) -> Lanes:
    function, size = instr.op.function, instr.type.bit_size
    assert function is not None
    operand_size, mask = instr.srcs[0].type.bit_size, (1 << size) - 1
    result = []
    for lanes in zip(*operands):
        number = function(operand_size, *lanes)
        result.append(undefined(size) if number is None else int(number) & mask)
    return tuple(result)


def _single_precision(op: AluOp, operands: list[Lanes]) -> Lanes:
    """The same as `_by_row`, but converts all lanes at once."""
    function, words, singles = op.function, _WORDS[len(operands[0])], _SINGLES[len(operands[0])]
    assert function is not None
    numbers = [singles.unpack(words.pack(*lanes)) for lanes in operands]
    results = [function(32, *lane) for lane in zip(*numbers)]
    try:
        return words.unpack(singles.pack(*results))
    except OverflowError:
        return tuple([float_to_bits(number, 32) for number in results])


def _by_row(op: AluOp, operands: list[Lanes], sizes: list[int]) -> Lanes:
    """`sizes` ends with the result's."""
    return from_optional(op.evaluate([list(x) for x in operands], sizes[:-1], sizes[-1]), sizes[-1])


def repacked(lanes: Lanes, size: int, new_size: int) -> Lanes:
    bits = repack([lane & BITS for lane in lanes], size, new_size)
    unknown = repack([lane >> 64 for lane in lanes], size, new_size)
    return tuple([lane | flags << 64 for lane, flags in zip(bits, unknown)])


def _partly_defined(op: AluOp, operands: list[Lanes], sizes: list[int]) -> Lanes:
    if op in _SELECTS:
        return tuple([either(a, b) if c > BITS else a if c else b for c, a, b in zip(*operands)])
    zeros = _by_row(op, [tuple([lane & BITS for lane in x]) for x in operands], sizes)
    if op.name == "ixor":
        return tuple([either(x, x | (a | b) & ~BITS) for x, a, b in zip(zeros, *operands)])
    moved = _BIT_MOVERS.get(op, 0)
    if moved:
        filled = [tuple([(lane | lane >> 64) & BITS for lane in x]) for x in operands]
        zeros = tuple([either(low, high) for low, high in zip(zeros, _by_row(op, filled, sizes))])
    result = []
    for index, lane in enumerate(zeros):
        needed = [x[index] if op.is_per_lane else max(x) for x in operands[moved:]]
        result.append(undefined(sizes[-1]) if max(needed, default=0) > BITS else lane)
    return tuple(result)


def _structural(invocation: Invocation, instr: Alu, sources: list[Data]) -> Data:
    op = instr.op
    is_opaque = not instr.type.is_aggregate and (op is CONSTRUCT or op is INSERT)
    if is_opaque or (op is EXTRACT and not instr.srcs[0].type.is_aggregate):
        return opaque.function(invocation, f"{op.name} {instr.path}", instr, sources)
    if op is CONSTRUCT:
        return tuple(sources)
    if op is COPY_LOGICAL:
        return sources[0]
    if op is EXTRACT:
        part = sources[0]
        for index in instr.path:
            if index >= len(part):  # past a specialized length
                return invocation.machine.filled(instr.type, False)
            part = part[index]
        return part
    if op is INSERT:
        return inserted(sources[0], sources[1], instr.path)
    if op is SELECT:
        if sources[0][0] > BITS:
            return invocation.machine.filled(instr.type, False)
        return sources[1] if sources[0][0] else sources[2]
    if op.name in matrices.OPERATIONS:
        return matrices.evaluate(instr, sources, invocation.machine.leeway)
    return opaque.function(invocation, op.name, instr, sources)
