"""Which bindings are promised not to overlap any other.

Passes go by the RESTRICT bit alone. A `Restrict` decoration is the promise as SPIR-V states it,
and only that is passed on to a driver.
"""

from __future__ import annotations

from typing import Final

from nirpy.ir.modes import IMAGE, RESTRICT, SSBO, UBO, UNIFORM
from nirpy.ir.shader import Shader
from nirpy.ir.types import without_arrays
from nirpy.ir.values import Decoration, Variable

DECLARED_RESTRICT: Final = Decoration("Restrict")
DECLARED_ALIASED: Final = Decoration("Aliased")


def is_declared_restrict(variable: Variable) -> bool:
    """glslang puts the decoration on each member of a block."""
    members = without_arrays(variable.type).members
    on_members = [DECLARED_RESTRICT in member.decorations for member in members]
    return DECLARED_RESTRICT in variable.decorations or (bool(members) and all(on_members))


def restrict_as_declared(variable: Variable) -> None:
    """Set the bit by the decorations."""
    variable.access &= ~RESTRICT
    if is_declared_restrict(variable) and DECLARED_ALIASED not in variable.decorations:
        variable.access |= RESTRICT


def restrict_bindings(shader: Shader) -> None:
    """Promise that no two bindings overlap, except those that are declared `Aliased`."""
    for variable in shader.variables:
        is_bound = variable.mode & (UBO | SSBO | UNIFORM | IMAGE)
        if is_bound and DECLARED_ALIASED not in variable.decorations:
            variable.access |= RESTRICT
