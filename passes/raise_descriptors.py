"""Start the address of a buffer at its variable, where Mesa starts it at a descriptor.

    %i = @vulkan_resource_index (%n) (desc_set=0, binding=1)  =>  %v = deref_var &data
    %d = @load_vulkan_descriptor (%i)                             %b = deref_array &(*%v)[%n]
    %b = deref_cast (Data *)%d

The variable is the one with that set, binding and block, so both forms name the same bytes. Mesa
calls every binding `restrict` that is not `Aliased`, while descriptors may always alias. The
variable therefore stays restrict only if it is decorated so.

A dump has no sets without `--types-from`, and its chains then stay. So does a descriptor that goes
through a phi or a call.
"""

from __future__ import annotations

from nirpy.analysis.buffer_views import binding_key, block_dimensions, resource_index_of
from nirpy.ir import Builder, Deref, Intrinsic, Shader, Value, Variable
from nirpy.ir.instructions import DEREF_CAST
from nirpy.ir.modes import NON_UNIFORM, SSBO, UBO
from nirpy.ir.ops.index_table import BINDING, DESC_SET
from nirpy.ir.restrict import restrict_as_declared
from nirpy.ir.types import U32, UNSIZED, pointer, without_arrays
from nirpy.ir.values import constant_int
from nirpy.manager.protocol import Context, shader_pass
from nirpy.rewrite.control import builder_before


def raise_descriptors(shader: Shader, context: Context) -> bool:
    variables = {
        (binding_key(variable), without_arrays(variable.type)): variable
        for variable in reversed(shader.variables)
        if variable.mode in (UBO, SSBO)
    }
    progress = False
    for function in shader.functions if variables else []:
        for cast in function.derefs():
            index = resource_index_of(cast) if cast.step == DEREF_CAST else None
            if index is None:
                continue
            key = (cast.modes, DESC_SET.of(index), BINDING.of(index))
            variable = variables.get((key, cast.pointee))
            if variable is None or not _can_select(variable, index.srcs[0]):
                continue
            if context.rewrite("start an address at its variable", cast):
                _raise(cast, index, variable)
                progress = True
    return progress


def _can_select(variable: Variable, element: Value) -> bool:
    dimensions = block_dimensions(variable.type)
    if not dimensions:
        return constant_int(element) == 0
    return all(inner.length != UNSIZED and not inner.length_spec for inner in dimensions[1:])


def _raise(cast: Deref, index: Intrinsic, variable: Variable) -> None:
    restrict_as_declared(variable)
    builder, descriptor = builder_before(cast), cast.srcs[0]
    block = builder.deref_var(variable)
    for element in _elements(builder, variable, index.srcs[0]):
        block = builder.deref_array(block, element)
        block.flags |= index.flags & NON_UNIFORM
    cast.replace_with(block)
    pending = [block]
    while pending:  # a descriptor is wider than the address of a variable
        parent = pending.pop()
        for step in parent.users():
            if isinstance(step, Deref) and step.modes == parent.modes:
                step.type = pointer(step.pointee, parent.type.space, step.type.stride)
                pending.append(step)
    for link in (descriptor, index):
        if isinstance(link, Intrinsic) and link.body is not None and link.use_count == 0:
            link.remove()
    # Older versions ask the index for the buffer's size. Alone, it is what lowering would make.
    names = {user.op.name if isinstance(user, Intrinsic) else "" for user in index.users()}
    if names == {"get_ssbo_size"}:
        index.type = U32


def _elements(builder: Builder, variable: Variable, number: Value) -> list[Value]:
    """An index for each dimension, from the number of a block counted row by row."""
    dimensions = block_dimensions(variable.type)
    elements: list[Value] = []
    for array in reversed(dimensions[1:]):
        length = builder.shader.integer(array.length, number.type)
        elements.insert(0, builder.op("umod", number, length))
        number = builder.op("udiv", number, length)
    return [number, *elements] if dimensions else []


PASS = shader_pass(
    "raise_descriptors",
    "Turn Mesa's descriptor chains into derefs of buffer variables",
    raise_descriptors,
)
