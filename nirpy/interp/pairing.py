"""Line two programs up: which variable stands for which.

Bindings, locations and built-ins identify most of what a host sees. Workgroup memory, ray payloads
and OpenGL's loose uniforms have just a name, and an optimizer may strip that.
"""

from __future__ import annotations

from collections import Counter

from nirpy.interp import interface
from nirpy.ir import modes
from nirpy.ir.instructions import Deref
from nirpy.ir.layout import layout_of
from nirpy.ir.shader import Shader
from nirpy.ir.values import Variable


def paired_keys(a: Shader, a_keys: dict[Variable, str], b: Shader) -> dict[Variable, str]:
    """The keys of `b`'s variables, each that of its counterpart in `a` if it has one."""
    keys = interface.variable_keys(b)
    mine, theirs = _known_by_name(a, a_keys), _known_by_name(b, keys)
    if [(v.mode, v.name) for v in mine] == [(v.mode, v.name) for v in theirs]:
        return keys
    counts = [Counter([(v.mode, v.name) for v in side]) for side in (mine, theirs)]
    unique = {
        name for name, count in counts[0].items() if name[1] and count == counts[1][name] == 1
    }
    originals, candidates = [
        _by_shape([v for v in side if (v.mode, v.name) not in unique]) for side in (mine, theirs)
    ]
    for shape, group in candidates.items():
        keys.update({variable: f"{keys[variable]} of B" for variable in group})
        twins = originals.get(shape, [])
        if len(twins) != len(group):
            twins, group = _used(a, twins), _used(b, group)
        # Unpaired workgroup memory is only left out of the comparison, which beats a wrong guess.
        if len(twins) == len(group) or shape[0] != modes.SHARED:
            keys.update({variable: a_keys[twin] for variable, twin in zip(group, twins)})
    return keys


def _known_by_name(shader: Shader, keys: dict[Variable, str]) -> list[Variable]:
    arguments = interface.argument_variables(shader)
    return [
        variable
        for variable in shader.variables
        if not variable.mode & modes.PRIVATE_MODES
        and not interface.host_key(variable)
        and not interface.is_buffer_key(keys[variable])
        and variable not in arguments
    ]


def _by_shape(variables: list[Variable]) -> dict[tuple[int, ...], list[Variable]]:
    groups: dict[tuple[int, ...], list[Variable]] = {}
    for variable in variables:
        shape = variable.mode, variable.location, variable.binding, layout_of(variable.type).extent
        groups.setdefault(shape, []).append(variable)
    return groups


def _used(shader: Shader, variables: list[Variable]) -> list[Variable]:
    used = {instr.variable for instr in shader.instructions() if isinstance(instr, Deref)}
    return [variable for variable in variables if variable in used]
