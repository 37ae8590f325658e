"""Generated programs write the same in the interpreter as their MSL does on the CPU."""

import os
import random

import pytest

import nirpy
from nirpy.api import msl_binding_map
from nirpy.interp import execute
from nirpy.ir import modes, types
from nirpy.ir.layout import layout_of
from nirpy.testing import generate_shader

COUNT = int(os.environ.get("NIRPY_MSL_SEEDS", 3))


def compute_shader(seed):
    for attempt in range(100):
        flavour = ("vulkan", "opengl")[seed % 2]
        shader = generate_shader(seed * 100 + attempt, size=250, flavour=flavour)
        has_images = any(v.mode == modes.UNIFORM for v in shader.variables)
        if shader.entry_points[0].stage == "compute" and not (has_images or shader.declarations):
            return shader
    raise AssertionError("no compute shader among 100")


@pytest.mark.parametrize("seed", range(COUNT))
def test_generated_program(seed, cpu, assert_compiles):
    shader, chooser = compute_shader(seed), random.Random(seed)
    contents, outputs = {}, []
    for variable in shader.variables:
        if variable.mode in (modes.UBO, modes.SSBO):
            is_array = variable.type.kind == types.ARRAY
            size = layout_of(variable.type.element if is_array else variable.type).size
            for element in range(variable.type.length if is_array else 1):
                key = (0, variable.binding, element)[: 3 if element else 2]
                contents[key] = chooser.randbytes(-(-size // 16) * 16)
                outputs += [(key, element)] * (variable.mode == modes.SSBO)
    pushed = chooser.randbytes(1024)
    expected = execute(shader, buffers=contents, push_constants=pushed)
    if seed % 3 == 0:
        nirpy.optimize(shader)
    code = nirpy.dumps(shader, "msl")
    print(code)
    assert_compiles(code)
    after = cpu.run(code, msl_binding_map(shader), {**contents, None: pushed})
    for key, element in outputs:
        wanted = expected.buffer(key[1], 0, element).integers()
        found = memoryview(after[key]).cast("I")
        assert [None if want is None else got for want, got in zip(wanted, found)] == wanted, key
