"""What nirpy makes of an input, with no flag but the choice of passes."""

import nirpy
from nirpy.testing import generate_shader
from tests.support import corpus_rows


def written(source, pipeline="O", options=None):
    shader = nirpy.loads(source)
    nirpy.optimize(shader, pipeline)
    return nirpy.dumps(shader, "spv", options)


def both_outputs(source):
    """Without passes and with -O, or only one if they are equal."""
    return list(dict.fromkeys([written(source, ""), written(source, "O")]))


def corpus_modules(shared, kernels):
    """The path and environment of each OpenCL module of the corpus, or of each other one."""
    rows = [row for row in corpus_rows(shared) if (row["suite"] == "piglit-cl") == kernels]
    return [(row["path"], row["target_env"]) for row in rows]


def generated_modules(flavour, count, size=100):
    """Generated programs as SPIR-V. OpenCL cannot say those that have private variables."""
    seed = 0
    while count:
        shader, seed = generate_shader(seed, size=size, flavour=flavour), seed + 1
        is_private = any(v.mode == nirpy.ir.modes.SHADER_TEMP for v in shader.variables)
        if flavour != "kernel" or not is_private:
            count -= 1
            yield nirpy.dumps(shader, "spv")
