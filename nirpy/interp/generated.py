"""Inputs made up by type, for one round of a comparison.

A lane is a function of the seed, the memory's name and the offset, and is made when first read.
Types come from the original program alone, so both programs see the same bytes.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.interp import interface, overlaps
from nirpy.interp.inputs import Inputs
from nirpy.interp.lanes import Lanes, mix, mix_text
from nirpy.interp.memory import ENDLESS, Contents, lane_at
from nirpy.interp.steering import Steering
from nirpy.ir import modes
from nirpy.ir.instructions import Alu, Deref, Intrinsic
from nirpy.ir.layout import lane_bytes, layout_of, round_up
from nirpy.ir.numbers import bits_to_float, float_to_bits
from nirpy.ir.shader import Function, Shader
from nirpy.ir.specialization import Specialization, is_required, spec_id
from nirpy.ir.types import (
    ARRAY,
    BOOL,
    FLOAT,
    INT,
    POINTER,
    STRUCT,
    U64,
    UINT,
    UNSIZED,
    VECTOR,
    Type,
    array,
    without_arrays,
)
from nirpy.ir.values import Const, Value, Variable

_UNSIZED_LENGTH: Final = 256
_POINTEE_BYTES: Final = 1 << 16

# How numbers are drawn. Small ones stay in range as indices and loop counts, wide ones tell every
# byte apart, and the others steer into branches that test for a particular value.
_SMALL: Final = 0
_WIDE: Final = 1
_MIXED: Final = 2
_LITERALS: Final = 3
_ALIKE: Final = 4
_STYLES: Final = (
    (_SMALL, 4),
    (_WIDE, 0),
    (_SMALL, 2),
    (_MIXED, 8),
    (_LITERALS, 3),
    (_ALIKE, 0),
    (_SMALL, 3),
    (_ALIKE, 1),
    (_LITERALS, 2),
    (_SMALL, 8),
    (_MIXED, 16),
)


@final
class Survey:
    """What the generator needs to know of the original program, gathered once."""

    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self.keys = interface.variable_keys(shader)
        self.types: dict[str, Type] = {}
        for variable, key in self.keys.items():
            is_array = interface.is_block_array(variable)
            type = without_arrays(variable.type) if is_array else variable.type
            known = self.types.get(key)
            if known is None or layout_of(type).extent > layout_of(known).extent:
                self.types[key] = type
        self.addresses = {self.keys[variable] for variable in _address_arguments(shader)}
        self.settled = {self.keys[variable] for variable in _settled_variables(shader)}
        self.pointers_may_overlap = overlaps.pointers_may_overlap(shader)
        self._literals: tuple[list[int], list[float]] | None = None
        self._lanes: dict[tuple[Type | None, int], tuple[Type, int, str]] = {}

    def lane_at(self, type: Type | None, offset: int) -> tuple[Type, int, str]:
        found = self._lanes.get((type, offset))
        if found is None:
            found = self._lanes[type, offset] = lane_at(type, offset)
        return found

    def literals(self) -> tuple[list[int], list[float]]:
        """The integers and floats that the program tests for and computes with."""
        if self._literals is None:
            integers, floats = {0, 1}, {0.0, 1.0}
            for instr in self.shader.instructions():
                for case in getattr(instr, "cases", ()):
                    integers.update(case)
                for src in instr.srcs if isinstance(instr, Alu) else ():
                    if isinstance(src, Const) and src.type.base == FLOAT:
                        floats.update([bits_to_float(x, src.type.bit_size) for x in src.lanes])
                    elif isinstance(src, Const):
                        integers.update(src.lanes)
            self._literals = sorted(integers), sorted([x for x in floats if abs(x) < 6e4])
        return self._literals


@final
class GeneratedInputs(Inputs):
    is_generated = True

    def __init__(
        self, survey: Survey, function: Function, seed: int, round: int, steering: Steering | None
    ) -> None:
        super().__init__()
        self.survey = survey
        self.steering = steering
        self.seed = mix(mix(0, seed), round)
        self.style, self.bound = _STYLES[round % len(_STYLES)]
        self.are_alike = self.style == _ALIKE
        self.pointees: dict[str, Type | None] = {}
        self.results: dict[tuple[int, int, int], Lanes] = {}
        self._specialize(keeps_defaults=round % 3 != 2)
        self.joins_pointers = round % 4 >= 2 and survey.pointers_may_overlap
        self.first_pointee = ""
        if round % 4 >= 2:
            self.aliases = overlaps.bindings(survey.keys, survey.types)
            self.aliases.update(overlaps.arguments(function))
        self.constants = Specialization(survey.shader, self.specialization)

    def contents(self, key: str, type: Type | None) -> Contents:
        found = self.memory.get(key)
        if found is None:
            type = self.survey.types.get(key.partition("[")[0]) or self.pointees.get(key) or type
            found = self.memory[key] = _GeneratedContents(self, key, type, self._size(key, type))
        return found

    def unknown(self, name: str, digest: int, type: Type) -> Lanes:
        # The first program to ask decides, since the other may have a different hint in `type`.
        key = (digest, type.bit_size, type.components)
        found = self.results.get(key)
        if found is None:
            state = mix(self.seed, digest)
            if type.kind == VECTOR:
                lanes = [self._result(mix(state, n), type) for n in range(type.components)]
                if self.steering is not None and type.bit_size == 32:
                    lanes = [self.steering.input((key, n), x) for n, x in enumerate(lanes)]
            else:
                lanes = [state >> 64 - (type.bit_size or 64)] * (type.components or 1)
            found = self.results[key] = tuple(lanes)
        return found

    def pointer(self, key: str, type: Type) -> int:
        """The address of fresh memory that the pointer named `key` leads to."""
        target = interface.target_key(key)
        if self.joins_pointers and overlaps.is_bound_pointer(key, type):
            self.first_pointee = self.first_pointee or target
            if target != self.first_pointee:
                self.aliases[target] = self.first_pointee
        target = self.aliases.get(target, target)
        pointee = type.element if type.kind == POINTER else None
        if pointee is not None and (pointee.components or pointee.is_aggregate):
            is_open_ended = layout_of(pointee).extent >> 32
            self.pointees.setdefault(
                target, pointee if is_open_ended else array(pointee, UNSIZED, type.stride)
            )
        return self.addresses.address(target, 0, type.bit_size)

    def number(self, random: int, type: Type) -> int:
        style, bound, size = self.style, self.bound, type.bit_size
        choice, random = random & 15, random >> 4
        if type.base == BOOL:
            truth = bound if style == _ALIKE else choice & 1
            return truth * (random & 0xFFFF00 | 2 if style in (_WIDE, _MIXED) else 1)
        if type.base == FLOAT:
            number = (random % 63 - 31) / 8
            if style == _ALIKE:
                number = float(bound)
            elif style == _LITERALS and choice < 12:
                floats = self.survey.literals()[1]
                number = floats[random % len(floats)]
            elif style == _WIDE:
                number = (random % (1 << 56) / (1 << 55) - 1) * (8 if choice < 12 else 200)
            elif style == _SMALL and bound == 2:
                number = random % 15 / 16 + 1 / 16
            return float_to_bits(number, size)
        if style == _ALIKE:
            return bound
        if style == _WIDE or (style == _MIXED and choice < 4):
            return mix(random, 0) >> 64 - size
        if style == _LITERALS and choice < 10:
            integers = self.survey.literals()[0]
            return integers[random % len(integers)] + (choice == 0) & (1 << size) - 1
        is_negative = style == _MIXED and choice < 7 and type.base == INT
        return (-1 - random % bound) % (1 << size) if is_negative else random % bound

    def _result(self, random: int, type: Type) -> int:
        """Unlike an input, a result must depend on `random` in every style."""
        if type.base == BOOL:
            return random & 1
        if type.base == FLOAT:
            return float_to_bits((random % 255 - 127) / 32, type.bit_size)
        return random % (1 << type.bit_size if self.style == _WIDE else max(self.bound, 4))

    def _size(self, key: str, type: Type | None) -> int:
        if key.startswith("*"):
            return max(_POINTEE_BYTES, 0 if type is None else self._extent(type))
        if type is None or key.startswith("image"):
            return ENDLESS
        extent = self._extent(type)
        is_sized = extent == layout_of(type).extent
        return round_up(extent, 16) if is_sized or not key.startswith("buffer") else extent

    def _extent(self, type: Type) -> int:
        """The bytes of `type`, with a length chosen for the unsized array at its end."""
        start = 0
        while type.kind == STRUCT and layout_of(type).extent >> 32 and type.members:
            offset, index = max([(at, n) for n, at in enumerate(layout_of(type).offsets)])
            start, type = start + offset, type.members[index].type
        if type.kind == ARRAY and type.length == UNSIZED:
            return start + layout_of(type).step * (_UNSIZED_LENGTH + self.seed % 4)
        return start + layout_of(type).extent

    def _specialize(self, keeps_defaults: bool) -> None:
        """A default is not a value. Integers stay small and positive, since many are lengths."""
        for declaration in self.survey.shader.declarations:
            number, type = spec_id(declaration), declaration.type
            if number is None or (keeps_defaults and not is_required(declaration)):
                continue
            random = mix(self.seed, number)
            if type.base == BOOL:
                is_drawn = is_required(declaration) or number in self.specialization
                other = int(declaration.operands == (0,))
                self.specialization[number] = random & 1 if is_drawn else other
            elif type.base == FLOAT:
                self.specialization[number] = self._result(random, type)
            else:
                choices = [n for n in (1, 2, 3, 4) if (n,) != declaration.operands]
                self.specialization[number] = choices[random % len(choices)]


@final
class _GeneratedContents(Contents):
    def __init__(self, inputs: GeneratedInputs, key: str, type: Type | None, size: int) -> None:
        super().__init__(type, size)
        self.inputs = inputs
        self.key = key
        self.seed = mix_text(inputs.seed, key)

    def word(self, index: int) -> int:
        word = self.words.get(index)
        if word is None:
            word, offset, end = 0, index * 4, index * 4 + 4
            while offset < end:
                type, start, path = self.inputs.survey.lane_at(self.type, offset)
                if type.bit_size == 32 and start == index * 4 and path != "?":
                    word = self._lane(type, start, path)
                    break
                stop = offset + 1 if path == "?" and self.type else start + (lane_bytes(type) or 8)
                count = min(stop, end) - offset
                piece = self._lane(type, start, path) >> (offset - start) * 8
                word |= (piece & (1 << count * 8) - 1) << (offset & 3) * 8
                offset += count
            self.words[index] = word
        return word

    def _lane(self, type: Type, start: int, path: str) -> int:
        if type.kind == POINTER or self.key in self.inputs.survey.addresses:
            return self.inputs.pointer(self.key + path, type)
        random = mix(self.seed, start)
        if type.kind != VECTOR or (path == "?" and self.type and not self.type.is_open):
            return random  # a handle, or padding
        number, steering = self.inputs.number(random, type), self.inputs.steering
        if steering is None or type.bit_size != 32:
            return number
        return steering.input((self.key, start), number)


def _settled_variables(shader: Shader) -> list[Variable]:
    """Workgroup variables that only ever get one constant, so that no rival can write another."""
    stored: dict[Variable, set[Value]] = {
        variable: set()
        for variable in shader.variables
        if variable.mode == modes.SHARED and variable.type.components and not variable.initializer
    }
    for instr in shader.instructions() if stored else ():
        if isinstance(instr, Deref) and instr.variable and instr.variable in stored:
            for user in instr.users():
                name = user.op.name if isinstance(user, Intrinsic) else ""
                if name != "load_deref":
                    stored[instr.variable].add(user.srcs[1] if name == "store_deref" else user)
    return [
        variable
        for variable, values in stored.items()
        if len(values) == 1 and isinstance(next(iter(values)), Const)
    ]


def _address_arguments(shader: Shader) -> list[Variable]:
    """Mesa types a kernel's pointers as integers: take for one each that is not just a number."""
    candidates = [
        variable
        for variable in interface.argument_variables(shader)
        if variable.type.base == UINT and variable.type.bit_size == U64.bit_size
    ]
    found: list[Variable] = []
    for instr in shader.instructions() if candidates else ():
        if isinstance(instr, Deref) and instr.variable and instr.variable in candidates:
            users = [user for load in instr.users() for user in load.users()]
            if any([not isinstance(user, Alu) or user.op.name == "iadd" for user in users]):
                found.append(instr.variable)
    return found
