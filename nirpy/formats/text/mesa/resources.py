"""Gives a dump's buffers, textures and kernel arguments their types and descriptor sets."""

from __future__ import annotations

from typing import Final

from nirpy.analysis.buffer_views import resource_index_of
from nirpy.analysis.references import variables_reached
from nirpy.formats.text.mesa.known_types import (
    KnownTypes,
    fits,
    names_agree,
    plain_decorations,
    source_name,
    spelled,
)
from nirpy.formats.text.mesa.retyping import Chains, Retyping, same_layout
from nirpy.ir import modes, types
from nirpy.ir.instructions import Deref, Intrinsic
from nirpy.ir.ops.index_table import BINDING, DESC_SET
from nirpy.ir.shader import EntryPoint, Shader
from nirpy.ir.types import without_arrays
from nirpy.ir.values import Variable, constant_int

_BUFFERS: Final = modes.UBO | modes.SSBO


def _slot(variable: Variable) -> tuple[int, int] | None:
    """All that a dump says of where a resource is bound. None for any other variable."""
    if variable.mode & _BUFFERS:
        return (variable.mode, max(variable.binding, 0))
    if variable.mode == modes.PUSH_CONST:
        return (modes.PUSH_CONST, -1)
    is_texture = without_arrays(variable.type).kind in (
        types.TEXTURE,
        types.SAMPLER,
        types.SAMPLED_TEXTURE,
    )
    if is_texture and variable.mode & (modes.UNIFORM | modes.IMAGE):
        return (modes.UNIFORM, max(variable.binding, 0))
    return None


def _described(variable: Variable) -> str:
    mode = modes.mask_text(variable.mode, modes.MODE_NAMES)
    text = f"{mode} {spelled(variable.type)} {source_name(variable.name)}".rstrip()
    return f"`{text}`" + (f" at binding {variable.binding}" if variable.binding >= 0 else "")


def _may_be(variable: Variable, twin: Variable) -> bool:
    return names_agree(source_name(variable.name), twin.name) and fits(variable.type, twin.type)


def match_resources(
    shader: Shader, known: KnownTypes, entry: EntryPoint | None, chains: Chains
) -> None:
    """Pair variables by binding, name and type. Those that look alike keep the module's order."""
    declared: dict[tuple[int, int] | None, list[Variable]] = {}
    for twin in known.shader.variables:
        declared.setdefault(_slot(twin), []).append(twin)
    alike: dict[tuple[Variable, ...], list[Variable]] = {}
    for variable in shader.variables:
        slot = _slot(variable)
        if slot is None:
            continue
        rivals = declared.get(slot, [])
        twins = [twin for twin in rivals if _may_be(variable, twin)]
        if twins:
            alike.setdefault(tuple(twins), []).append(variable)
        elif known.is_module and (rivals or chains.roots(variable)):
            there = " and ".join([_described(rival) for rival in rivals[:4]])
            raise known.mismatch(_described(variable), there or "nothing there")
    for group, variables in alike.items():
        twins = list(group)
        if len(twins) != len(variables) and entry is not None:
            used = variables_reached(entry.function)
            twins = [twin for twin in twins if twin in used or twin in entry.interface]
        if len(twins) == len(variables):
            for variable, twin in zip(variables, twins):
                _take_over(known, chains.roots(variable), variable, twin)
        elif any([chains.roots(variable) for variable in variables]):
            there = f"{len(group)} such variables, and nothing tells which is meant"
            raise known.mismatch(_described(variables[0]), there)


def _take_over(known: KnownTypes, roots: list[Deref], variable: Variable, twin: Variable) -> None:
    retyping = Retyping(known, roots, twin.type)
    if retyping.problem is not None:
        raise retyping.problem
    retyping.apply()
    variable.type, variable.decorations = twin.type, plain_decorations(twin.decorations)
    variable.descriptor_set, variable.binding = twin.descriptor_set, twin.binding


def match_descriptors(shader: Shader, known: KnownTypes, chains: Chains) -> None:
    """Give each cast of a descriptor the block that the module has on that set and binding."""
    groups: dict[tuple[int, int, int, types.Type], list[Deref]] = {}
    for cast, index in _descriptor_casts(chains):
        key = (cast.modes, DESC_SET.of(index), BINDING.of(index), cast.pointee)
        groups.setdefault(key, []).append(cast)
    for (mode, number, binding, seen), casts in groups.items():
        bound = [
            twin
            for twin in known.shader.variables
            if (twin.descriptor_set, twin.binding) == (number, binding)
        ]
        twins = [t for t in bound if t.mode == mode and fits(seen, without_arrays(t.type))]
        if not twins and (bound or known.is_module):
            name = modes.mask_text(mode, modes.MODE_NAMES)
            there = " and ".join([_described(twin) for twin in bound[:4]])
            what = f"`{name} {spelled(seen)}` at set {number}, binding {binding}"
            raise known.mismatch(what, there or "nothing there", casts[0].line)
        for cast in casts if twins else []:
            twin = _view_of(known, cast, twins)
            if not any([_is_declaration_of(variable, twin) for variable in shader.variables]):
                declared = twin.copy()
                declared.space = cast.type.space
                declared.decorations = plain_decorations(twin.decorations)
                shader.variables.append(declared)


