"""Runs WGSL through wgpu, as the reference for whatever nirpy makes of it.

job = make_job(source)                  # seeded inputs for each binding
expected = webgpu.run(source, job)      # {(group, binding): bytes}, for all that is writable
job.assert_same(expected, actual)
"""

import re
from dataclasses import dataclass, field

import numpy as np

from nirpy.formats.wgsl import read_wgsl
from nirpy.formats.wgsl.texture_table import FORMATS
from nirpy.ir import modes, types
from tests.support import give_up

RUNTIME_LENGTH = 256
SAMPLED_FORMATS = {types.FLOAT: "rgba8unorm", types.UINT: "rgba8uint", types.INT: "rgba8sint"}


@dataclass
class Buffer:
    kind: str  # uniform, storage or read-only-storage
    data: bytes
    floats: dict  # byte offsets, by NumPy type code


@dataclass
class Texture:
    """`levels` has the texels of each mip level, with layers outermost. Multisampled ones are 0."""

    access: str  # read-only, write-only or read-write; empty if sampled
    format: str
    view: str  # 1d, 2d, 2d-array, 3d, cube or cube-array
    size: tuple  # width, height, and depth or layers
    samples: int
    levels: list
    floats: dict

    def level_size(self, level):
        depth = self.size[2]
        shrunk = [max(1, side >> level) for side in self.size]
        return (*shrunk[:2], shrunk[2] if self.view == "3d" else depth)


@dataclass
class Sampler:
    """Linear within a level, nearest between levels, clamped; a comparison is `less`."""

    compares: bool


@dataclass
class Job:
    entry: str
    workgroups: int
    resources: dict  # by (group, binding)
    overrides: dict = field(default_factory=dict)  # by name, or by @id as text

    def outputs(self):
        return {
            key: resource
            for key, resource in self.resources.items()
            if getattr(resource, "kind", "") == "storage"
            or "write" in getattr(resource, "access", "")
        }

    def assert_same(self, expected, actual, tolerance=2e-4):
        """Floats must be close, and all other bytes equal."""
        for key, resource in self.outputs().items():
            want, got = (np.frombuffer(data[key], "u1").copy() for data in (expected, actual))
            for code, offsets in resource.floats.items():
                places = np.add.outer(offsets, np.arange(int(code[1]))).ravel()
                limit = tolerance if code == "f4" else 1e-2
                wanted, found = want[places].view(code), got[places].view(code)
                np.testing.assert_allclose(found, wanted, limit, limit, err_msg=f"binding {key}")
                want[places] = got[places] = 0
            np.testing.assert_array_equal(got.view("i4"), want.view("i4"), f"binding {key}")


def _scalars(type, start, found):
    """Gather the offset of each scalar, and return where the last ends."""
    if type.kind == types.STRUCT:
        return max(_scalars(member.type, start + member.offset, found) for member in type.members)
    if type.kind == types.VECTOR:
        size = type.bit_size // 8
        end = start + size * type.components
        found.setdefault(f"{'buif'[type.base]}{size}", []).extend(range(start, end, size))
        return end
    count = RUNTIME_LENGTH if type.length == types.UNSIZED else type.length
    for index in range(count):
        _scalars(type.element, start + index * type.stride, found)
    return start + count * type.stride


def _numbers(random, code, count):
    """Floats are eighths below 4 in size; integers are below 100."""
    if code[0] == "f":
        return (random.integers(-31, 32, count) / 8).astype(code)
    return random.integers(-99 if code[0] == "i" else 0, 100, count).astype(code)


