"""Values that say what a type, a constant or an instruction is, alike in any two modules."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from nirpy.ir import types
from nirpy.ir.instructions import Instr, Intrinsic
from nirpy.ir.modes import COHERENT, VOLATILE
from nirpy.ir.shader import Function
from nirpy.ir.types import Type
from nirpy.ir.values import Const, Declaration, Decoration, Undef, Variable
from nirpy.prover.budget import UnprovedError

# They say nothing of what is computed.
_REMARKS: Final = frozenset(
    """
    RelaxedPrecision UserSemantic UserTypeGOOGLE CounterBuffer Alignment MaxByteOffset Aliased
    Restrict AliasedPointer RestrictPointer
    """.split()
)
_HINT_INDICES: Final = ("src_kinds", "align_mul", "align_offset", "range", "range_base")


def described(thing: object) -> object:
    if isinstance(thing, Type):
        return _type(thing)
    if isinstance(thing, Const):
        parts = tuple(map(described, thing.parts))
        return "constant", thing.type.bit_size, thing.lanes, parts
    if isinstance(thing, Undef):
        return "undefined"
    if isinstance(thing, Declaration):
        operands = tuple(map(described, thing.operands))
        return thing.op, _type(thing.type), operands, decorations(thing.decorations)
    if isinstance(thing, Variable):
        return thing.name, thing.mode, thing.descriptor_set, thing.binding, thing.location
    if isinstance(thing, Function):
        raise UnprovedError(f"the function {thing.name} is an operand of another operation")
    return tuple(map(described, thing)) if isinstance(thing, tuple) else thing


def decorations(given: Iterable[Decoration]) -> frozenset[object]:
    return frozenset([(d.name, described(d.operands)) for d in given if d.name not in _REMARKS])


def _type(type: Type) -> object:
    """Signedness and layout are left out: the first is a hint, the second shows in offsets."""
    if type.kind == types.VECTOR:
        return type.base == types.FLOAT, type.bit_size, type.components
    if type.kind == types.POINTER:
        return "pointer", type.space.modes, type.space.storage
    if type.kind == types.STRUCT:
        return tuple([(_type(m.type), decorations(m.decorations)) for m in type.members])
    if type.is_aggregate:
        return type.kind, described(type.length_spec or type.length), _type(type.element)
    if (shape := type.shape) is not None:
        fields = shape.dim, shape.arrayed, shape.multisampled, shape.format
        return type.kind, fields, type.element.base, type.element.bit_size
    return type.kind, type.name, described(type.operands)


def operation(instr: Instr, name: str) -> tuple[object, ...]:
    """All that tells an instruction from others with the same sources. It starts with `name`."""
    common = name, _type(instr.type), decorations(instr.decorations)
    if not isinstance(instr, Intrinsic):
        return common
    indices = frozenset([item for item in instr.indices.items() if item[0] not in _HINT_INDICES])
    # What a function among the operands does is compared where the instruction is run.
    given = ["a function" if isinstance(x, Function) else described(x) for x in instr.operands]
    operands = tuple(sorted(instr.roles)), tuple(given)
    return *common, indices, operands, instr.write_mask, instr.access & (VOLATILE | COHERENT)
