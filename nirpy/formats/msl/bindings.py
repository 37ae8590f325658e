"""Assigns Metal's slots to a shader's bindings, around those that the user has chosen."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import Final, final

from nirpy.analysis.texture_uses import is_handle
from nirpy.analysis.textures import innermost
from nirpy.errors import UnsupportedError, UsageError
from nirpy.formats.msl.options import MslOptions
from nirpy.formats.msl.syntax import refuse
from nirpy.formats.msl.usage import Needs, ends_unsized
from nirpy.ir import modes, types
from nirpy.ir.host import clamps_depth
from nirpy.ir.restrict import DECLARED_ALIASED
from nirpy.ir.shader import EntryPoint, Shader
from nirpy.ir.types import ARRAY, UNSIZED
from nirpy.ir.values import Variable

SLOT_COUNTS: Final = {"buffer": 31, "texture": 128, "sampler": 16}
DEFAULT_BUFFERS: Final = {"push_constants_buffer": 29, "sizes_buffer": 30, "depth_range_buffer": 28}

_RESOURCE_MODES: Final = (modes.UNIFORM, modes.UBO, modes.SSBO)

_SLOT_KEYS: Final = ("buffer", "texture", "sampler", "sampler_buffer", "id", "sampler_id")
_MAP_KEYS: Final = {
    "": (
        "bindings",
        "groups",
        *DEFAULT_BUFFERS,
        "argument_buffers",
        "entry_points",
        "constants",
        "compile_options",
    ),
    "bindings": ("group", "binding", *_SLOT_KEYS, "size_index", "name", "type", "count"),
    "groups": ("group", "buffer"),
}


@final
class Slot:
    """A run of `count` indices in one of Metal's tables. `key` names it in the JSON."""

    def __init__(self, owner: str, key: str, table: str, count: int = 1) -> None:
        self.owner = owner
        self.key = key
        self.table = table
        self.count = count
        self.index = -1
        self.at_least = 0


@final
class Resource:
    """A buffer, texture or sampler, or an array of them. A combined texture has two slots."""

    def __init__(self, variable: Variable) -> None:
        self.variable = variable
        self.name = variable.name or innermost(variable.type).name
        self.group = max(variable.descriptor_set, 0)
        # A Mesa dump shows bindings but no sets, so equal bindings may be different resources.
        self.is_group_lost = variable.descriptor_set < 0 <= variable.binding
        self.is_buffer = variable.mode != modes.UNIFORM
        self.is_array = False
        self.is_table = False  # an array without a length, read from a buffer of descriptors
        self.count = 1
        self.type = variable.type
        self.slots: list[Slot] = []
        self.size: Slot | None = None  # set only if the code asks for the size
        self.reserved_size: Slot | None = None
        self.first_view = self  # of the buffer variables that share this binding
        self.may_alias = DECLARED_ALIASED in variable.decorations
        if innermost(self.type).kind == types.OPAQUE:
            refuse(f"'{self.name}', of the type {innermost(self.type).name}")
        if not self.is_buffer and not is_handle(self.type):
            refuse(f"the uniform '{self.name}' of type {self.type!r}, which is in no block")
        while self.type.kind == ARRAY and (not self.is_buffer or innermost(self.type).is_block):
            if self.type.length_spec is not None:
                refuse(f"'{self.name}', an array of resources with a specializable length")
            self.is_array = True
            self.is_table = self.is_table or self.type.length == UNSIZED
            self.count *= max(self.type.length, 1)
            self.type = self.type.element

    def add_slots(self, argument_buffers: bool) -> None:
        first = "sampler" if self.type.kind == types.SAMPLER else "texture"
        keys = [("buffer" if self.is_buffer or self.is_table else first, "id")]
        if self.type.kind == types.SAMPLED_TEXTURE:
            keys.append(("sampler_buffer" if self.is_table else "sampler", "sampler_id"))
        for direct, indirect in keys:
            key, table = direct, direct.removeprefix("sampler_")
            if argument_buffers:
                key, table = indirect, f"id in group {self.group}"
            slot = Slot(f"'{self.name}'", key, table, 1 if self.is_table else self.count)
            slot.at_least = max(self.variable.binding, 0) if argument_buffers else 0
            self.slots.append(slot)


