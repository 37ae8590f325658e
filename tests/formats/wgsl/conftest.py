import struct

import pytest

import nirpy
from nirpy.formats.wgsl import read_wgsl
from nirpy.ir.specialization import is_required, spec_id
from tests.support import give_up
from tests.support.vulkan import Vulkan


@pytest.fixture(scope="session")
def vulkan():
    try:
        import vulkan as vk
    except (ImportError, OSError):
        give_up("there is no vulkan package, or no loader for it")
    try:
        return Vulkan(vk)
    except vk.VkErrorIncompatibleDriver:
        give_up("there is no Vulkan driver")


@pytest.fixture(scope="session")
def to_spirv(tools):
    """Compile WGSL, and have spirv-val accept the result."""

    def compile(source, optimize=False, **options):
        shader = read_wgsl(source, **options)
        nirpy.optimize(shader) if optimize else nirpy.optimize(shader, "")
        code = nirpy.dumps(shader, "spv")
        modes = [mode.name for entry in shader.entry_points for mode in entry.modes]
        target = "vulkan1.3" if "LocalSizeId" in modes else "vulkan1.1"
        # Vulkan has no libraries.
        tools.validate(code, target if shader.entry_points else "spv1.3")
        return code

    return compile


@pytest.fixture(scope="session")
def run_both_ways(vulkan, to_spirv):
    """What nirpy's SPIR-V writes, without and with -O. The job's overrides go by name or @id."""

    def run(source, job):
        constants, required = {}, {}
        for declared in read_wgsl(source).declarations:
            id = spec_id(declared)
            given = job.overrides.get(declared.name, job.overrides.get(str(id)))
            if is_required(declared):
                required[id] = given or 0  # another entry point's, if it is not given
            elif id is not None and given is not None:
                constants[id] = struct.pack("IIif"[declared.type.base], given)
        codes = [to_spirv(source, optimize, overrides=required) for optimize in (False, True)]
        return [vulkan.run(code, job, constants) for code in codes]

    return run
