"""That the benchmarks run and count rightly. No time is asserted."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import nirpy
from tests.support import ROOT

FOLDER = ROOT / "benchmarks"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux")


def run_sections(tmp_path, *sections, **environment):
    report = tmp_path / "report.json"
    command = [sys.executable, FOLDER / "run.py", *sections, "--quick", "--repeat", "1"]
    environment["PYTHONPATH"] = str(Path(nirpy.__file__).parents[1])
    command += ["--json", report]
    subprocess.run(command, cwd=tmp_path, env={**os.environ, **environment}, check=True)
    return json.loads(report.read_text())


def test_without_the_peers_it_says_what_it_skips(tmp_path):
    report = run_sections(tmp_path, "quality", "wgsl", NIRPY_SHARED=str(tmp_path / "absent"))
    assert list(report["tables"]) == ["Reading WGSL"]
    (skipped,) = report["skipped"]
    assert skipped.startswith("quality: there is no") and "measure_spirv_opt.py" in skipped


def test_the_timed_sections_give_their_ratios(tmp_path, shared, tools):
    (tmp_path / "own").mkdir()
    source = "#version 450\nvoid main() {}"
    (tmp_path / "own" / "empty.spv").write_bytes(tools.glslang(source))
    words = ["startup", "builds", "versions", "--modules", "own", "--peer", sys.executable]
    tables = run_sections(tmp_path, *words)["tables"]
    assert [len(rows) for rows in tables.values()] == [3, 3, 2]
    assert [row["files"] for row in tables["Beside another version"]] == [8, 8]


def test_buffer_loads_are_counted_apart_from_other_loads(shared, tools):
    source = """
        #version 450
        layout(binding = 0) buffer Data { uint data[]; };
        layout(binding = 1) uniform Scale { uint scale; };
        layout(push_constant) uniform Bias { uint bias; };
        void main() { uint id = gl_LocalInvocationIndex; data[id] = data[id] * scale + bias; }
    """
    script = "import quality, sys; print(quality.count_buffer_loads(sys.stdin.buffer.read()))"
    command = [sys.executable, "-c", script]
    assert subprocess.check_output(command, cwd=FOLDER, input=tools.glslang(source)) == b"3\n"
