"""Try an installed nirpy as a user would: check_install.py compiled|interpreted

It needs the extra [prove] and no outside program, so it runs wherever a wheel is built.
"""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def check(folder, kind):
    def run(command, expected=""):
        name, *arguments = command.split()
        program = shutil.which(name, path=sysconfig.get_path("scripts")) or name
        done = subprocess.run([program, *arguments], cwd=folder, capture_output=True, timeout=300)
        said = (done.stdout + done.stderr).decode(errors="replace")
        if done.returncode or expected not in said:
            sys.exit(f"{command}: wanted status 0 and '{expected}', got {done.returncode}:\n{said}")
        print(f"ok: {command}")

    (folder / "wgsl").mkdir()
    for name in ("vload2.nir", "wgsl/blur.wgsl", "wgsl/fft.wgsl"):
        shutil.copy(EXAMPLES / name, folder / name)
    run("nirpy --version", f"({kind})")
    run("nirpy opt vload2.nir", "= vec2 ")
    run("nirpy opt vload2.nir -p copy_prop_vars --html report.html", "impl")
    run("nirpy opt wgsl -j 2 --emit msl -o métal", "2 done, 0 failed")
    run("nirpy opt wgsl/blur.wgsl -p dce -o plain.spv")
    run("nirpy-spirv-opt -O --strip-debug plain.spv -o small.spv")
    if (folder / "small.spv").stat().st_size >= (folder / "plain.spv").stat().st_size:
        sys.exit("nirpy-spirv-opt -O did not shrink the module")
    run("nirpy opt vload2.nir --prove", "proved")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(Path(scratch), sys.argv[1])
