"""Sweeps of the SPIR-V corpus that take too long for the test suite.

    python -m tests.formats.msl.corpus SHARED compile|calibrate|run [-O] [PART_OF_A_NAME...]

compile    writes MSL for each compute, vertex and fragment module, and checks it with the stand-in
calibrate  checks spirv-cross's MSL for the same modules with the stand-in
run        compares each module on lavapipe with its MSL on the CPU. Of a fragment shader, one
           pixel is compared, and every vertex gets the same outputs.
"""

import importlib
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import nirpy
from nirpy.api import msl_binding_map
from tests.support import corpus_rows

from .compiler import Compiler
from .cpu import Cpu

# To the stand-in, `constant` is `const device`, so spirv-cross's array would have this twice.
CONSTANT_SUBSCRIPT = re.compile(r"constexpr const constant T& operator \[\][^}]*}")


def modules(shared):
    stages = ("glcompute", "compute", "vertex", "fragment")
    return [row["path"] for row in corpus_rows(shared) if row["stage"].lower() in stages]


def translate(paths, optimize):
    """The MSL and the binding map of each module, and the refusal of each that has none."""
    written, refused = {}, {}
    for path in paths:
        shader = nirpy.load(path)
        nirpy.optimize(shader) if optimize else nirpy.optimize(shader, "")
        try:
            written[path] = nirpy.dumps(shader, "msl"), msl_binding_map(shader)
        except nirpy.UnsupportedError as error:
            refused[path] = str(error)
    return written, refused


def by_spirv_cross(program, paths):
    found = {}
    for path in paths:
        command = [program, "--msl", "--msl-version", "30000", "--msl-texture-buffer-native", path]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode == 0:
            found[path] = CONSTANT_SUBSCRIPT.sub("", done.stdout)
    return found


def main(shared, task, *words):
    shared, parts = Path(shared), [word for word in words if word != "-O"]
    paths = [p for p in modules(shared) if not parts or any(part in p.name for part in parts)]
    written, refused = translate(paths, "-O" in words)
    verdicts = {path: f"refused: {why}" for path, why in refused.items()}
    clang = shutil.which("clang-15") or "clang"
    with tempfile.TemporaryDirectory() as folder:
        if task == "run":
            sys.path.append(str(shared / "tools"))
            peer = importlib.import_module(".lavapipe", __package__)
            cpu = Cpu(clang, Path(folder))
            for path in written:
                verdicts[path] = peer.compare(path, "-O" in words, cpu)
                print(path.name, verdicts[path], file=sys.stderr, flush=True)
        else:
            sources = {path: code for path, (code, _) in written.items()}
            if task == "calibrate":
                sources, verdicts = by_spirv_cross("spirv-cross", written), {}
            errors = Compiler(clang, Path(folder)).errors(sources)
            verdicts |= {
                p: f"fails: {errors[p][0]}" if p in errors else "compiles" for p in sources
            }
    for path, verdict in verdicts.items():
        if ":" in verdict:
            print(path.name, verdict)
    print(dict(Counter(verdict.partition(":")[0] for verdict in verdicts.values())))


if __name__ == "__main__":
    main(*sys.argv[1:])
