"""The ids of a function's values, in whichever type and lane order each user needs.

Derefs, moves, vecN and extracts are *pending*: nothing is written for one until a user asks for
it, and then it goes where the IR has it. Casts and swizzles go right after their operand. So
each is written at most once, and dominates all that may ask for it. Textures and samplers are the
exception: they are loaded in each block that uses them.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.formats.spirv.grammar import CORE
from nirpy.formats.spirv.writer.blocks import Block
from nirpy.formats.spirv.writer.declarations import (
    declaration_id,
    decorate,
    decorate_flags,
    type_id,
)
from nirpy.formats.spirv.writer.output import Output, put, put_result
from nirpy.ir.instructions import Instr
from nirpy.ir.modes import EXACT, NO_SIGNED_WRAP, NO_UNSIGNED_WRAP, RELAXED_PRECISION
from nirpy.ir.shader import Function
from nirpy.ir.types import BOOL, FLOAT, UINT, VECTOR, VOID_TYPE, Type, vector
from nirpy.ir.values import LITERAL_KINDS, Declaration, Undef, Value, Variable

ARITHMETIC_FLAGS: Final = EXACT | NO_SIGNED_WRAP | NO_UNSIGNED_WRAP


@final
class Result:
    """A value as SPIR-V sees it, and the place just after its definition."""

    def __init__(self, value: Value, type: Type, id: int, block: Block, offset: int) -> None:
        self.value = value
        self.type = type
        self.id = id  # 0 while pending, and for constants
        self.block = block
        self.offset = offset
        self.depth = 0  # of the pending values that it is made from
        self.is_non_uniform = False
        self.variants: dict[object, int] | None = None

    def variant(self, key: object) -> int:
        variants = self.variants
        return 0 if variants is None else variants.get(key, 0)

    def remember(self, key: object, id: int) -> int:
        if self.variants is None:
            self.variants = {}
        self.variants[key] = id
        return id


@final
class Values:
    def __init__(self, out: Output, function: Function) -> None:
        self.out = out
        self.function = function
        self.entry = Block()
        self.block = self.entry
        self.prologue: list[int] = []  # variables
        self.results: dict[Value, Result] = {}
        self.globals_used: dict[Variable, None] = {}
        self.callees: dict[Function, None] = {}
        self.start = Result(Undef(VOID_TYPE), VOID_TYPE, 0, self.entry, 0)  # before all code
        self.handles: dict[tuple[Block, Value, bool], int] = {}  # as loaded in each block
        self.sampled_images: dict[tuple[Block, int, int, Type, bool], int] = {}
        self.last_late = 0  # the newest id from `emit_after`
        self.precise_ids: set[int] = set()  # casts and swizzles, which several users may share

    def result(self, value: Value) -> Result:
        found = self.results.get(value)
        if found is None:
            id = declaration_id(self.out, value) if isinstance(value, Declaration) else 0
            assert id or value.kind & LITERAL_KINDS
            found = self.results[value] = Result(value, value.type, id, self.entry, 0)
        return found

    def type_of(self, value: Value) -> Type:
        return value.type if value.kind & LITERAL_KINDS else self.result(value).type

    def record(self, value: Value, type: Type, id: int) -> Result:
        made = self.results[value] = Result(value, type, id, self.block, len(self.block.code))
        return made

    def define(self, instr: Instr, type: Type, id: int, flags: int = 0) -> Result:
        """Record a new id as that of `instr`, with its name and decorations. `flags` are extra."""
        if instr.name or instr.decorations or flags or instr.flags:
            self.describe(instr, type, id, flags)
        return self.record(instr, type, id)

    def describe(self, instr: Value, type: Type, id: int, flags: int) -> None:
        self.out.name(id, instr.name)
        flags |= instr.flags & ~ARITHMETIC_FLAGS
        # Relaxed, a float, an int and a uint each lose other bits.
        if flags & RELAXED_PRECISION and (type.base != instr.type.base or id in self.precise_ids):
            flags &= ~RELAXED_PRECISION
        decorate_flags(self.out, id, flags)
        decorate(self.out, id, instr.decorations)

    def share(self, result: Result, key: object, id: int) -> int:
        """Remember a cast or a swizzle, which stays as precise as the value that it is made of."""
        if not result.value.flags & RELAXED_PRECISION:
            self.precise_ids.add(id)
        return result.remember(key, id)

    def emit(self, opcode: int, type: Type, operands: list[int]) -> int:
        return self._emit(self.block.code, opcode, type, operands)

    def emit_after(self, place: Result, opcode: int, type: Type, operands: list[int]) -> int:
        words = place.block.late.get(place.offset)
        if words is None:
            words = place.block.late[place.offset] = []
        self.last_late = self._emit(words, opcode, type, operands)
        return self.last_late

    def _emit(self, code: list[int], opcode: int, type: Type, operands: list[int]) -> int:
        out = self.out
        if out.is_foreign:
            out.infer(CORE.row(opcode))
        type_word, id = type_id(out, type), out.new_id()
        put_result(code, opcode, type_word, id, operands)
        return id

    def effect(self, opcode: int, operands: list[int]) -> None:
        if self.out.is_foreign:
            self.out.infer(CORE.row(opcode))
        put(self.block.code, opcode, operands)

    def is_same(self, one: Type, other: Type) -> bool:
        """Are they one type in SPIR-V?"""
        if one is other:
            return True
        if one.kind == VECTOR and other.kind == VECTOR and not self.out.is_kernel:
            return one.value is other.value
        return type_id(self.out, one) == type_id(self.out, other)


def with_base(like: Type, base: int, components: int) -> Type:
    """The vector with lanes as wide as those of `like`, of the kind nearest to `base`."""
    size = like.bit_size
    if size == 1:
        base = BOOL
    elif base == BOOL or (base == FLOAT and size == 8):
        base = UINT
    return vector(base, size, components)


def integer_base(type: Type) -> int:
    """Most integer instructions take either signedness, so a value keeps the one that it has."""
    return UINT if type.base == FLOAT else type.base
