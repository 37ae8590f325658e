"""The smaller flags that change what a host sees of a shader."""

from __future__ import annotations

from itertools import pairwise

from nirpy.analysis.references import variables_reached
from nirpy.errors import UnsupportedError
from nirpy.ir import Shader, Variable
from nirpy.ir.types import SAMPLER, without_arrays
from nirpy.ir.values import Decoration

_RECONVERGENCE = Decoration("MaximallyReconvergesKHR")
_RECONVERGENCE_EXTENSION = Decoration("Extension", ("SPV_KHR_maximal_reconvergence",))


def freeze(shader: Shader, _: object) -> None:
    from nirpy.ir.freezing import freeze_constants

    freeze_constants(shader, {}, freeze_rest=True)


def fold_frozen(shader: Shader, _: object) -> None:
    from nirpy.ir.freezing import freeze_constants

    freeze_constants(shader, {})


def switch_set(shader: Shader, sets: tuple[int, int]) -> None:
    for variable in shader.variables:
        if variable.descriptor_set == sets[0]:
            variable.descriptor_set = sets[1]


def set_reconvergence(shader: Shader, is_maximal: bool) -> None:
    if is_maximal and any(entry.stage == "kernel" for entry in shader.entry_points):
        raise UnsupportedError("maximal reconvergence is for Vulkan, and this is an OpenCL kernel")
    for entry in shader.entry_points:
        entry.modes = [mode for mode in entry.modes if mode != _RECONVERGENCE]
        entry.modes += [_RECONVERGENCE] * is_maximal
    shader.preamble = [fact for fact in shader.preamble if fact != _RECONVERGENCE_EXTENSION]
    shader.preamble += [_RECONVERGENCE_EXTENSION] * is_maximal


def allow_inlining(shader: Shader, _: object) -> None:
    for function in shader.functions:
        function.dont_inline = False


def resolve_binding_conflicts(shader: Shader, _: object) -> None:
    """Of two bindings that one entry point uses at one number, the later moves up by one.

    A sampler counts as later than its image. The move may push up the bindings after it.
    """
    ordered = sorted((v for v in shader.variables if v.binding >= 0), key=_place)
    users = [variables_reached(entry.function) for entry in shader.entry_points]
    before: dict[Variable, list[Variable]] = {variable: [] for variable in ordered}
    for used in users:
        for earlier, later in pairwise(variable for variable in ordered if variable in used):
            if earlier.descriptor_set == later.descriptor_set:
                before[later].append(earlier)
    for variable in ordered:
        variable.binding = max([variable.binding, *(v.binding + 1 for v in before[variable])])


def _place(variable: Variable) -> tuple[int, int, bool]:
    return variable.descriptor_set, variable.binding, without_arrays(variable.type).kind == SAMPLER
