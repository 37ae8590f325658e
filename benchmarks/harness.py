"""What the benchmarks share: their inputs, the peers' scripts, timing and tables."""

from __future__ import annotations

import gc
import importlib
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("NIRPY_SHARED", ROOT.parent / "shared")).resolve()
SHADER_SUITES = ("spirv-cross-glsl", "spirv-cross-asm", "piglit-glsl")
QUICK_MODULES = 8


class Missing(Exception):
    """Something that a measurement needs is not on this machine."""


class Failed(Exception):
    """A program that was being measured did not finish properly."""


def tool_path(name: str) -> Path:
    path = SHARED / "tools" / f"{name}.py"
    if not path.is_file():
        raise Missing(f"there is no {path}")
    return path


def tool(name: str) -> ModuleType:
    """Import one of the peers' scripts where it lies."""
    folder = str(tool_path(name).parent)
    if folder not in sys.path:
        sys.path.append(folder)
    return importlib.import_module(name)


def program(*names: str) -> str:
    for name in names:
        if path := shutil.which(name):
            return path
    raise Missing(f"{names[0]} is not on PATH")


def spirv_opt_library() -> Path:
    path = Path(program("spirv-opt")).parents[1] / "lib" / "libSPIRV-Tools-opt.so"
    if not path.is_file():
        raise Missing(f"there is no {path}")
    return path


def mesa_library() -> Path:
    tool_path("mesa_peer")
    if "MESA_PEER_LIB" not in os.environ:
        raise Missing("MESA_PEER_LIB does not name a build of Mesa")
    return Path(os.environ["MESA_PEER_LIB"])


def nirpy_command(name: str = "nirpy", module: str = "nirpy") -> list[str]:
    """The nirpy that this Python imports. `-P` keeps a checkout in the way from hiding it."""
    script = Path(sys.executable).with_name(name)
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", module]


def run(command: Sequence[object]) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True)
    if result.returncode:
        said = (result.stderr or result.stdout).strip().splitlines()[-3:]
        raise Failed(f"{' '.join(words)} ended with status {result.returncode}: {' '.join(said)}")
    return result.stdout


def run_script(path: Path, *arguments: object) -> Any:
    """Run a Python script that prints JSON."""
    return json.loads(run([sys.executable, path, *arguments]))


def compile_shader(source: Path, output: Path) -> Path:
    language = ["-D", "-e", "main"] if source.suffix == ".hlsl" else []
    compiler = program("glslang", "glslangValidator")
    run([compiler, "--quiet", "-V", "--target-env", "vulkan1.1", *language, source, "-o", output])
    return output


def cpu_seconds(action: Callable[[], object]) -> float:
    gc.collect()
    start = time.process_time()
    result = action()
    seconds = time.process_time() - start
    del result  # freeing it is no part of the work
    return seconds


def peak_heap(action: Callable[[], object]) -> int:
    """The bytes that `action` allocates at its height, in a process of its own.

    Compiled code reuses the objects of earlier runs, unseen, so call this before any large one.
    """

    def report() -> None:
        gc.collect()
        tracemalloc.start()
        action()
        theirs.send(tracemalloc.get_traced_memory()[1])

    ours, theirs = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=report)
    child.start()
    theirs.close()
    child.join()
    return int(ours.recv())


def ratio(value: float, base: float) -> str:
    return f"{value / base:.2f}" if base else "-"


@attrs.define
class Bench:
    """One run: its settings, its folder of inputs, and the tables printed so far."""

    folder: Path
    repeat: int
    quick: bool
    plot: Path | None
    modules: Path | None = None  # a folder of the user's own
    peer: Path | None = None  # a Python with another version of nirpy
    tables: dict[str, list[dict[str, object]]] = attrs.Factory(dict)
    skipped: list[str] = attrs.Factory(list)

    def table(self, title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        """Print a Markdown table, and keep it for `--json`."""
        self.tables[title] = [dict(zip(header, row)) for row in rows]
        cells = [list(header), *([_cell(value) for value in row] for row in rows)]
        widths = [max(3, *(len(line[column]) for line in cells)) for column in range(len(header))]
        cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
        print(f"\n## {title}\n")
        for first, *rest in cells:
            padded = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
            print(f"| {' | '.join(padded)} |", flush=True)

    def skip(self, what: str, why: Exception) -> None:
        self.skipped.append(f"{what}: {why}")
        print(f"\nSkipped {what}: {why}", flush=True)

    def best(self, action: Callable[[], object]) -> float:
        return min(cpu_seconds(action) for _ in range(self.repeat))

    def applications(self) -> list[Path]:
        """The shaders of examples/shaders, compiled."""
        folder = self.folder / "applications"
        folder.mkdir(parents=True, exist_ok=True)
        patterns = ("*.vert", "*.frag", "*.comp", "*.hlsl")
        sources = sorted(p for glob in patterns for p in (ROOT / "examples/shaders").glob(glob))
        modules = []
        for source in sources[: QUICK_MODULES if self.quick else None]:
            module = folder / f"{source.name}.spv"
            if not module.exists() or module.stat().st_mtime < source.stat().st_mtime:
                compile_shader(source, module)
            modules.append(module)
        return modules

    def corpus(self, suite: str) -> list[Path]:
        folder = SHARED / "corpus" / ("patterns" if suite == "patterns" else f"spirv/{suite}")
        modules = sorted(folder.glob("*.spv"))
        if not modules:
            raise Missing(f"there are no modules in {folder}")
        return modules[:QUICK_MODULES] if self.quick else modules

    def own_modules(self) -> list[Path]:
        if self.modules is None:
            raise Missing("--modules names no folder")
        return sorted(self.modules.rglob("*.spv"))

    def suites(self, *names: str) -> dict[str, list[Path]]:
        """Those of the named sets of modules that can be had."""
        found = {}
        for name in names:
            try:
                if name == "applications":
                    found[name] = self.applications()
                elif name == "your modules":
                    found[name] = self.own_modules()
                elif ":" in name:
                    found[name] = [self.generated(name)]
                else:
                    found[name] = self.corpus(name)
            except Missing as why:
                self.skip(name, why)
        return found

    def generated(self, shape_and_size: str, seed: int = 1) -> Path:
        folder = self.folder / "generated"
        module = folder / f"{shape_and_size.replace(':', '-')}-s{seed}.spv"
        if not module.exists():
            program("glslang", "glslangValidator")
            run([sys.executable, tool_path("big_shaders"), folder, shape_and_size, "--seed", seed])
        return module


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
