"""Numbers a module's ids anew: without gaps, or so that similar modules compress well together."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.editing.binary import Binary, Instruction
from nirpy.limits import MAX_ID_BOUND

# Drivers allocate a table as long as the bound, so the ids are spread no wider than they must be.
_LEAST_RANGE: Final = 1 << 13
_NEIGHBOURS: Final = 2


def compact_ids(module: Binary) -> None:
    """Count from 1, in the order in which the ids first appear."""
    numbers: dict[int, int] = {}
    for instr in module.instructions:
        for place in instr.id_places:
            numbers.setdefault(instr.operands[place], len(numbers) + 1)
    _renumber(module, numbers)


def canonicalize_ids(module: Binary) -> None:
    """Make each id a hash of what it stands for, so that it is the same in other modules.

    A declaration is hashed by its operands. An instruction in a function is hashed by its type
    and the opcodes around it, so that a change elsewhere in the function leaves its id alone.
    """
    instructions = module.instructions
    size = _LEAST_RANGE
    while size < 2 * len(module.definitions):
        size *= 2
    size = min(size, MAX_ID_BOUND - 1)
    hashes: dict[int, int] = {}
    repeats: dict[int, int] = {}
    numbers: dict[int, int] = {}
    taken: set[int] = set()
    in_functions = False
    for index, instr in enumerate(instructions):
        in_functions = in_functions or instr.opcode == Op.Function
        if not instr.row.has_result:
            continue
        if in_functions:
            around = instructions[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS + 1]
            type = hashes.get(instr.operands[0], 0) if instr.row.has_type else 0
            key = _hash([type] + [neighbour.opcode for neighbour in around])
        else:
            key = _declaration_hash(instr, hashes)
        repeats[key] = repeats.get(key, 0) + 1
        hashes[instr.result] = _hash([key, repeats[key]])
        number = hashes[instr.result] % size
        while number in taken:
            number = (number + 1) % size
        taken.add(number)
        numbers[instr.result] = number + 1
    _renumber(module, numbers)


def _declaration_hash(instr: Instruction, hashes: dict[int, int]) -> int:
    words = instr.operands.copy()
    for place in instr.id_places:
        words[place] = hashes.get(words[place], 0)
    return _hash([instr.opcode] + words)


def _hash(words: list[int]) -> int:
    state = 0
    for word in words:
        state = (state ^ word) * 0x2545F491 & 0xFFFFFFFF
        state ^= state >> 15
    return state


def _renumber(module: Binary, numbers: dict[int, int]) -> None:
    for instr in module.instructions:
        operands = instr.operands
        for place in instr.id_places:
            operands[place] = numbers.get(operands[place], 0)
    module.header[3] = max(numbers.values(), default=0) + 1
