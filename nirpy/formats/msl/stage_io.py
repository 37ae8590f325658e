"""The inputs and outputs of an entry point.

A variable that Metal can hold as it is becomes a parameter, or a member of `in` or `out`. Any
other is a local, filled on entry or copied out before each return.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.formats.msl.emitter import BUILTIN_INPUTS, Emitter
from nirpy.formats.msl.names import Namer
from nirpy.formats.msl.places import Place
from nirpy.formats.msl.syntax import (
    LANE_NAMES,
    SIMPLE,
    Expr,
    Line,
    braced,
    convert,
    refuse,
    swizzle,
    text_of,
    vector_name,
)
from nirpy.ir import modes
from nirpy.ir.decorations import decorated_number, decoration, has_decoration
from nirpy.ir.host import clamps_depth
from nirpy.ir.shader import EntryPoint
from nirpy.ir.types import ARRAY, BOOL, F32, FLOAT, STRUCT, U32, VECTOR, Type, resized
from nirpy.ir.values import Decoration, Variable

_LOCATION_COUNTS: Final = {"attribute": 31, "color": 8, "user": 128}
_F32X4: Final = resized(F32, 4)

_BUILTIN_OUTPUTS: Final = {
    "Position": ("position", _F32X4, "vertex"),
    "PointSize": ("point_size", F32, "vertex"),
    "Layer": ("render_target_array_index", U32, "vertex"),
    "ViewportIndex": ("viewport_array_index", U32, "vertex"),
    "FragDepth": ("depth(any)", F32, "fragment"),
    "SampleMask": ("sample_mask", U32, "fragment"),
    "FragStencilRefEXT": ("stencil", U32, "fragment"),
}

# Built-in inputs that Metal lacks, from {SubgroupLocalInvocationId} and the like.
_BELOW: Final = "nirpy::lanes_below({SubgroupLocalInvocationId})"
_UP_TO: Final = "nirpy::lanes_below({SubgroupLocalInvocationId} + 1u)"
_ALL: Final = "nirpy::lanes_below({SubgroupSize})"
_DERIVED_INPUTS: Final = {
    "HelperInvocation": "simd_is_helper_thread()",
    "SamplePosition": "get_sample_position({SampleId})",
    "DeviceIndex": "0",
    "DrawIndex": "0",  # Metal has no multi-draw
    "SubgroupLtMask": _BELOW,
    "SubgroupLeMask": _UP_TO,
    "SubgroupEqMask": f"{_UP_TO} & ~{_BELOW}",
    "SubgroupGeMask": f"{_ALL} & ~{_BELOW}",
    "SubgroupGtMask": f"{_ALL} & ~{_UP_TO}",
}
_REFUSED_DECORATIONS: Final = ("PerVertexKHR", "ExplicitInterpAMD", "PerViewNV", "XfbBuffer")


@final
class Leaf:
    """A vector with a location, or a whole built-in."""

    def __init__(self, name: str, place: Place, decorations: tuple[Decoration, ...]) -> None:
        self.name = name
        self.place = place
        self.decorations = decorations
        self.builtin = str(decoration(decorations, "BuiltIn") or "").removesuffix("KHR")
        self.location = -1
        self.component = decorated_number(decorations, "Component", 0)

    def has(self, name: str) -> bool:
        return has_decoration(self.decorations, name)


@final
class Record:
    """The struct of the inputs, or of the outputs."""

    def __init__(self, variable: str) -> None:
        self.variable = variable
        self.names = Namer(for_members=True)
        self.lines: list[Line] = []
        self.members: dict[str, Expr] = {}

    def member(self, wish: str, type: Type, attributes: str, extent: str = "") -> Expr:
        found = self.members.get(attributes)
        if found is None:
            name = self.names.claim(wish, "member")
            self.lines.append(f"{vector_name(type)} {name} [[{attributes}]]{extent};")
            found = self.members[attributes] = Expr(f"{self.variable}.{name}", type, SIMPLE)
        return found


@final
class StageIo:
    def __init__(self, emitter: Emitter, entry: EntryPoint, name: str) -> None:
        self.emitter = emitter
        self.entry = entry
        self.name = name
        self.modes = {mode.name for mode in entry.modes}
        self.inputs = Record(emitter.names.claim("in"))
        self.outputs = Record(emitter.names.claim("out"))
        self.copies_out: list[str] = []
        self.next_location = 0
        self.depth_range = ""  # the parameter with the viewport's least and greatest depth
        if clamps_depth(emitter.module.shader, entry):
            self.depth_range = emitter.names.claim("depth_range")
        used = list(emitter.needs.variables)
        # The next stage may read an output that this one never writes.
        unwritten = [v for v in entry.interface if v.mode == modes.SHADER_OUT and not v.builtin]
        variables = dict.fromkeys([v for v in entry.interface if v in used] + used + unwritten)
        self.shares_locations = any(
            [decorated_number(v.decorations, "Component") > 0 for v in variables]
        )
        for variable in variables:
            if variable.mode in (modes.SHADER_IN, modes.SYSTEM, modes.SHADER_OUT):
                self._declare(variable)
        for attribute, depth in self.outputs.members.items():
            if self.depth_range and attribute.startswith("depth("):
                bounds = f"{self.depth_range}.x, {self.depth_range}.y"
                self.copies_out.append(f"{depth.text} = clamp({depth.text}, {bounds});")
        has_position = any([key.startswith("position") for key in self.outputs.members])
        if entry.stage == "vertex" and not has_position:
            self.outputs.member("position", _F32X4, "position")
        lacks_size = entry.stage == "vertex" and "point_size" not in self.outputs.members
        if lacks_size and emitter.module.options.point_size:
            emitter.emit(f"{self.outputs.member('point_size', F32, 'point_size').text} = 1.0f;")
        if self.outputs.lines:
            emitter.epilogue = [*self.copies_out, f"return {self.outputs.variable};"]

    def return_type(self) -> str:
        return self._struct(self.outputs, "out") if self.outputs.lines else "void"

    def parameters(self) -> list[str]:
        """Call it last: the body may have asked for more built-ins."""
        found: list[str] = []
        if self.inputs.lines:
            found.append(f"{self._struct(self.inputs, 'in')} {self.inputs.variable} [[stage_in]]")
        for builtin, expr in self.emitter.builtins.items():
            attribute, type, stages = BUILTIN_INPUTS[builtin]
            if self.entry.stage not in stages:
                refuse(f"the built-in input {builtin} in a {self.entry.stage} shader")
            if builtin == "SampleMask" and "PostDepthCoverage" in self.modes:
                attribute += ", post_depth_coverage"
            found.append(f"{vector_name(type)} {expr.text} [[{attribute}]]")
        if self.depth_range:
            index = self.emitter.module.bindings.special["depth_range_buffer"].index
            found.append(f"constant float2& {self.depth_range} [[buffer({index})]]")
        return found

    def _struct(self, record: Record, suffix: str) -> str:
        module = self.emitter.module
        name = module.names.claim(f"{self.name}_{suffix}")
        module.definitions.append(text_of(braced(f"struct {name}", record.lines, ";")))
        return name

    def _declare(self, variable: Variable) -> None:
        emitter = self.emitter
        is_output = variable.mode == modes.SHADER_OUT
        decorations = variable.decorations
        if variable.builtin:
            decorations += (Decoration("BuiltIn", (variable.builtin,)),)
        wish = variable.name or variable.type.name or variable.builtin
        self.next_location = variable.location
        is_interpolated = variable in emitter.module.usage.interpolated
        if variable.type.kind == VECTOR and not is_interpolated:
            leaf = self._leaves(wish, emitter.memory.local("", variable.type), decorations, None)[0]
            outer = self._output(leaf) if is_output else self._input(leaf)
            if outer is not None and outer.type is variable.type and outer.precedence == SIMPLE:
                emitter.places[variable] = emitter.memory.local(outer.text, variable.type)
                return
            leaf.place = self._local(variable, wish, None if is_output else outer)
            if is_output:
                self._copy_out(leaf)
            return
        place = self._local(variable, wish, None)
        members = emitter.module.usage.members.get(variable, set())
        for leaf in self._leaves(variable.name, place, decorations, members):
            if is_output:
                self._copy_out(leaf)
            elif is_interpolated and not leaf.builtin and _interpolation(leaf) != ", flat":
                path = leaf.place.text.removeprefix(place.text)
                emitter.interpolants.setdefault(variable, []).append((path, self._pull(leaf)))
            else:
                self._copy_in(leaf)

    def _local(self, variable: Variable, wish: str, initial: Expr | None) -> Place:
        emitter = self.emitter
        place = emitter.memory.local(emitter.names.claim(wish, "io"), variable.type)
        emitter.places[variable] = place
        text = "{}" if initial is None else convert(initial, variable.type).text
        emitter.emit(f"{place.storage.name} {place.text} = {text};")
        return place

    def _leaves(
        self, name: str, place: Place, decorations: tuple[Decoration, ...], used: set[int] | None
    ) -> list[Leaf]:
        """`used` lists the members of a struct that the shader touches."""
        leaf, type, memory = Leaf(name, place, decorations), place.type, self.emitter.memory
        for refused in _REFUSED_DECORATIONS:
            if leaf.has(refused):
                refuse(f"the decoration {refused} on '{name}'")
        if leaf.builtin:
            return [leaf]
        if type.kind == VECTOR:
            if not 0 <= self.next_location < _LOCATION_COUNTS["user"]:
                refuse(f"'{name}', an input or output without a location from 0 to 127")
            leaf.location = self.next_location
            self.next_location += 1
            return [leaf]
        if type.length_spec is not None:
            refuse(f"'{name}', an input or output with a specializable length")
        found: list[Leaf] = []
        for index in range(type.part_count):
            if type.kind != STRUCT:
                part = memory.element(place, str(index))
                found += self._leaves(f"{name}_{index}", part, decorations, None)
                continue
            member = type.members[index]
            self.next_location = decorated_number(
                member.decorations, "Location", self.next_location
            )
            is_builtin = has_decoration(member.decorations, "BuiltIn")
            if not is_builtin or used is None or index in used:
                inner = f"{name}_{member.name}" if name else member.name
                merged = member.decorations + decorations
                found += self._leaves(inner, memory.member(place, index), merged, None)
        return found

    def _located(self, leaf: Leaf, record: Record, table: str) -> Expr:
        type = leaf.place.type
        if type.base == BOOL or type.bit_size == 64:
            refuse(f"'{leaf.name}', an input or output of {vector_name(type)}")
        if leaf.location >= _LOCATION_COUNTS[table]:
            refuse(f"'{leaf.name}' at {table} {leaf.location}: Metal has {_LOCATION_COUNTS[table]}")
        if table == "user":
            attributes = _user_name(leaf)
            if record is self.inputs:
                attributes += _interpolation(leaf)
            return record.member(leaf.name, type, attributes)
        attributes = f"{table}({leaf.location})"
        if leaf.has("Index"):
            attributes += f", index({decorated_number(leaf.decorations, 'Index')})"
        if not self.shares_locations:
            return record.member(leaf.name, type, attributes)
        whole = record.member(f"{table}{leaf.location}", resized(type, 4), attributes)
        letters = LANE_NAMES[leaf.component : leaf.component + type.components]
        return Expr(f"{whole.text}.{letters}", resized(whole.type, type.components))

    def _input(self, leaf: Leaf) -> Expr:
        emitter, type = self.emitter, leaf.place.type
        if not leaf.builtin:
            table = "attribute" if self.entry.stage == "vertex" else "user"
            return self._located(leaf, self.inputs, table)
        if leaf.builtin in BUILTIN_INPUTS:
            metal_type = BUILTIN_INPUTS[leaf.builtin][1]
            if leaf.name and metal_type is type and leaf.builtin not in emitter.builtins:
                emitter.builtins[leaf.builtin] = Expr(emitter.names.claim(leaf.name), type, SIMPLE)
            whole = emitter.builtin(leaf.builtin)
            return swizzle(whole, tuple(range(type.components)))
        if leaf.builtin in ("BaryCoord", "BaryCoordNoPersp"):
            mode = "center_perspective" if leaf.builtin == "BaryCoord" else "center_no_perspective"
            return self.inputs.member(leaf.name, type, f"barycentric_coord, {mode}")
        template = _DERIVED_INPUTS.get(leaf.builtin) or refuse(f"the built-in input {leaf.builtin}")
        needed = {name: emitter.builtin(name).text for name in BUILTIN_INPUTS if name in template}
        return Expr(template.format(**needed), type)

    def _copy_in(self, leaf: Leaf) -> None:
        memory, place = self.emitter.memory, leaf.place
        if leaf.builtin == "ClipDistance":
            for index in range(place.type.length):
                member = self.inputs.member(f"clip{index}", F32, f"user(clip{index})")
                memory.write(memory.element(place, str(index)), member)
            return
        if place.type.kind == ARRAY:
            leaf.place = memory.element(place, "0")  # the sample mask
        memory.write(leaf.place, convert(self._input(leaf), leaf.place.type))

    def _pull(self, leaf: Leaf) -> str:
        """Copy in from a member that can also be interpolated elsewhere, and give that member."""
        type = leaf.place.type
        mode = "no_perspective" if leaf.has("NoPerspective") else "perspective"
        name = self.inputs.names.claim(leaf.name, "member")
        declared = f"interpolant<{vector_name(type)}, interpolation::{mode}> {name}"
        self.inputs.lines.append(f"{declared} [[{_user_name(leaf)}]];")
        member, where = f"{self.inputs.variable}.{name}", _sampling(leaf)
        sample = self.emitter.builtin("SampleId").text if where == "sample" else ""
        self.emitter.emit(f"{leaf.place.text} = {member}.interpolate_at_{where}({sample});")
        return member

    def _output(self, leaf: Leaf) -> Expr | None:
        stage = self.entry.stage
        if not leaf.builtin:
            return self._located(leaf, self.outputs, "user" if stage == "vertex" else "color")
        attribute, type, its_stage = _BUILTIN_OUTPUTS.get(leaf.builtin, ("", F32, ""))
        if its_stage != stage:
            refuse(f"the built-in output {leaf.builtin} in a {stage} shader")
        if (
            leaf.builtin in ("FragDepth", "FragStencilRefEXT")
            and "EarlyFragmentTests" in self.modes
        ):
            return None  # it comes too late to count, and Metal rejects it
        if leaf.builtin == "FragDepth":
            for mode, qualifier in (("DepthGreater", "greater"), ("DepthLess", "less")):
                attribute = f"depth({qualifier})" if mode in self.modes else attribute
        if leaf.builtin == "Position" and leaf.has("Invariant"):
            attribute += ", invariant"
        return self.outputs.member(leaf.name or leaf.builtin, type, attribute)

    def _copy_out(self, leaf: Leaf) -> None:
        memory, place = self.emitter.memory, leaf.place
        if leaf.builtin == "ClipDistance" and self.entry.stage == "vertex":
            count = place.type.length
            distances = self.outputs.member(leaf.name, F32, "clip_distance", f" [{count}]")
            for index in range(count):
                # A fragment shader can read the distances only as ordinary inputs.
                varying = self.outputs.member(f"clip{index}", F32, f"user(clip{index})")
                both = f"{distances.text}[{index}] = {varying.text}"
                self.copies_out.append(f"{both} = {place.text}[{index}];")
            return
        target = self._output(leaf)
        if target is not None:
            value = memory.read(memory.element(place, "0") if place.type.kind == ARRAY else place)
            self.copies_out.append(f"{target.text} = {convert(value, target.type).text};")


def _user_name(leaf: Leaf) -> str:
    return f"user(locn{leaf.location}{f'_{leaf.component}' if leaf.component else ''})"


def _sampling(leaf: Leaf) -> str:
    return "sample" if leaf.has("Sample") else "centroid" if leaf.has("Centroid") else "center"


def _interpolation(leaf: Leaf) -> str:
    if leaf.has("Flat") or leaf.has("PerPrimitiveEXT") or leaf.place.type.base != FLOAT:
        return ", flat"
    mode = f"{_sampling(leaf)}_{'no_' if leaf.has('NoPerspective') else ''}perspective"
    return "" if mode == "center_perspective" else f", {mode}"
