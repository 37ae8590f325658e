import pytest

import nirpy
from nirpy.api import msl_binding_map
from nirpy.formats.msl import MslOptions

from .compiler import Compiler, apple_errors
from .cpu import Cpu


@pytest.fixture(scope="session")
def clang(program):
    return program("clang-15", "clang")


@pytest.fixture(scope="session")
def cache(pytestconfig, tmp_path_factory):
    kept = getattr(pytestconfig, "cache", None)
    return kept.mkdir("metal") if kept else tmp_path_factory.mktemp("metal")


@pytest.fixture(scope="session")
def compiler(clang, cache):
    return Compiler(clang, cache)


@pytest.fixture(scope="session")
def cpu(clang, cache):
    return Cpu(clang, cache)


@pytest.fixture(scope="session")
def assert_compiles(compiler, tmp_path_factory):
    """Takes MSL, or a dictionary of it. Apple's compiler gets it too, where there is one."""

    def check(sources):
        sources = sources if isinstance(sources, dict) else {"shader": sources}
        assert sources
        errors = compiler.errors(sources) or apple_errors(sources, tmp_path_factory.mktemp("apple"))
        assert not errors, "\n".join(f"{key}: {e}" for key in errors for e in errors[key][:5])

    return check


@pytest.fixture(scope="session")
def to_msl(tools):
    """The MSL and the binding map of WGSL, NIR text, SPIR-V, or GLSL of the stage `glsl`."""

    def write(source, optimize=False, glsl=None, **options):
        if glsl:
            source = tools.glslang("#version 460\n" + source, glsl, "vulkan1.2")
        shader, chosen = nirpy.loads(source), MslOptions(**options)
        nirpy.optimize(shader) if optimize else nirpy.optimize(shader, "")
        return nirpy.dumps(shader, "msl", chosen), msl_binding_map(shader, chosen)

    return write


@pytest.fixture(scope="session")
def run_job(to_msl, cpu):
    """What a job of `make_job` writes. Optimized code gets argument buffers, to cover both."""
    pytest.importorskip("numpy")
    from .texels import narrowed, widened

    def run(source, job, optimize, size=None):
        code, layout = to_msl(source, optimize, argument_buffers=optimize)
        textures = {key: r for key, r in job.resources.items() if hasattr(r, "levels")}
        contents = {key: r.data for key, r in job.resources.items() if hasattr(r, "data")}
        contents |= {key: widened(texture) for key, texture in textures.items()}
        after = cpu.run(code, layout, contents, job.entry, job.workgroups, job.overrides, size)
        return {
            key: narrowed(resource, after[key]) if key in textures else after[key]
            for key, resource in job.outputs().items()
        }

    return run
