import subprocess

import pytest

import nirpy
from tests.support import ROOT

FOLDER = ROOT / "examples/shaders"
GLSL = sorted(path.name for path in FOLDER.iterdir() if path.suffix in (".vert", ".frag", ".comp"))


@pytest.mark.parametrize("name", [name + suffix for name in GLSL for suffix in ("", ".hlsl")])
def test_an_application_shader_compiles_and_optimizes(name, program, tmp_path, tools):
    module = tmp_path / "shader.spv"
    language = ["-D", "-e", "main"] if name.endswith(".hlsl") else []
    compiler = [program("glslang", "glslangValidator"), "-V", "--target-env", "vulkan1.1"]
    subprocess.run([*compiler, *language, FOLDER / name, "-o", module], check=True)
    shader = nirpy.load(module)
    nirpy.optimize(shader)
    optimized = nirpy.dumps(shader, "spv")
    tools.validate(optimized)
    comparison = nirpy.compare(nirpy.load(module), nirpy.loads(optimized))
    assert comparison.verdict == "same", comparison.describe()