def _is_declaration_of(variable: Variable, twin: Variable) -> bool:
    place = (variable.mode, variable.descriptor_set, variable.binding)
    return variable.type is twin.type and place == (twin.mode, twin.descriptor_set, twin.binding)


def _view_of(known: KnownTypes, cast: Deref, twins: list[Variable]) -> Variable:
    """Of the variables on one binding, retype the cast for the one whose members it uses."""
    trials = [(twin, Retyping(known, [cast], without_arrays(twin.type))) for twin in twins]
    fitting = [(twin, trial) for twin, trial in trials if trial.problem is None]
    problem = trials[0][1].problem
    if not fitting and problem is not None:
        raise problem
    twin, chosen = fitting[0]
    if not all([_reach_same_bytes(chosen, other) for _, other in fitting[1:]]):
        what = f"`{spelled(cast.pointee)}` at binding {twin.binding}"
        there = f"{len(fitting)} layouts for it, and nothing tells which is meant"
        raise known.mismatch(what, there, cast.line)
    chosen.apply()
    return twin


def _reach_same_bytes(one: Retyping, other: Retyping) -> bool:
    for step, member in one.members.items():
        parent = step.parent
        assert parent is not None
        mine = one.pointees[parent].members[member]
        theirs = other.pointees[parent].members[other.members[step]]
        if mine.offset != theirs.offset or not same_layout(mine.type, theirs.type):
            return False
    return True


def _descriptor_casts(chains: Chains) -> list[tuple[Deref, Intrinsic]]:
    found = [(cast, resource_index_of(cast)) for cast in chains.casts if cast.modes & _BUFFERS]
    return [(cast, index) for cast, index in found if index is not None]


def declare_descriptors(shader: Shader, chains: Chains) -> None:
    """Struct lines name no sets, but the descriptors do. Declare a variable for each of those."""
    for cast, index in _descriptor_casts(chains):
        if cast.pointee.is_open or cast.pointee.kind != types.STRUCT:
            continue
        number, binding = DESC_SET.of(index), BINDING.of(index)
        variables = [
            variable
            for variable in shader.variables
            if _slot(variable) == (cast.modes, binding)
            and without_arrays(variable.type) is cast.pointee
        ]
        if any([variable.descriptor_set == number for variable in variables]):
            continue
        variables = [variable for variable in variables if variable.descriptor_set < 0]
        if not variables:  # Mesa has removed it, since no deref names it
            is_single = all(
                [
                    constant_int(other.srcs[0]) == 0
                    for _, other in _descriptor_casts(chains)
                    if other.indices == index.indices
                ]
            )
            type = cast.pointee if is_single else types.array(cast.pointee, types.UNSIZED)
            variables = [Variable("", type, cast.type.space)]
            shader.variables += variables
        variables[0].descriptor_set, variables[0].binding = number, binding


def bind_opengl_blocks(shader: Shader, chains: Chains) -> None:
    """Only OpenGL names a block by its variable. It has one set, which SPIR-V numbers 0."""
    for mode in (modes.UBO, modes.SSBO):
        blocks = [
            variable
            for variable in shader.variables
            if variable.mode == mode and variable.descriptor_set < 0 and chains.roots(variable)
        ]
        bindings = [max(block.binding, 0) for block in blocks]
        if len(set(bindings)) < len(bindings):
            bindings = list(range(len(blocks)))
            shader.notes.append(
                f"{modes.MODE_NAMES[mode]} blocks share one binding in the dump, so they were "
                "numbered in the order of their declarations: bind them accordingly"
            )
        for block, binding in zip(blocks, bindings):
            if without_arrays(block.type).members and not without_arrays(block.type).is_open:
                block.descriptor_set, block.binding = 0, binding


def match_arguments(shader: Shader, known: KnownTypes, entry: EntryPoint, chains: Chains) -> None:
    """Mesa keeps a kernel's arguments in variables, and prints a pointer as an integer."""
    params = entry.function.params
    holders = modes.SHADER_IN | modes.UNIFORM | modes.IMAGE
    arguments = [v for v in shader.variables if v.mode & holders and v.location >= 0]
    for index, param in enumerate(params):
        if index not in [variable.location for variable in arguments]:  # it was removed as unused
            shader.variables.append(Variable(param.name, param.type, types.space(modes.UNIFORM)))
            shader.variables[-1].location = index
    for variable in arguments:
        if variable.location >= len(params):
            there = f"{len(params)} in {entry.name}"
            raise known.mismatch(f"argument {variable.location}", there)
        type = params[variable.location].type
        if type.kind == types.POINTER and variable.type.is_aggregate:
            type = type.element  # it is passed by value
        if not fits(variable.type, type):
            what = f"`{spelled(variable.type)}` as argument {variable.location}"
            raise known.mismatch(what, f"`{spelled(type)}`")
        retyping = Retyping(known, chains.roots(variable), type)
        if retyping.problem is not None:
            raise retyping.problem
        if type.kind != types.POINTER or type.bit_size == variable.type.bit_size:
            retyping.apply()
            variable.type = type