def _buffer(variable, random):
    found = {}
    size = _scalars(variable.type, 0, found)
    data = np.zeros(-(-size // 256) * 256, "u1")
    if variable.type.members[-1].type.length == types.UNSIZED:
        data = data[: -(-size // 16) * 16]
    for code, offsets in found.items():
        places = np.add.outer(offsets, np.arange(int(code[1]))).ravel()
        data[places] = _numbers(random, code, len(offsets)).view("u1")
    kind = "read-only-storage" if variable.access & modes.READ_ONLY else "storage"
    floats = {code: offsets for code, offsets in found.items() if code[0] == "f"}
    return Buffer("uniform" if variable.mode == modes.UBO else kind, data.tobytes(), floats)


def _texture(variable, random, side):
    shape, access = variable.type.shape, ""
    format = "depth16unorm" if shape.depth else SAMPLED_FORMATS[variable.type.element.base]
    if shape.sampled == 2:
        format = next(name for name, row in FORMATS.items() if row[1] == shape.format)
        limits = {modes.READ_ONLY: "read-only", modes.WRITE_ONLY: "write-only", 0: "read-write"}
        access = limits[variable.access & (modes.READ_ONLY | modes.WRITE_ONLY)]
    depth = {"3D": 4, "Cube": 6}.get(shape.dim, 1) * (2 if shape.arrayed else 1)
    size = (side, 1 if shape.dim == "1D" else side, depth)
    view = shape.dim.lower() + "-array" * shape.arrayed
    texture = Texture(access, format, view, size, 4 if shape.multisampled else 1, [], {})
    channels, bits, kind = re.fullmatch(r"(\D+)(\d+)(\D+)", format).groups()
    code = {"float": "f", "sint": "i"}.get(kind, "u") + str(int(bits) // 8)
    for level in range(1 if access or shape.multisampled or shape.dim == "1D" else 2):
        width, height, depth = texture.level_size(level)
        count = width * height * depth * (1 if shape.depth else len(channels))
        texels = _numbers(random, code, count) * (650 if shape.depth else 1)
        texture.levels.append(texels.tobytes())
    if code[0] == "f":
        texture.floats = {code: range(0, len(texture.levels[0]), int(code[1]))}
    return texture


def make_job(source, entry=None, workgroups=4, seed=0, overrides=None, texture_side=16):
    """Inputs for one compute entry point. Run-time arrays have 256 elements."""
    shader, random = read_wgsl(source), np.random.default_rng(seed)
    point = next(e for e in shader.entry_points if e.stage == "compute" and entry in (None, e.name))
    used, functions = set(), [point.function]
    for function in functions:
        for instr in function.instructions():
            used.add(getattr(instr, "variable", None))
            if hasattr(instr, "callee") and instr.callee not in functions:
                functions.append(instr.callee)
    resources = {}
    for variable in shader.variables:
        key = (variable.descriptor_set, variable.binding)
        if variable.binding < 0 or (key in resources and variable not in used):
            continue
        if variable.type.kind == types.SAMPLER:
            declared = re.search(rf"\b{variable.name}\s*:\s*sampler_comparison", source)
            resources[key] = Sampler(declared is not None)
        elif variable.type.kind == types.STRUCT:
            resources[key] = _buffer(variable, random)
        elif variable in used:
            resources[key] = _texture(variable, random, texture_side)
    return Job(point.name, workgroups, resources, overrides or {})


class WebGpu:
    def __init__(self, wgpu, adapter):
        self.wgpu = wgpu
        wanted = {"shader-f16", "clip-distances", "dual-source-blending", "primitive-index"}
        wanted.add("texture-adapter-specific-format-features")
        self.features = wanted & set(adapter.features)
        self.device = adapter.request_device_sync(required_features=sorted(self.features))

    def refusal(self, source):
        """wgpu's message, or None if it accepts the module."""
        try:
            self.device.create_shader_module(code=source)
        except self.wgpu.GPUError as error:
            return str(error)
        return None

    def run(self, source, job):
        device = self.device
        count = max([group + 1 for group, _ in job.resources], default=0)
        layouts, entries, made = [[] for _ in range(count)], [[] for _ in range(count)], {}
        for (group, binding), resource in job.resources.items():
            create = {Buffer: self._buffer, Texture: self._texture, Sampler: self._sampler}
            made[group, binding], bound, layout = create[type(resource)](resource)
            layouts[group].append({"binding": binding, "visibility": "COMPUTE", **layout})
            entries[group].append({"binding": binding, "resource": bound})
        layouts = [device.create_bind_group_layout(entries=layout) for layout in layouts]
        stage = {"module": device.create_shader_module(code=source), "entry_point": job.entry}
        pipeline = device.create_compute_pipeline(
            layout=device.create_pipeline_layout(bind_group_layouts=layouts),
            compute={**stage, "constants": job.overrides},
        )
        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        for group, layout in enumerate(layouts):
            bindings = device.create_bind_group(layout=layout, entries=entries[group])
            compute.set_bind_group(group, bindings)
        compute.dispatch_workgroups(job.workgroups)
        compute.end()
        device.queue.submit([encoder.finish()])
        return {key: bytes(self._read(made[key], r)) for key, r in job.outputs().items()}

    def draw(self, code, resources, side, clear=(0, 0, 0, 0)):
        """The RGBA pixels of one triangle, from the entry points `corner` and `shade`."""
        device, size, format = self.device, (side, side, 1), "rgba32float"
        module = device.create_shader_module(code=code)
        pipeline = device.create_render_pipeline(
            layout="auto",
            vertex={"module": module, "entry_point": "corner"},
            fragment={"module": module, "entry_point": "shade", "targets": [{"format": format}]},
        )
        entries = [{"binding": index, "resource": bound} for index, bound in enumerate(resources)]
        group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
        target = device.create_texture(size=size, format=format, usage="RENDER_ATTACHMENT|COPY_SRC")
        attachment = {"view": target.create_view(), "load_op": "clear", "store_op": "store"}
        encoder = device.create_command_encoder()
        render = encoder.begin_render_pass(color_attachments=[{**attachment, "clear_value": clear}])
        render.set_pipeline(pipeline)
        render.set_bind_group(0, group)
        render.draw(3)
        render.end()
        device.queue.submit([encoder.finish()])
        pixels = device.queue.read_texture({"texture": target}, {"bytes_per_row": side * 16}, size)
        return list(pixels.cast("f"))

    def _read(self, made, resource):
        if isinstance(resource, Buffer):
            return self.device.queue.read_buffer(made)
        rows = self._rows(resource, 0)
        return self.device.queue.read_texture({"texture": made}, rows, resource.size)

    def _buffer(self, buffer):
        made = self.device.create_buffer_with_data(
            data=buffer.data, usage="UNIFORM|STORAGE|COPY_SRC"
        )
        return made, {"buffer": made}, {"buffer": {"type": buffer.kind}}

    def _sampler(self, sampler):
        compare = "less" if sampler.compares else None
        made = self.device.create_sampler(mag_filter="linear", min_filter="linear", compare=compare)
        return made, made, {"sampler": {"type": "comparison" if compare else "filtering"}}

    def _rows(self, texture, level):
        _, height, depth = texture.level_size(level)
        row = len(texture.levels[level]) // (height * depth)
        return {"bytes_per_row": row, "rows_per_image": height}

    def _texture(self, texture):
        usage = "STORAGE_BINDING|COPY_SRC" if texture.access else "TEXTURE_BINDING"
        made = self.device.create_texture(
            size=texture.size,
            dimension=texture.view if texture.view in ("1d", "3d") else "2d",
            format=texture.format,
            mip_level_count=len(texture.levels),
            sample_count=texture.samples,
            usage=usage + ("|COPY_DST" if texture.samples == 1 else "|RENDER_ATTACHMENT"),
        )
        for level, data in enumerate(texture.levels if texture.samples == 1 else []):
            target, rows = {"texture": made, "mip_level": level}, self._rows(texture, level)
            self.device.queue.write_texture(target, data, rows, texture.level_size(level))
        layout = {"view_dimension": texture.view}
        if texture.access:
            layout = {
                "storage_texture": {**layout, "access": texture.access, "format": texture.format}
            }
        else:
            kind = re.search("depth|[su]int|$", texture.format)[0]
            kind = kind or ("float" if texture.samples == 1 else "unfilterable-float")
            layout = {
                "texture": {**layout, "sample_type": kind, "multisampled": texture.samples > 1}
            }
        return made, made.create_view(dimension=texture.view), layout


def connect():
    try:
        import wgpu
    except ImportError:
        give_up("wgpu is not installed")
    adapters = wgpu.gpu.enumerate_adapters_sync()
    adapters = [adapter for adapter in adapters if adapter.info["backend_type"] == "Vulkan"]
    if not adapters:
        give_up("wgpu finds no Vulkan driver")
    return WebGpu(wgpu, adapters[0])
