"""Gives an array of arrays of bindings the one dimension that Vulkan allows, in row order."""

from __future__ import annotations

from nirpy.analysis.references import variable_derefs
from nirpy.ir import Builder, Deref, Shader, Value, Variable
from nirpy.ir.instructions import DEREF_ARRAY
from nirpy.ir.modes import NON_UNIFORM
from nirpy.ir.types import ARRAY, U32, UNSIZED, array
from nirpy.manager.protocol import Context
from nirpy.rewrite.addresses import resized_integer


def flatten_bindings(shader: Shader, variable: Variable, context: Context) -> bool:
    """Merge the outer two dimensions, if every access indexes both."""
    outer, inner = variable.type, variable.type.element
    if outer.length_spec or inner.length_spec or inner.kind != ARRAY or inner.length == UNSIZED:
        return False
    roots = [root for each in shader.functions for root in variable_derefs(each).get(variable, [])]
    rows = [row for root in roots for row in root.users()]
    elements = [element for row in rows for element in row.users()]
    if not all(isinstance(each, Deref) and each.step == DEREF_ARRAY for each in rows + elements):
        return False
    if not context.rewrite("flatten an array of bindings"):
        return False
    length = UNSIZED if outer.length == UNSIZED else outer.length * inner.length
    variable.type = array(inner.element, length)
    for root in roots:
        root.type = variable.pointer_type
        root.touch()
    for element in elements:
        assert element.body is not None
        builder, row = Builder(element.body.function), element.srcs[0]
        assert isinstance(row, Deref)
        builder.move_before(element)
        indices: list[Value] = [row.srcs[1], element.srcs[1]]
        major, minor = [resized_integer(builder, index, U32, "i") for index in indices]
        flat = builder.op("iadd", builder.op("imul", major, shader.integer(inner.length)), minor)
        for part in [row, *indices]:
            element.flags |= part.flags & NON_UNIFORM
        element.set_src(0, row.srcs[0])
        element.set_src(1, flat)
    for unused in rows:
        unused.remove()
    return True
