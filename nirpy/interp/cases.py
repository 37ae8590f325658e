"""Run the cases of a JSON file, as `docs/running.md` describes them."""

from __future__ import annotations

import itertools
import math
from typing import Final, final

from nirpy.errors import InputError
from nirpy.interp import execution, interface, textures
from nirpy.interp.case_data import Node, Values, fill, runs_of
from nirpy.interp.execution import DEFAULT_STEPS, three
from nirpy.interp.faults import RunError
from nirpy.interp.inputs import Inputs, Launch
from nirpy.interp.lanes import Lanes, lane_text
from nirpy.interp.machine import Machine
from nirpy.interp.memory import ENDLESS, Contents, Region
from nirpy.interp.report import count
from nirpy.ir import modes
from nirpy.ir.layout import layout_of
from nirpy.ir.shader import EntryPoint, Shader
from nirpy.ir.specialization import spec_id
from nirpy.ir.types import POINTER, U32, Type

_CASE_FIELDS: Final = (
    "name kernel entry global_size workgroups local_size global_offset args bindings "
    "push_constants specialization"
)
_MAX_SHOWN: Final = 1 << 16
_LONG_REPEAT: Final = 8


@final
class CaseResult:
    """`failures` is empty if all expected values were met. `buffers` maps a name to its values."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.failures: list[str] = []
        self.warnings: list[str] = []
        self.buffers: dict[str, str] = {}
        self.is_checked = False  # the case has expected values

    @property
    def passed(self) -> bool:
        return not self.failures

    def describe(self, buffers: bool = True) -> str:
        status = "FAILED" if self.failures else "passed" if self.is_checked else "ran"
        lines = [f"{name}: {values}" for name, values in self.buffers.items() if buffers]
        lines += [f"warning: {warning}" for warning in self.warnings]
        return "\n  ".join([f"{self.name}: {status}", *lines, *self.failures])

    def __repr__(self) -> str:
        return f"<CaseResult {self.describe(False)}>"


def run_cases(shader: Shader, cases: object, steps: int = DEFAULT_STEPS) -> list[CaseResult]:
    """Run parsed JSON: `{"tests": [case, ...]}`, the list alone, or one case.

    Raises InputError if it is wrong.
    """
    root = Node(cases)
    listed = root if isinstance(cases, list) else root["tests"]
    if listed is not root and listed:
        root.allow("tests")
    nodes = listed.items() if listed else [root] * bool(root)
    if not nodes:
        root.fail("there are no cases")
    prepared = [_Case(shader, node, number, steps) for number, node in enumerate(nodes, 1)]
    return [case.run() for case in prepared]


@final
class _Buffer:
    """A buffer or image of a case: what goes in, and what should come out."""

    def __init__(self, node: Node, label: str, input: Node | None = None) -> None:
        self.label = label
        self.key = ""
        self.input, self.expected = runs_of(input or node["input"]), runs_of(node["expected"])
        runs = self.input + self.expected
        self.image: Lanes = tuple(node["image"].extents())
        size = node["bytes"].integer(max([run.end for run in runs], default=0))
        if any([run.extent > size for run in runs]):
            node["bytes"].fail("the values do not fit")
        texels = math.prod(self.image)
        if self.image and any(
            [len(run.bits) != texels * run.lanes or run.lanes > 4 for run in runs]
        ):
            node.fail(f"an image of this size needs {texels} elements of one to four lanes")
        region = Region("", 0, Contents(None, ENDLESS if self.image else size, 0))
        if self.image:
            self._fill_image(region)
        else:
            fill(region, self.input)
        self.contents = region.contents
        self.contents.words = region.words

    def _fill_image(self, region: Region) -> None:
        for run in self.input:
            one = Node(1).bits(run.type)
            for index, bits in enumerate(run.bits):
                if index % run.lanes == 0:
                    region.write(self._offset(run, index) + 3 * run.size, run.size, one)
                region.write(self._offset(run, index), run.size, bits)

    def _offset(self, run: Values, index: int) -> int:
        if not self.image:
            return run.offset(index)
        texel, lane = divmod(index, run.lanes)
        width, height, _ = three(self.image)
        place = texel % width, texel // width % height, texel // (width * height)
        return textures.texel_offset(place) + lane * run.size

    def _read(self, region: Region, run: Values, length: int) -> list[int]:
        return [region.read(self._offset(run, index), run.size) for index in range(length)]

    def report(self, region: Region, result: CaseResult) -> None:
        result.is_checked = result.is_checked or bool(self.expected)
        for run in self.expected:
            wrong = run.mismatches(self._read(region, run, len(run.bits)))
            where = f"{self.label} from byte {run.start}" if run.start else self.label
            result.failures.extend([f"{where}: {line}" for line in wrong])
        runs = self.expected or self.input or [Values(Node({"type": "uint"}), 0)]
        texts = []
        for run in runs:
            length = len(run.bits)
            if run is runs[-1] and not self.image:
                length = max(length, (region.size - run.start) // run.stride * run.lanes)
            lanes = self._read(region, run, min(length, _MAX_SHOWN))
            words = _condensed([lane_text(lane, run.type) for lane in lanes])
            name = run.name + (str(run.lanes) if run.lanes > 1 else "")
            texts.append(" ".join([name, *words, *["..."] * (length > _MAX_SHOWN)]))
        result.buffers[self.label] = "; ".join(texts)


def _condensed(words: list[str]) -> list[str]:
    short: list[str] = []
    for word, group in itertools.groupby(words):
        length = len(list(group))
        short.extend([f"{word} ({length} times)"] if length > _LONG_REPEAT else [word] * length)
    return short


@final
class _Case:
    def __init__(self, shader: Shader, node: Node, number: int, steps: int) -> None:
        node.allow(_CASE_FIELDS)
        self.shader = shader
        self.name = node["name"].text(f"case {number}")
        self.given = Inputs()
        self.buffers: list[_Buffer] = []
        self.labels: set[str] = set()
        wanted = node["entry"].text(node["kernel"].text(""))
        try:
            entry = execution.find_entry(shader, wanted)
        except InputError as error:
            node.fail(str(error))
        self._bind_arguments(node["args"], entry)
        for binding in node["bindings"].items():
            self._bind(binding)
        if node["push_constants"]:
            pushed = _Buffer(Node(None), "", node["push_constants"])
            self.given.memory[interface.PUSH_CONSTANTS] = pushed.contents
        self._specialize(node["specialization"])
        self.machine = Machine(shader, entry, self.given, steps)
        self.machine.launch = _launch(
            node, execution.fixed_size(self.machine.specialization, entry)
        )

    def run(self) -> CaseResult:
        result = CaseResult(self.name)
        self.machine.warnings = result.warnings
        try:
            execution.dispatch(self.machine)
        except RunError as error:
            result.failures.append(str(error))
        self._warn_of_bindings(result.warnings)
        for buffer in self.buffers if result.passed else ():
            buffer.report(self.machine.region(buffer.key, modes.SSBO, None), result)
        return result

    def _warn_of_bindings(self, warnings: list[str]) -> None:
        """A wrong binding number otherwise shows only as undefined or unchanged values."""
        used = self.machine.regions
        for key, region in used.items():
            if region.mode & modes.BLOCK_MODES and not region.size and key not in self.given.memory:
                warnings.append(f"the shader uses {key}, which the case does not give")
        for buffer in self.buffers:
            if buffer.expected and buffer.key not in used:
                warnings.append(f"the shader never used {buffer.label}")

    def _bind_arguments(self, nodes: Node, entry: EntryPoint) -> None:
        types = execution.argument_types(self.shader, entry)
        missing = set(types)
        for position, node in enumerate(nodes.items()):
            node.allow("index kind bytes input expected image")
            index, kind = node["index"].integer(position), node["kind"].text("buffer")
            if kind not in ("buffer", "local", "value"):
                node["kind"].fail('expected "buffer", "local" or "value"')
            type, key = types.get(index), interface.argument_key(index)
            if type is None and (entry.function.params or entry.stage != "kernel"):
                hint = "" if types else '; the buffers of a shader go in "bindings"'
                node.fail(f"{entry.name} has {count(len(types), 'parameter')}{hint}")
            if kind != "buffer" and node["expected"]:
                node["expected"].fail(f"only a buffer can be read after the run, not a {kind}")
            missing.discard(index)
            buffer = self._new_buffer(node, key)
            if buffer.image:
                self._bind_image(buffer, key, 0)
            elif kind == "value" and (type is None or type.kind != POINTER):
                if type is not None:
                    _fit(node, index, buffer.contents, type)
                self.given.memory[key] = buffer.contents
            elif type is not None and type.kind != POINTER and entry.function.params:
                node["kind"].fail(f"parameter {index} of {entry.name} is no pointer")
            else:
                if kind == "value" and type is not None:  # a struct, passed through a pointer
                    _fit(node, index, buffer.contents, type.element)
                execution.bind_pointer(self.given, index, type, buffer.contents)
                buffer.key = interface.target_key(key)
            if kind == "buffer":
                self.buffers.append(buffer)
        if missing:
            nodes.fail(f"argument {min(missing)} of {entry.name} is missing")

    def _bind(self, node: Node) -> None:
        node.allow("set binding element bytes input expected image")
        descriptor_set, binding = node["set"].integer(0), node["binding"].integer()
        element = node["element"].integer(0)
        label = interface.element_key(f"binding {descriptor_set}.{binding}", element)
        buffer = self._new_buffer(node, label)
        self.buffers.append(buffer)
        if buffer.image:
            key = interface.binding_key(modes.UNIFORM, descriptor_set, binding)
            self._bind_image(buffer, key, element)
            return
        execution.bind_buffer(
            self.given, self.shader, descriptor_set, binding, element, buffer.contents
        )
        key = interface.binding_key(modes.SSBO, descriptor_set, binding)
        buffer.key = interface.element_key(key, element)

    def _new_buffer(self, node: Node, label: str) -> _Buffer:
        if label in self.labels:
            node.fail(f"{label} is given twice")
        if not any([node[field] for field in ("bytes", "input", "expected", "image")]):
            node.fail(f'{label} needs "bytes", "input" or "expected"')
        self.labels.add(label)
        return _Buffer(node, label)

    def _bind_image(self, buffer: _Buffer, handles_key: str, element: int) -> None:
        size, contents = buffer.image, buffer.contents
        buffer.key = execution.bind_image(self.given, handles_key, element, size, contents)

    def _specialize(self, node: Node) -> None:
        types = {str(spec_id(each)): each.type for each in self.shader.declarations}
        for number in node.fields():
            if not number.isascii() or not number.isdigit() or len(number) > 10:
                node.fail(f"expected a SpecId, not {number!r}")
            if number in types:  # as in Vulkan, an id that the shader lacks is ignored
                type = U32 if types[number].bit_size == 1 else types[number]
                self.given.specialization[int(number)] = node[number].bits(type)


def _fit(node: Node, index: int, value: Contents, type: Type) -> None:
    """A value may leave out its tail padding."""
    layout = layout_of(type)
    if layout.extent > value.size and not layout.holds_open_struct:
        node.fail(f"parameter {index} takes {layout.extent} bytes")
    value.size = max(value.size, layout.size)


def _launch(node: Node, fixed: Lanes) -> Launch:
    local, total = node["local_size"].extents(), node["global_size"].extents()
    if fixed and local and three(local) != fixed:
        node["local_size"].fail(f"the shader fixes it at {list(fixed)}")
    if total and node["workgroups"]:
        node.fail("give global_size or workgroups, not both")
    size = fixed or three(local)
    counts = node["workgroups"].extents() or [-(-a // b) for a, b in zip(total, size)]
    launch = Launch(size, three(counts))
    if total:
        launch.global_size = three(total)
    launch.global_offset = three(node["global_offset"].extents(0), 0)
    launch.dimensions = len(counts) or 1
    return launch
