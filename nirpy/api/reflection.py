"""What a host program must know to use a shader: entry points, bindings and their layouts."""

from __future__ import annotations

import attrs

from nirpy.analysis.references import variables_reached
from nirpy.api.reading import require_shader
from nirpy.formats.text import Namer
from nirpy.ir import EntryPoint, Shader, Type, Variable, host
from nirpy.ir import modes as m
from nirpy.ir import types as t
from nirpy.ir.layout import layout_of
from nirpy.ir.specialization import (
    STAGES_WITH_WORKGROUPS,
    Specialization,
    formula,
    is_required,
    spec_id,
)

_BUFFER_KINDS = {m.UBO: "uniform_buffer", m.SSBO: "storage_buffer", m.PUSH_CONST: "push_constant"}
_HANDLE_KINDS = {t.TEXTURE: "texture", t.SAMPLER: "sampler", t.SAMPLED_TEXTURE: "sampled_texture"}


@attrs.frozen
class TypeLayout:
    """Bytes of a type in a buffer.

    `size` runs to the last byte in use, and leaves out a run-time array. `length`, `stride` and
    `element` describe arrays and matrices; `length` is None for a run-time array.
    """

    type: str
    size: int
    length: int | None = None
    stride: int = 0
    row_major: bool = False
    element: TypeLayout | None = None
    members: tuple[MemberLayout, ...] = ()


@attrs.frozen
class MemberLayout:
    name: str
    offset: int
    layout: TypeLayout


@attrs.frozen
class Binding:
    """A resource. `count` is 1, or the length of an array of them, or None if that is open.

    `kind` is uniform_buffer, storage_buffer, push_constant, texture, storage_texture, sampler,
    sampled_texture or opaque. Only buffers have a `layout`, and only if the input gave one.
    """

    name: str
    kind: str
    set: int | None
    binding: int | None
    count: int | None
    read_only: bool
    layout: TypeLayout | None


@attrs.frozen
class Argument:
    """A stage's input or output, or a kernel's parameter."""

    name: str
    type: str
    location: int | None = None
    builtin: str = ""


@attrs.frozen
class EntryPointInfo:
    """`bindings` are those that its code uses.

    `workgroup_size` is empty unless it is fixed. Where constants decide it,
    `workgroup_size_formulas` has the steps that compute each axis. `pipeline_settings` names
    what the host must turn on: Vulkan's `depthClampEnable` and `uniformBufferStandardLayout`, and
    Metal's `preserveInvariance`.
    """

    name: str
    stage: str
    workgroup_size: tuple[int, ...]
    parameters: tuple[Argument, ...]
    inputs: tuple[Argument, ...]
    outputs: tuple[Argument, ...]
    bindings: tuple[Binding, ...]
    workgroup_size_formulas: tuple[list[dict[str, object]], ...] = attrs.field(
        default=(), hash=False
    )
    pipeline_settings: tuple[str, ...] = ()
    required_subgroup_size: int | None = None


@attrs.frozen
class SpecializationConstant:
    """One that is `required` has no default."""

    name: str
    id: int
    type: str
    required: bool = False


@attrs.frozen
class Reflection:
    entry_points: tuple[EntryPointInfo, ...]
    bindings: tuple[Binding, ...]
    specialization_constants: tuple[SpecializationConstant, ...]


def reflect(shader: Shader) -> Reflection:
    """The shader's entry points, bindings and specialization constants."""
    require_shader(shader)
    namer = Namer(shader)
    layouts: dict[Type, TypeLayout] = {}
    bindings = {v: found for v in shader.variables if (found := _binding(v, namer, layouts))}
    constants: dict[int, SpecializationConstant] = {}
    for declared in shader.declarations:
        id = spec_id(declared)
        if id is not None and not (id in constants and constants[id].name):
            type = namer.type(declared.type)
            constants[id] = SpecializationConstant(declared.name, id, type, is_required(declared))
    entries = [_entry_point(shader, entry, namer, bindings) for entry in shader.entry_points]
    return Reflection(tuple(entries), tuple(bindings.values()), tuple(constants.values()))


def _entry_point(
    shader: Shader, entry: EntryPoint, namer: Namer, bindings: dict[Variable, Binding]
) -> EntryPointInfo:
    used = variables_reached(entry.function)
    interface = {*used, *entry.interface}

    def arguments(mode: int) -> tuple[Argument, ...]:
        return tuple(
            Argument(v.name, namer.type(v.type), _if_set(v.location), v.builtin)
            for v in shader.variables
            if v.mode == mode and v in interface
        )

    has_open_size = entry.stage in STAGES_WITH_WORKGROUPS and not entry.workgroup_size
    extents = Specialization(shader).workgroup_extents(entry) if has_open_size else ()
    return EntryPointInfo(
        entry.name,
        entry.stage,
        entry.workgroup_size,
        tuple(Argument(param.name, namer.type(param.type)) for param in entry.function.params),
        arguments(m.SHADER_IN),
        arguments(m.SHADER_OUT),
        tuple(binding for variable, binding in bindings.items() if variable in used),
        tuple(formula(extent) for extent in extents),
        host.pipeline_settings(shader, entry),
        host.required_subgroup_size(shader, entry),
    )


def _binding(variable: Variable, namer: Namer, layouts: dict[Type, TypeLayout]) -> Binding | None:
    type = variable.type
    count: int | None = 1
    # An array with a stride is a buffer's content, not an array of buffers.
    while type.kind == t.ARRAY and not type.stride:
        count = None if count is None or type.length == t.UNSIZED else count * type.length
        type = type.element
    layout = None
    if kind := _BUFFER_KINDS.get(variable.mode):
        if layout_of(type).is_explicit:
            layout = _layout(type, namer, layouts)
    elif variable.mode in (m.UNIFORM, m.IMAGE) and type.is_handle:
        shape = type.shape
        is_storage = shape is not None and shape.sampled == 2 and shape.dim != "SubpassData"
        kind = "storage_texture" if is_storage else _HANDLE_KINDS.get(type.kind, "opaque")
    else:
        return None
    members_read_only = bool(type.members) and all(x.access & m.READ_ONLY for x in type.members)
    return Binding(
        variable.name or type.name,
        kind,
        _if_set(variable.descriptor_set),
        _if_set(variable.binding),
        count,
        kind not in ("storage_buffer", "storage_texture")
        or bool(variable.access & m.READ_ONLY)
        or members_read_only,
        layout,
    )


def _layout(type: Type, namer: Namer, known: dict[Type, TypeLayout]) -> TypeLayout:
    if type in known:
        return known[type]
    measured = layout_of(type)
    if type.kind == t.STRUCT:
        members = [
            MemberLayout(member.name, offset, _layout(member.type, namer, known))
            for member, offset in zip(type.members, measured.offsets)
        ]
        size = max([member.offset + member.layout.size for member in members], default=0)
        made = TypeLayout(namer.type(type), size, members=tuple(members))
    elif type.kind in (t.ARRAY, t.MATRIX):
        length = None if type.length == t.UNSIZED else type.length
        element = _layout(type.element, namer, known)
        size = measured.step * (length - 1) + element.size if length else 0
        made = TypeLayout(namer.type(type), size, length, type.stride, type.row_major, element)
    else:
        made = TypeLayout(namer.type(type), measured.extent)
    known[type] = made
    return made


def _if_set(number: int) -> int | None:
    return number if number >= 0 else None