@final
class Bindings:
    """One assignment for the whole output, so that its entry points agree.

    A resource that is declared has its slots whether or not the code uses it, so they stay
    where they are when a pass removes a use. `resources`, `groups` and `special` hold those in use.
    """

    def __init__(
        self, shader: Shader, entries: list[EntryPoint], needs: list[Needs], options: MslOptions
    ) -> None:
        self.argument_buffers = options.argument_buffers
        used = {variable: None for each in needs for variable in each.variables}
        declared = _declared(shader, entries, used)
        self._declared: list[Resource] = []
        self._groups: dict[int, Slot] = {}
        self._special: dict[str, Slot] = {}
        self.resources: dict[Variable, Resource] = {}
        self.groups: dict[int, Slot] = {}
        self.special: dict[str, Slot] = {}
        if any([variable.mode == modes.PUSH_CONST for variable in shader.variables]):
            is_used = any([variable.mode == modes.PUSH_CONST for variable in used])
            self._add_special("push_constants_buffer", is_used)
        self._make_slots(declared, used, {variable for each in needs for variable in each.measured})
        if any([clamps_depth(shader, entry) for entry in entries]):
            self._add_special("depth_range_buffer", True)
        for each in needs:
            self._mark_aliases(each)
        if options.bindings is not None:
            self._take(options.bindings)
        self._assign()

    def _make_slots(
        self, declared: list[Variable], used: Container[Variable], measured: set[Variable]
    ) -> None:
        holders: dict[object, Resource] = {}  # the first variable of each binding has its slots
        views: dict[object, Resource] = {}
        sizes: dict[object, Slot] = {}
        for variable in declared:
            try:
                resource = Resource(variable)
            except UnsupportedError:
                if variable in used:
                    raise
                continue
            if resource.is_group_lost and self.argument_buffers:
                refuse(f"an argument buffer for '{resource.name}', which has no descriptor set")
            key: object = variable
            if resource.is_buffer and not resource.is_array and _is_placed(variable):
                key = (resource.group, variable.binding, variable.mode)
            holder = holders.setdefault(key, resource)
            if holder is resource:
                resource.add_slots(self.argument_buffers)
                self._declared.append(resource)
            if variable in measured and resource.is_table:
                refuse(f"the length of a buffer in '{resource.name}', an unsized array")
            if variable in measured or (resource.is_buffer and ends_unsized(resource.type)):
                size = Slot(f"'{holder.name}'", "size_index", "size index", holder.count)
                holder.reserved_size = sizes.setdefault(key, size)
                self._add_special("sizes_buffer", variable in measured)
            if self.argument_buffers:
                group = Slot(f"group {resource.group}", "buffer", "buffer")
                self._groups.setdefault(resource.group, group).at_least = resource.group
            if variable in used:
                self.resources[variable] = resource
                first = resource.first_view = views.setdefault(key, resource)
                first.slots = holder.slots
                if variable in measured:
                    first.size = holder.reserved_size
                if self.argument_buffers:
                    self.groups[resource.group] = self._groups[resource.group]

    def _add_special(self, key: str, is_used: bool) -> None:
        slot = self._special.setdefault(key, Slot(key, key, "buffer"))
        if is_used:
            self.special[key] = slot

    def _mark_aliases(self, needs: Needs) -> None:
        seen: dict[Resource, Resource] = {}
        for variable in needs.variables:
            resource = self.resources.get(variable)
            if resource is not None:
                other = seen.setdefault(resource.first_view, resource)
                if other is not resource and variable.mode == modes.SSBO:
                    other.may_alias = resource.may_alias = True

    def _take(self, given: object) -> None:
        top = _checked_object(given, "")
        if top.get("argument_buffers", self.argument_buffers) != self.argument_buffers:
            wanted = "direct bindings" if self.argument_buffers else "argument buffers"
            raise UsageError(f"binding map: it is for {wanted}, which were not asked for")
        for key in DEFAULT_BUFFERS:
            _choose(self._special.get(key), top, key)
        for entry in _checked_list(top, "groups"):
            _choose(self._groups.get(_number(entry, "group")), entry, "buffer")
        by_binding: dict[tuple[int, int], list[Resource]] = {}
        for resource in self._declared:
            by_binding.setdefault((resource.group, resource.variable.binding), []).append(resource)
        for entry in _checked_list(top, "bindings"):
            group = 0 if entry.get("group", 0) is None else _number(entry, "group")
            found = by_binding.get((group, _number(entry, "binding")), [])
            named = [resource for resource in found if resource.name == entry.get("name")]
            for resource in named or found:
                try:
                    _take_binding(resource, entry)
                except UsageError:
                    if any([used.slots is resource.slots for used in self.resources.values()]):
                        raise

    def _assign(self) -> None:
        slots = [*self._groups.values()]
        for resource in self._declared:
            slots += resource.slots + ([resource.reserved_size] if resource.reserved_size else [])
        in_use = [*self.groups.values(), *self.special.values()]
        for resource in self.resources.values():
            in_use += resource.slots + ([resource.size] if resource.size else [])
        taken: dict[str, list[Slot]] = {}
        for slot in slots + list(self._special.values()):
            if slot.index >= 0:
                taken.setdefault(slot.table, []).append(slot)
        for chosen in taken.values():
            _check_apart([slot for slot in chosen if slot in in_use])
        for key, slot in self._special.items():
            if slot.index < 0:
                busy = {s.index + n for s in taken.get("buffer", []) for n in range(s.count)}
                free = [n for n in range(DEFAULT_BUFFERS[key] + 1) if n not in busy]
                slot.index = free[-1] if free else SLOT_COUNTS["buffer"]
                taken.setdefault("buffer", []).append(slot)
        next_free: dict[str, int] = {}
        for slot in slots:
            if slot.index < 0:
                start = max(slot.at_least, next_free.get(slot.table, 0))
                slot.index = _first_gap(taken.get(slot.table, []), start, slot.count)
                next_free[slot.table] = slot.index + slot.count
        for slot in in_use:
            limit = SLOT_COUNTS.get(slot.table)
            if limit is not None and slot.index + slot.count > limit:
                refuse(
                    f"more than {limit} {slot.table}s, as {slot.owner} would need: "
                    "use argument buffers, choose the slots, or write one entry point at a time"
                )


