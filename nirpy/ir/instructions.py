"""Instructions that compute and access memory. Those that steer control are in `control`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, TypeAlias, final

from nirpy.arguments import Mistaken, wrong
from nirpy.ir.values import (
    ALU,
    CALL,
    DEREF,
    END_KINDS,
    INTRINSIC,
    Operand,
    Source,
    Value,
    Variable,
    checked_value,
)

if TYPE_CHECKING:
    from nirpy.ir.control import Body
    from nirpy.ir.debug_values import DebugValue
    from nirpy.ir.ops.alu import AluOp
    from nirpy.ir.ops.intrinsics import IntrinsicOp
    from nirpy.ir.shader import Function
    from nirpy.ir.types import Type
    from nirpy.machine import Small

Swizzle: TypeAlias = tuple[int, ...]

# The six kinds of deref step.
DEREF_VAR: Final = 0
DEREF_ARRAY: Final = 1
DEREF_WILDCARD: Final = 2
DEREF_PTR_AS_ARRAY: Final = 3
DEREF_STRUCT: Final = 4
DEREF_CAST: Final = 5

NO_INDICES: Final[dict[str, int | str]] = {}

_MANY_SOURCES: Final = 16
_SCANS_BEFORE_INDEXING: Final = 4


@final
class _SourceIndex:
    """Where each value is among the many sources of one instruction, such as a wide phi."""

    def __init__(self) -> None:
        self.scans = 0
        self.places: dict[Value, list[int]] = {}  # some may have been overwritten since

    def note(self, value: Value, index: int) -> None:
        if self.scans > _SCANS_BEFORE_INDEXING:
            self.places.setdefault(value, []).append(index)

    def find(self, srcs: list[Value], value: Value) -> list[int]:
        self.scans += 1
        if self.scans <= _SCANS_BEFORE_INDEXING:
            return [index for index in range(len(srcs)) if srcs[index] is value]
        if not self.places:
            for index in range(len(srcs)):
                self.note(srcs[index], index)
        found = sorted({index for index in self.places.get(value, []) if srcs[index] is value})
        self.places[value] = found.copy()
        return found


class Instr(Value):
    """An instruction, which is also the value that it defines (of void type if there is none).

    It owns the list `srcs`; change that only through the methods here, which keep use lists.
    """

    def __init__(self, kind: int, type: Type, srcs: list[Value]) -> None:
        super().__init__(kind, type)
        self.srcs = srcs
        self.body: Body | None = None  # None before insertion and after removal
        self.prev: Instr | None = None
        self.next: Instr | None = None
        self.source: Source | None = None
        self.debug_values: list[DebugValue] | None = None  # those that stand just ahead of it
        self.line = 0  # in the text that nirpy read, or 0
        self.order: Small = 0  # index in the latest `Function.instructions()`
        self.block: Small = 0  # number of its basic block in the latest `DominatorWalk`
        self.hash: Small = 0  # scratch for finding equal instructions
        self._index: _SourceIndex | None = None
        for src in srcs:
            src.add_use(self)

    def places_of(self, value: Value) -> list[int]:
        """The numbers of the sources that are `value`."""
        srcs = self.srcs
        if len(srcs) <= _MANY_SOURCES:
            return [index for index in range(len(srcs)) if srcs[index] is value]
        if self._index is None:
            self._index = _SourceIndex()
        return self._index.find(srcs, value)

    def reads(self, value: Value) -> bool:
        if len(self.srcs) > _MANY_SOURCES:
            return bool(self.places_of(value))
        for src in self.srcs:
            if src is value:
                return True
        return False

    def set_src(self, index: int, value: Value | Mistaken) -> None:
        value = checked_value(value, "the new source")
        self.srcs[index].drop_use()
        self.srcs[index] = value
        if self._index is not None:
            self._index.note(value, index % len(self.srcs))
        value.add_use(self)
        self.touch()

    def add_src(self, value: Value) -> None:
        if self._index is not None:
            self._index.note(value, len(self.srcs))
        self.srcs.append(value)
        value.add_use(self)
        self.touch()

    def remove_src(self, index: int) -> None:
        self.srcs.pop(index).drop_use()
        self._index = None
        self.touch()

    def replace_src(self, old: Value, new: Value) -> None:
        if len(self.srcs) > _MANY_SOURCES:
            for index in self.places_of(old):
                self.set_src(index, new)
            return
        for index in range(len(self.srcs)):
            if self.srcs[index] is old:
                self.set_src(index, new)

    def touch(self) -> None:
        """Record an edit, so that the function is validated again."""
        body = self.body
        if body is not None:
            body.function.edits += 1

    def remove(self) -> None:
        """Take the instruction out for good. Its `srcs` are emptied."""
        if self.watch is not None:
            self.watch.release(self)
        for src in self.srcs:
            src.drop_use()
        self.srcs, self._index = [], None
        body = self.body
        if body is not None:
            body.unlink(self)

    def move_to(self, body: Body, before: Instr | None = None) -> None:
        """Move ahead of `before` in `body`, or to its end. All uses stay."""
        assert self.body is not None
        if self.debug_values is not None and self.kind & END_KINDS:
            self.move_with_debug_values(body, before)  # it is the last of a body that is moving
            return
        self.body.unlink(self)
        body.insert(self, before)

    def move_with_debug_values(self, body: Body, before: Instr | None) -> None:
        """For a run of instructions. One that moves alone leaves them behind."""
        assert self.body is not None
        carried, self.debug_values = self.debug_values, None
        self.body.unlink(self)
        self.debug_values = carried
        body.insert(self, before)

    def replace_with(self, value: Value | Mistaken) -> None:
        self.replace_uses(checked_value(value, "the replacement"))
        self.remove()


@final
class Alu(Instr):
    """A pure operation. Source `i` is read through `swizzles[i]`; an empty one reads it whole."""

    def __init__(
        self, op: AluOp, type: Type, srcs: list[Value], swizzles: list[Swizzle] | None = None
    ) -> None:
        self.op = op
        self.swizzles = swizzles  # None when no source is swizzled
        self.path: tuple[int, ...] = ()  # of `extract` and `insert`; it never enters a vector
        super().__init__(ALU, type, srcs)

    def swizzle(self, index: int) -> Swizzle:
        swizzles = self.swizzles
        return () if swizzles is None else swizzles[index]

    def src_components(self, index: int) -> int:
        return len(self.swizzle(index)) or self.srcs[index].type.components

    def src_lane(self, index: int, lane: int) -> int:
        """The lane of source `index` that the operation sees as `lane`."""
        swizzle = self.swizzle(index)
        return swizzle[lane] if swizzle else lane

    def set_swizzled_src(self, index: int, value: Value, swizzle: Swizzle) -> None:
        self.set_src(index, value)
        if is_identity(swizzle, value.type.components):
            swizzle = ()
        if self.swizzles is None:
            if not swizzle:
                return
            self.swizzles = [() for _ in self.srcs]
        self.swizzles[index] = swizzle


@final
class Deref(Instr):
    """One step of an address. Its type is a pointer, which gives modes, pointee and stride.

    Sources: none for a variable; the parent; and a signed index of any width for the two array
    steps. Only a cast may have a parent that is no deref. An array step also enters matrices
    and vectors.
    """

    def __init__(self, step: int, type: Type, srcs: list[Value]) -> None:
        self.step: Small = step
        self.variable: Variable | None = None
        self.member = 0
        self.align_mul = 0  # a cast's promise: address % align_mul == align_offset
        self.align_offset = 0
        super().__init__(DEREF, type, srcs)

    @property
    def pointee(self) -> Type:
        return self.type.element

    @property
    def modes(self) -> int:
        return self.type.space.modes

    @property
    def member_access(self) -> int:
        """The qualifiers of the member that this step enters, if it enters one."""
        is_member = self.step == DEREF_STRUCT
        return self.srcs[0].type.element.members[self.member].access if is_member else 0

    @property
    def parent(self) -> Deref | None:
        if self.step == DEREF_VAR:
            return None
        parent = self.srcs[0]
        return parent if isinstance(parent, Deref) else None


@final
class Intrinsic(Instr):
    """An operation whose effects its row describes. Texture operations are intrinsics too."""

    def __init__(self, op: IntrinsicOp, type: Type, srcs: list[Value]) -> None:
        self.op = op
        self.write_mask = 0  # one bit a lane; 1 for a value without lanes
        self.access = 0  # of a copy: the destination's
        self.src_access = 0
        self.align = 0  # bytes promised for a deref access (both sides of a copy), or 0
        # Mesa's other constant indices. Clones share the dict: replace it, never edit it.
        self.indices = NO_INDICES
        self.roles: tuple[str, ...] = ()  # what each source of a texture operation is
        self.operands: tuple[Operand, ...] = ()  # what a carried instruction needs to be written
        super().__init__(INTRINSIC, type, srcs)

    def deref(self, index: int = 0) -> Deref:
        """A source that the op's row declares to be a deref."""
        src = self.srcs[index]
        if not isinstance(src, Deref):
            raise wrong(f"source {index} of {self.op.name}", "a deref", src, "read `srcs` instead")
        return src

    def src_for(self, role: str) -> Value | None:
        return self.srcs[self.roles.index(role)] if role in self.roles else None


@final
class Call(Instr):
    def __init__(self, callee: Function, args: list[Value]) -> None:
        self.callee = callee
        super().__init__(CALL, callee.return_type, args)


def is_identity(swizzle: Swizzle, components: int) -> bool:
    if len(swizzle) != components:
        return False
    for lane in range(components):
        picked: int = swizzle[lane]
        if picked != lane:
            return False
    return True


def full_mask(type: Type) -> int:
    return (1 << type.components) - 1 if type.components else 1
