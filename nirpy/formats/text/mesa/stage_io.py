"""Gives a dump's inputs and outputs what their variables in the module say of them."""

from __future__ import annotations

from typing import Final

from nirpy.analysis.references import variables_reached
from nirpy.formats.text.mesa.known_types import KnownTypes, around, fits, names_agree, source_name
from nirpy.formats.text.mesa.retyping import Chains, Retyping
from nirpy.formats.text.mesa.split_blocks import can_join, join_member
from nirpy.ir import modes, types
from nirpy.ir.shader import EntryPoint, Shader
from nirpy.ir.types import Type, without_arrays
from nirpy.ir.values import Decoration, Variable

_INPUTS: Final = modes.SHADER_IN | modes.SYSTEM
_STAGE_MODES: Final = _INPUTS | modes.SHADER_OUT


def match_stage_io(shader: Shader, known: KnownTypes, entry: EntryPoint, chains: Chains) -> None:
    """What has no counterpart stays as it is printed, since Mesa adds and moves such variables."""
    reached = dict.fromkeys(entry.interface) | variables_reached(entry.function)
    twins = [twin for twin in reached if twin.mode & _STAGE_MODES]
    blocks: dict[Variable, Variable] = {}
    for variable in [each for each in shader.variables if each.mode & _STAGE_MODES]:
        same_side = [t for t in twins if bool(t.mode & _INPUTS) == bool(variable.mode & _INPUTS)]
        twin = _counterpart(variable, same_side)
        if twin is None:
            _join_block(shader, known, chains, variable, same_side, blocks)
            continue
        retyping = Retyping(known, chains.roots(variable), twin.type)
        if retyping.problem is not None:
            raise retyping.problem
        retyping.apply()
        variable.type, variable.decorations = twin.type, twin.decorations
        variable.builtin, variable.location = twin.builtin, twin.location
        twins.remove(twin)


def _operand(decorations: tuple[Decoration, ...], name: str, default: object) -> object:
    found = [each.operands for each in decorations if each.name == name and each.operands]
    return found[0][0] if found else default


def _place(builtin: object, location: object, decorations: tuple[Decoration, ...]) -> object:
    is_patch = Decoration("Patch") in decorations
    return builtin or (location, _operand(decorations, "Component", 0), is_patch)


def _place_of(variable: Variable) -> object:
    return _place(variable.builtin, variable.location, variable.decorations)


def _counterpart(variable: Variable, twins: list[Variable]) -> Variable | None:
    name, struct = source_name(variable.name), without_arrays(variable.type)
    twins = [t for t in twins if fits(variable.type, t.type)]
    if struct.kind == types.STRUCT or not (variable.builtin or variable.location >= 0):
        # The dump does not say where it is, or says it in words that have no meaning here.
        placed = [t for t in twins if t.location == variable.location >= 0]
        if struct.kind != types.STRUCT:
            twins = [twin for twin in twins if twin.name == name != ""]
        twins = [twin for twin in placed or twins if names_agree(name, twin.name)]
    else:
        twins = [twin for twin in twins if _place_of(twin) == _place_of(variable)]
    if len(twins) > 1:  # the two outputs of dual-source blending share a location
        twins = [twin for twin in twins if twin.name == name]
    return twins[0] if len(twins) == 1 else None


def _join_block(
    shader: Shader,
    known: KnownTypes,
    chains: Chains,
    variable: Variable,
    twins: list[Variable],
    blocks: dict[Variable, Variable],
) -> None:
    """Mesa gives each member of a block such as gl_PerVertex a variable of its own."""
    for twin in twins:
        struct, location = without_arrays(twin.type), twin.location
        for index, member in enumerate(struct.members):
            stated = _operand(member.decorations, "Location", location)
            location = stated if isinstance(stated, int) else location
            builtin = _operand(member.decorations, "BuiltIn", "")
            place = _place(builtin, location, member.decorations + twin.decorations)
            location += _locations_taken(member.type)
            is_named = member.name != "" and source_name(variable.name).endswith(f".{member.name}")
            is_placed = variable.builtin != "" or variable.location >= 0
            if not (place == _place_of(variable) if is_placed else is_named):
                continue
            type, roots = around(twin.type, member.type), chains.roots(variable)
            if not fits(variable.type, type) or not can_join(roots, twin.type):
                return
            retyping = Retyping(known, roots, type)
            if retyping.problem is not None:
                raise retyping.problem
            retyping.apply()
            if twin not in blocks:
                blocks[twin] = twin.copy()
                blocks[twin].initializer = None
                shader.variables.insert(shader.variables.index(variable), blocks[twin])
            join_member(shader, variable, roots, blocks[twin], index)
            return


def _locations_taken(type: Type) -> int:
    if type.kind == types.STRUCT:
        return sum([_locations_taken(member.type) for member in type.members])
    if type.is_aggregate:
        return type.length * _locations_taken(type.element)
    return 2 if type.bit_size * type.components > 128 else 1
