"""ALU instructions on terms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from nirpy.ir import modes
from nirpy.ir.instructions import Alu
from nirpy.ir.layout import layout_of
from nirpy.ir.ops import matrices
from nirpy.ir.ops.alu import GATHER, MAY_FAULT, REPACK, AluOp
from nirpy.ir.ops.known import ALU_OPS
from nirpy.ir.types import MATRIX
from nirpy.prover.access import select
from nirpy.prover.bits import ceiling
from nirpy.prover.budget import UnprovedError
from nirpy.prover.descriptions import decorations, described, operation
from nirpy.prover.memory import Algebra
from nirpy.prover.pointers import as_lanes
from nirpy.prover.run import Data, Run
from nirpy.prover.terms import Term
from nirpy.prover.values import composite, flattened, function_of, is_elastic

_SHIFTS: Final = ("ishl", "ishr", "ushr")
_NO_WRAP: Final = (modes.NO_SIGNED_WRAP, modes.NO_UNSIGNED_WRAP)

Lanes = Sequence[Term]


def evaluate(run: Run, instr: Alu, sources: list[Data]) -> Data:
    result = _evaluate(run, instr, sources)
    if instr.type.bit_size == 1:
        run.tested(result, flattened(sources))
    return result


def _evaluate(run: Run, instr: Alu, sources: list[Data]) -> Data:
    op, t, width = instr.op, run.t, instr.type.bit_size
    if op.name == "mov" and instr.swizzles is None:
        return sources[0]
    for index, src in enumerate(instr.srcs):
        source = sources[index] = as_lanes(run, sources[index], src.type)
        if swizzle := instr.swizzle(index):
            sources[index] = tuple([source[lane] for lane in swizzle])
    if op.flags & GATHER:
        return tuple([source[0] for source in sources])
    if op.flags & REPACK:
        if sources[0][0].width == width:
            return sources[0]
        whole = t.concat(*sources[0])
        return tuple([t.slice(whole, low, width) for low in range(0, whole.width, width)])
    if op.is_structural:
        return _structural(run, instr, sources)
    if not op.can_evaluate:
        return _opaque(run, instr, sources)
    _record(run, instr, sources)
    if instr.decorations and decorations(instr.decorations):
        return _opaque(run, instr, sources)
    precise = bool(instr.flags & modes.EXACT) and op.output.kind == "f"
    if op.name in _SHIFTS and instr.flags & modes.IN_BOUNDS:
        return tuple([_unmasked_shift(run, op, *pair) for pair in zip(*sources)])
    return apply(t, op, sources, width, instr.type.components, precise)


def apply(
    t: Algebra, op: AluOp, operands: list[Lanes], width: int, count: int, precise: bool = False
) -> tuple[Term, ...]:
    """The `count` lanes that a row gives."""
    if op.is_per_lane:
        meaning = op.symbolic
        if meaning is not None:
            return tuple([meaning(t, width, *lane) for lane in zip(*operands)])
        name = op.name.removesuffix("32")
        if op.output.kind == "b" and width > 1 and name in ALU_OPS:
            tests = apply(t, ALU_OPS[name], operands, 1, count)
            return tuple([t.resize(test, width, True) for test in tests])
        lanes = zip(*operands)
        return tuple([t.row(op, [(x,) for x in lane], width, 0, precise) for lane in lanes])
    name = op.name.rstrip("0123456789")
    if name in ("ball", "bany"):
        return (t.bitwise("and" if name == "ball" else "or", operands[0]),)
    if name in ("ball_iequal", "bany_inequal"):
        equal = t.and_(*map(t.eq, *operands))
        return (equal if name == "ball_iequal" else t.negated(equal),)
    if name in ("vector_extract", "vector_insert"):
        return _by_index(t, operands, width)
    return tuple([t.row(op, operands, width, lane, precise) for lane in range(count)])


def _by_index(t: Algebra, operands: list[Lanes], width: int) -> tuple[Term, ...]:
    vector, (index,) = operands[0], operands[-1]
    hits = [t.eq(index, t.const(lane, index.width)) for lane in range(len(vector))]
    if len(operands) == 3:
        changed = [t.ite(hit, operands[1][0], old) for hit, old in zip(hits, vector)]
        inside = t.ult(index, t.const(len(vector), index.width))
        return tuple([t.ite(inside, lane, t.undef(width)) for lane in changed])
    result = t.undef(width)
    for hit, lane in zip(hits, vector):
        result = t.ite(hit, lane, result)
    return (result,)


def _unmasked_shift(run: Run, op: AluOp, a: Term, count: Term) -> Term:
    """By the width or more, it gives a value about which nothing is known. A constant is
    folded as the passes fold it, so B may have such a shift only if A does."""
    t = run.t
    (result,) = apply(t, op, [(a,), (count,)], a.width, 1)
    if ceiling(count) < a.width:
        return result
    if result.op == "const":
        if count.op == "const":
            run.promise("shifts by the width or more", op, a, count)
        return result
    return t.ite(
        t.ult(count, t.const(a.width, count.width)), result, t.apply(op, a.width, a, count)
    )


def _record(run: Run, instr: Alu, sources: list[Data]) -> None:
    name = instr.op.name
    if instr.op.flags & MAY_FAULT:
        _record_faults(run, instr, sources)
    for source in sources:
        for lane in source if source[0].width == 1 else ():
            run.decide(lane)
    for flag in _NO_WRAP if run.world.has_no_wrap else ():
        for lane in zip(*sources) if instr.flags & flag else ():
            if not all([term.op == "const" for term in lane]):
                what = "promises that an operation does not wrap"
                run.promise(what, (name, flag), *lane)
                # A promises it only here: elsewhere it may get the same value in another way.
                run.promise(what, (name, flag), *lane, is_made=False)


def _record_faults(run: Run, instr: Alu, sources: list[Data]) -> None:
    t, op = run.t, instr.op
    if not op.is_per_lane:
        index = t.resize(sources[-1][0], max(sources[-1][0].width, 32))
        inside = t.ult(index, t.const(len(sources[0]), index.width))
        run.avoid(t.negated(inside), "index past the end of a vector")
    elif op.symbolic is not None:
        for divisor in sources[-1]:
            run.avoid(t.eq(divisor, t.const(0, divisor.width)), "divide by zero")
        for a, b in zip(*sources) if op.inputs[0].kind == "i" else ():
            least, minus_one = t.const(1 << a.width - 1, a.width), t.const(-1, a.width)
            # Some devices trap here and others wrap, so nothing follows from it for A.
            traps = t.and_(t.eq(b, minus_one), t.eq(a, least), t.apply("division traps", 1))
            run.avoid(traps, "divide the least integer by -1")
    else:
        for lane in zip(*sources):
            if t.row(op, [(x,) for x in lane], instr.type.bit_size).op != "const":
                run.avoid(t.apply(("faults", op), 1, *lane), f"give {op.name} too large a value")


def _opaque(run: Run, instr: Alu, sources: list[Data]) -> Data:
    name = operation(instr, instr.op.name), instr.path, instr.flags & modes.EXACT
    if instr.op.is_per_lane and instr.op.can_evaluate:
        return tuple([run.t.apply(name, instr.type.bit_size, *lane) for lane in zip(*sources)])
    kinds = tuple([described(src.type) for src in instr.srcs if not src.type.components])
    return function_of(run, (name, kinds), instr.type, flattened(sources))


def _structural(run: Run, instr: Alu, sources: list[Data]) -> Data:
    name, type = instr.op.name, instr.type
    if name == "construct":
        return composite(run, type, sources)
    if name == "copy_logical" and layout_of(type).is_whole:
        return sources[0]
    if name == "select":
        run.decide(sources[0][0])
        return select(run, sources[0][0], sources[1], sources[2])
    if name in ("extract", "insert"):
        whole = instr.srcs[0].type
        for index in instr.path:
            if not whole.is_aggregate:  # such as a cooperative matrix
                return _opaque(run, instr, sources)
            if is_elastic(whole):
                raise UnprovedError("an array whose length is not fixed is taken apart")
            whole = whole.part(index)
        if name == "insert":
            return _inserted(sources[0], sources[1], instr.path)
        part = sources[0]
        for index in instr.path:
            part = part[index]
        return part
    if name in matrices.PRODUCTS:
        return _product(run.t, instr, sources)
    return _opaque(run, instr, sources)


def _inserted(whole: Data, part: Data, path: tuple[int, ...]) -> Data:
    if not path:
        return part
    index = path[0]
    return (*whole[:index], _inserted(whole[index], part, path[1:]), *whole[index + 1 :])


def _product(t: Algebra, instr: Alu, sources: list[Data]) -> Data:
    precise = bool(instr.flags & modes.EXACT)

    def dot(one: Lanes, other: Lanes) -> Term:
        op = ALU_OPS["fmul" if len(one) == 1 else f"fdot{len(one)}"]
        return t.row(op, (one, other), one[0].width, 0, precise)

    operands = [x if src.type.kind == MATRIX else [x] for x, src in zip(sources, instr.srcs)]
    columns = tuple(map(tuple, matrices.product(instr.op.name, operands[0], operands[-1], dot)))
    return columns if instr.type.kind == MATRIX else columns[0]
