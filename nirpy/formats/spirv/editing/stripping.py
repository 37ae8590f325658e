"""Removes debug information or reflection from a module, and leaves its code word for word."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.editing.binary import Binary, Instruction
from nirpy.formats.spirv.grammar import is_debug_set

_NON_SEMANTIC: Final = "NonSemantic."
_REFLECTION: Final = ("UserSemantic", "UserTypeGOOGLE", "CounterBuffer")
_STRING_DECORATIONS: Final = (Op.DecorateString, Op.MemberDecorateString)


def strip_debug(module: Binary) -> None:
    """Names, source text, positions and debug records. `debugPrintfEXT` keeps its strings."""
    gone = {
        instr
        for instr in module.instructions
        if (instr.row.group == "Debug" and instr.opcode != Op.String)
        or is_debug_set(module.set_of(instr))
    }
    _remove(module, gone, {instr.result for instr in module.all_of(Op.String)})


def strip_nonsemantic(module: Binary) -> None:
    """Every `NonSemantic.` instruction, and the decorations that describe an HLSL source."""
    gone = {
        instr
        for instr in module.instructions
        if module.set_of(instr).startswith(_NON_SEMANTIC)
        or (instr.row.group == "Annotation" and any(instr.has(name) for name in _REFLECTION))
    }
    _remove(module, gone, set())
    extensions = ["SPV_GOOGLE_user_type"]
    if not any(instr.opcode in _STRING_DECORATIONS for instr in module.instructions):
        extensions += ["SPV_GOOGLE_hlsl_functionality1", "SPV_GOOGLE_decorate_string"]
    _remove_extensions(module, extensions)


def _remove(module: Binary, gone: set[Instruction], suspects: set[int]) -> None:
    """Also remove the strings, constants, types and extensions that served only those."""
    results = {instr.result for instr in gone}
    gone.update([name for name in module.all_of(Op.Name) if name.operands[0] in results])
    uses: dict[int, int] = {}
    for instr in module.instructions:
        for id in instr.used_ids():
            if instr in gone:
                suspects.add(id)
            else:
                uses[id] = uses.get(id, 0) + 1
    for instr in module.instructions[::-1]:
        if instr.result in suspects and not uses.get(instr.result) and _is_passive(instr):
            gone.add(instr)
            for id in instr.used_ids():
                suspects.add(id)
                uses[id] = uses.get(id, 0) - 1
    module.remove(gone)
    imports = [module.set_of(instr) for instr in module.all_of(Op.ExtInstImport)]
    if not any(name.startswith(_NON_SEMANTIC) for name in imports):
        _remove_extensions(
            module, ["SPV_KHR_non_semantic_info", "SPV_KHR_relaxed_extended_instruction"]
        )


def _is_passive(instr: Instruction) -> bool:
    return instr.opcode == Op.String or instr.row.name.startswith(("OpType", "OpConstant"))


def _remove_extensions(module: Binary, names: list[str]) -> None:
    module.remove({instr for instr in module.all_of(Op.Extension) if instr.text(0) in names})
