"""Compile a kernel to SPIR-V, and run it on NumPy arrays through wgpu."""

import inspect
from collections.abc import Callable
from functools import cache

import numpy as np
import wgpu
from floor_division import LOWER_FLOOR_DIV
from frontend import ARRAYS, WORKGROUP_SIZE, translate

import nirpy

DTYPES = {int: np.int32, float: np.float32, list[int]: np.int32, list[float]: np.float32}


@cache
def compile_kernel(kernel: Callable[..., None], verify: bool = False) -> bytes:
    shader = translate(kernel)
    nirpy.optimize(shader, ["O", LOWER_FLOOR_DIV, "O"], verify=verify)
    return nirpy.dumps(shader, "spv")


@cache
def open_device() -> wgpu.GPUDevice:
    """With subgroups and float atomics where the driver has them."""
    adapter = wgpu.gpu.request_adapter_sync()
    wanted = {"subgroup", "shader-float32-atomic"}
    return adapter.request_device_sync(required_features=sorted(wanted & adapter.features))


def launch(kernel: Callable[..., None], count: int, *args: object) -> None:
    """Do what `for i in range(count): kernel(i, *args)` does, in any order."""
    device = open_device()
    names = list(inspect.signature(kernel).parameters)[1:]
    annotations = [int, *(kernel.__annotations__[name] for name in names)]
    usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.UNIFORM | wgpu.BufferUsage.COPY_SRC
    buffers, layouts, entries = [], [], []
    for binding, (annotation, arg) in enumerate(zip(annotations, [count, *args], strict=True)):
        data = np.ascontiguousarray(arg, DTYPES[annotation])
        if annotation not in ARRAYS:
            data = np.resize(data, 4)  # a uniform block is padded to 16 bytes
        buffers.append(device.create_buffer_with_data(data=data, usage=usage))
        kind = {"type": "storage" if annotation in ARRAYS else "uniform"}
        layouts.append({"binding": binding, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": kind})
        entries.append({"binding": binding, "resource": {"buffer": buffers[-1]}})
    layout = device.create_bind_group_layout(entries=layouts)
    module = device.create_shader_module(code=compile_kernel(kernel))
    pipeline = device.create_compute_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=[layout]),
        compute={"module": module, "entry_point": "main"},
    )
    encoder = device.create_command_encoder()
    compute = encoder.begin_compute_pass()
    compute.set_pipeline(pipeline)
    compute.set_bind_group(0, device.create_bind_group(layout=layout, entries=entries))
    compute.dispatch_workgroups(-(-count // WORKGROUP_SIZE))
    compute.end()
    device.queue.submit([encoder.finish()])
    for annotation, arg, buffer in zip(annotations[1:], args, buffers[1:], strict=True):
        if annotation in ARRAYS:
            arg[:] = np.frombuffer(device.queue.read_buffer(buffer), DTYPES[annotation])
