"""Closes the structs of a dump by their names, where no binding says which definition is meant."""

from __future__ import annotations

from nirpy.formats.text.mesa.known_types import KnownTypes, around, fits, names_agree, spelled
from nirpy.formats.text.mesa.retyping import Chains, Retyping, same_layout
from nirpy.ir import modes, types
from nirpy.ir.block_layout import without_layout
from nirpy.ir.instructions import Deref, Intrinsic
from nirpy.ir.layout import layout_of
from nirpy.ir.shader import Shader
from nirpy.ir.types import ARRAY, STRUCT, Type, without_arrays
from nirpy.ir.values import Variable


def close_structs(shader: Shader, known: KnownTypes, chains: Chains, is_kernel: bool) -> None:
    """All uses of one name get one definition, so that they still agree with each other.

    A struct stays open if no definition has its name, or if several fit that are not alike.
    """
    laid_out = 0 if is_kernel else modes.BLOCK_MODES | modes.GLOBAL
    uses: dict[tuple[Type, int], list[Variable | Deref]] = {}
    for variable in shader.variables + [local for f in shader.functions for local in f.locals]:
        key = (without_arrays(variable.type), variable.mode & laid_out)
        uses.setdefault(key, []).append(variable)
    for cast in chains.casts:
        if not cast.modes & laid_out & modes.GLOBAL:
            uses.setdefault((without_arrays(cast.pointee), cast.modes & laid_out), []).append(cast)
    bare: dict[Type, Type] = {}
    for (seen, mode), found in uses.items():
        if not seen.is_open:
            continue
        candidates = _definitions(known, seen, mode)
        if not mode and not is_kernel:
            candidates = [bare.setdefault(each, without_layout(each)) for each in candidates]
        elif mode & modes.BLOCK_MODES:
            candidates = [_as_block(each) for each in candidates]
        _close(known, chains, found, candidates)
    for cast in chains.casts:  # in program order, so a loaded pointer has its type by now
        if cast.modes & laid_out & modes.GLOBAL and cast.pointee.kind in (ARRAY, STRUCT):
            _close_target(known, cast)


def _definitions(known: KnownTypes, seen: Type, mode: int) -> list[Type]:
    found = [each for each in known.structs if each.name == seen.name]
    if known.is_module and not found:
        found = [each for each in known.structs if names_agree(seen.name, each.name)]
    explicit = [each for each in found if layout_of(each).is_explicit]
    blocks = [each for each in explicit if each.is_block] if mode & modes.BLOCK_MODES else []
    return blocks or (explicit if mode else []) or found


def _close_target(known: KnownTypes, cast: Deref) -> None:
    """What a buffer address points to. One that is loaded from a block says so itself."""
    address, seen = cast.srcs[0], cast.pointee
    candidates = [target for target in known.targets if fits(seen, target)]
    if isinstance(address, Intrinsic) and address.op.name == "load_deref":
        stored = address.srcs[0].type.element
        if stored.kind == types.POINTER and stored.element in candidates:
            candidates = [stored.element]
    if not candidates and seen.kind == STRUCT:
        candidates = _definitions(known, seen, modes.GLOBAL)
    trials = [Retyping(known, [cast], candidate) for candidate in candidates]
    fitting = [trial for trial in trials if trial.problem is None]
    if fitting and all([same_layout(fitting[0].type, trial.type) for trial in fitting]):
        fitting[0].apply()
    elif fitting and not without_arrays(seen).is_open:  # nothing would mark its stride as unknown
        there = "several strides for it, and nothing tells which is meant"
        raise known.mismatch(f"a pointer to `{spelled(seen)}`", there, cast.line)


def _as_block(struct: Type) -> Type:
    if struct.is_block:
        return struct
    block = types.struct(struct.name, struct.members)
    block.is_block, block.decorations = True, struct.decorations
    return block


def _close(
    known: KnownTypes, chains: Chains, uses: list[Variable | Deref], candidates: list[Type]
) -> None:
    chosen: list[Retyping] = []
    refused: list[Retyping] = []
    for candidate in candidates:
        trials = [
            Retyping(known, chains.roots(use), around(use.type, candidate))
            if isinstance(use, Variable)
            else Retyping(known, [use], around(use.pointee, candidate))
            for use in uses
        ]
        problems = [trial for trial in trials if trial.problem is not None]
        if problems:
            refused.append(problems[0])
        elif not chosen:
            chosen = trials
        elif not same_layout(chosen[0].type, trials[0].type):
            return
    if not chosen and len(refused) == 1 and not known.is_module:
        problem = refused[0].problem
        assert problem is not None
        raise problem
    for use, trial in zip(uses, chosen):
        trial.apply()
        if isinstance(use, Variable):
            use.type = trial.type
