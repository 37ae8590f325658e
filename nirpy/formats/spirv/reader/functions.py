"""Functions: their parameters, and the cutting of their bodies into blocks."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.grammar import CORE
from nirpy.formats.spirv.meanings import ACCESS_DECORATIONS, CARRIED_TERMINATORS
from nirpy.formats.spirv.reader.blocks import (
    Block,
    infer_structure,
    infer_undeclared_joins,
    reverse_postorder,
)
from nirpy.formats.spirv.reader.control import TreeBuilder
from nirpy.formats.spirv.reader.cursor import Cursor
from nirpy.formats.spirv.reader.dispatch import read_irreducible
from nirpy.formats.spirv.reader.module import NO_SPANS, Module
from nirpy.ir.debug_values import track_accesses
from nirpy.ir.modes import RESTRICT
from nirpy.ir.shader import Function
from nirpy.ir.values import Decoration

DONT_INLINE: Final = 2
_NO_ALIAS: Final = Decoration("FuncParamAttr", ("NoAlias",))


def declare_function(module: Module, at: int) -> Function:
    module.at = at
    words = module.words
    id, control = words[at + 2], words[at + 3]
    function = module.shader.add_function(module.names.get(id, ""), module.type(words[at + 1]))
    module.functions[id] = function
    function.dont_inline = control & DONT_INLINE != 0
    if control & ~DONT_INLINE:
        function.decorations = (Decoration("FunctionControl", (control & ~DONT_INLINE,)),)
    for start, end in module.decorations.get(id, NO_SPANS):
        decoration = module.decoration(start, end)
        function.decorations += (decoration,)
        if decoration.name == "LinkageAttributes":
            function.exported = decoration.operands[1] != "Import"
    return function


def read_function(module: Module, function: Function, listing: list[int]) -> None:
    cursor = Cursor(module, function)
    blocks = _cut_blocks(cursor, listing)
    if not blocks:
        return
    _link(module, blocks, listing)
    entry = next(iter(blocks.values()))
    if module.is_kernel and entry.successors:
        ordered = reverse_postorder(entry)
        if infer_structure(ordered):
            TreeBuilder(cursor).read(entry)
        else:
            read_irreducible(cursor, ordered)
    else:
        if any(block.ways_in > 1 and not block.is_declared for block in blocks.values()):
            infer_undeclared_joins(list(blocks.values()))
        TreeBuilder(cursor).read(entry)
    for block in blocks.values():
        block.unlink()
    for id in cursor.root_ids:
        module.values.pop(id, None)
    if cursor.has_debug_values:
        track_accesses(function)


def _cut_blocks(cursor: Cursor, listing: list[int]) -> dict[int, Block]:
    module, words = cursor.module, cursor.words
    blocks: dict[int, Block] = {}
    block: Block | None = None
    for index in range(1, len(listing) - 1):
        at = module.at = listing[index]
        opcode = words[at] & 0xFFFF
        if block is None:
            if opcode == Op.Label and words[at + 1] not in blocks:
                block = blocks[words[at + 1]] = Block(words[at + 1])
            elif opcode == Op.FunctionParameter and not blocks:
                _read_parameter(cursor, at)
            elif opcode not in (Op.Line, Op.NoLine, Op.ExtInst):
                raise module.error("a block with a new label must start here")
        elif opcode < Op.Phi:
            block.instructions.append(at)
        elif opcode == Op.Phi:
            block.phis.append(at)
        elif opcode == Op.LoopMerge or opcode == Op.SelectionMerge:
            block.merge_at = at
        elif opcode == Op.Label:
            raise module.error("the previous block does not end in a branch or a return")
        elif (
            opcode <= Op.Unreachable
            or opcode == Op.TerminateInvocation
            or opcode in CARRIED_TERMINATORS
        ):
            block.terminator = at
            block = None
        else:
            block.instructions.append(at)
    if block is not None:
        raise module.error("the function's last block does not end in a branch or a return")
    return blocks


def _read_parameter(cursor: Cursor, at: int) -> None:
    module, id = cursor.module, cursor.words[at + 2]
    param = cursor.values[id] = cursor.function.add_param(module.type(cursor.words[at + 1]))
    module.decorate(param, id)
    for decoration in param.decorations:
        param.access |= ACCESS_DECORATIONS.get(decoration.name, 0)
        if decoration.name == "Restrict" or decoration == _NO_ALIAS:
            param.access |= RESTRICT


def _link(module: Module, blocks: dict[int, Block], listing: list[int]) -> None:
    words = module.words
    wide: set[int] | None = None
    for block in blocks.values():
        at = module.at = block.terminator
        opcode, end = words[at] & 0xFFFF, at + (words[at] >> 16)
        labels: list[int] = []
        if opcode == Op.Branch:
            labels = [words[at + 1]]
        elif opcode == Op.BranchConditional:
            labels = [words[at + 2], words[at + 3]]
        elif opcode == Op.Switch:
            if wide is None:
                wide = _wide_values(module, listing)
            labels = _read_cases(module, block, words[at + 1] in wide, at, end)
        block.successors = [_block(module, blocks, label) for label in labels]
        for successor in block.successors:
            successor.ways_in += 1
            successor.is_declared = successor.is_declared or opcode == Op.Switch
        if block.merge_at and not module.is_kernel:
            _read_merge(module, blocks, block)


def _read_merge(module: Module, blocks: dict[int, Block], header: Block) -> None:
    words = module.words
    at = module.at = header.merge_at
    merge = _block(module, blocks, words[at + 1])
    merge.is_declared = True
    if words[at] & 0xFFFF == Op.SelectionMerge:
        header.followers = [merge]
        return
    header.is_loop, header.loop_followers = True, [merge]
    header.ways_in -= 1
    if words[at + 2] != header.label:
        target = header.continue_block = _block(module, blocks, words[at + 2])
        target.is_declared = True


def _block(module: Module, blocks: dict[int, Block], label: int) -> Block:
    block = blocks.get(label)
    if block is None:
        raise module.error(f"%{label} is not a block of this function")
    return block


def _read_cases(module: Module, block: Block, is_wide: bool, at: int, end: int) -> list[int]:
    words, step = module.words, 3 if is_wide else 2
    if (end - at - 3) % step:
        raise module.error("a case has no label")
    labels = [words[at + 2]]
    for case in range(at + 3, end, step):
        block.literals.append(words[case] | words[case + 1] << 32 if is_wide else words[case])
        labels.append(words[case + step - 1])
    return labels


def _wide_values(module: Module, listing: list[int]) -> set[int]:
    """The selectors whose case literals take two words. This is needed before values are read."""
    words = module.words
    wide: set[int] = set()
    if module.has_wide_integers:
        for at in listing:
            opcode = words[at] & 0xFFFF
            if opcode == Op.Switch:
                constant = module.values.get(words[at + 1])
                if constant is not None and constant.type.bit_size == 64:
                    wide.add(words[at + 1])
            elif CORE.row(opcode).has_type:
                type = module.types.get(words[at + 1])
                if type is not None and type.bit_size == 64:
                    wide.add(words[at + 2])
    return wide