def _declared(
    shader: Shader, entries: list[EntryPoint], used: Container[Variable]
) -> list[Variable]:
    """The resources that get slots, in order. WGSL and SPIR-V 1.4 list them by entry point."""
    found = [variable for variable in shader.variables if variable.mode in _RESOURCE_MODES]
    if any([v.mode in _RESOURCE_MODES for entry in shader.entry_points for v in entry.interface]):
        listed = {variable for entry in entries for variable in entry.interface}
        found = [variable for variable in found if variable in listed or variable in used]
    return sorted(found, key=lambda variable: (variable.descriptor_set, variable.binding))


def _is_placed(variable: Variable) -> bool:
    return variable.descriptor_set >= 0 and variable.binding >= 0


def _first_gap(taken: list[Slot], start: int, count: int) -> int:
    for other in sorted(taken, key=lambda slot: slot.index):
        if other.index < start + count and start < other.index + other.count:
            start = other.index + other.count
    return start


def _check_apart(chosen: list[Slot]) -> None:
    chosen.sort(key=lambda slot: slot.index)
    for first, second in zip(chosen, chosen[1:], strict=False):  # noqa: RUF007
        if first.index + first.count > second.index:
            both = f"{first.owner} and {second.owner}"
            raise UsageError(f"binding map: {both} both get {second.table} {second.index}")


def _take_binding(resource: Resource, entry: Mapping[str, object]) -> None:
    wanted = [slot.key for slot in resource.slots]
    for key in _SLOT_KEYS:
        if key in entry and key not in wanted:
            takes = " and ".join([f'"{name}"' for name in wanted])
            raise UsageError(f"binding map: '{resource.name}' takes {takes}, not \"{key}\"")
    for slot in resource.slots:
        _choose(slot, entry, slot.key)
    _choose(resource.reserved_size, entry, "size_index")


def _choose(slot: Slot | None, entry: Mapping[str, object], key: str) -> None:
    if key not in entry:
        return
    index = _number(entry, key)
    if slot is not None:
        limit = SLOT_COUNTS.get(slot.table, 1 << 31)
        if not 0 <= index <= limit - slot.count:
            raise UsageError(
                f'binding map: "{key}" of {slot.owner} is {index}, '
                f"but must be from 0 to {limit - slot.count}"
            )
        if slot.index not in (-1, index):
            raise UsageError(
                f'binding map: "{key}" of {slot.owner} is both {slot.index} and {index}'
            )
        slot.index = index


def _number(entry: Mapping[str, object], key: str) -> int:
    number = entry.get(key)
    if not isinstance(number, int) or isinstance(number, bool):
        raise UsageError(f'binding map: "{key}" must be an integer, in {dict(entry)}')
    return number


def _checked_object(given: object, where: str) -> Mapping[str, object]:
    if not isinstance(given, Mapping):
        what = f'each of "{where}"' if where else "the map"
        raise UsageError(f"binding map: {what} must be a JSON object")
    for key in given:
        if key not in _MAP_KEYS[where]:
            known = ", ".join(_MAP_KEYS[where])
            raise UsageError(f'binding map: there is no key "{key}"; choose from {known}')
    return given


def _checked_list(top: Mapping[str, object], key: str) -> list[Mapping[str, object]]:
    entries = top.get(key, [])
    if not isinstance(entries, (list, tuple)):
        raise UsageError(f'binding map: "{key}" must be a list')
    return [_checked_object(entry, key) for entry in entries]
