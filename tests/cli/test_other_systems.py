"""What differs on Windows and macOS, tried here by setting the switch that they set."""

import shutil

from nirpy.api import processes
from nirpy.cli import many
from nirpy.cli.main import main
from tests.support import EXAMPLES, VLOAD2


def test_spawned_workers_load_the_plug_in_and_give_the_same_files(monkeypatch, tmp_path):
    inputs = [str(VLOAD2), str(EXAMPLES / "scale.nir")]
    command = ["opt", *inputs, "--plugin", str(EXAMPLES / "factor.py"), "-p", "factor,O"]
    assert main([*command, "-o", str(tmp_path / "here")]) == 0
    monkeypatch.setattr(processes, "START_METHOD", "spawn")
    assert main([*command, "-j", "2", "-o", str(tmp_path / "spawned")]) == 0
    for name in ("vload2.nir", "scale.nir"):
        assert (tmp_path / "spawned" / name).read_text() == (tmp_path / "here" / name).read_text()


def test_an_output_does_not_replace_an_input_that_differs_in_case(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(many, "_NAMES_IGNORE_CASE", True)
    shutil.copy(EXAMPLES / "wgsl/blur.wgsl", tmp_path / "Blur.wgsl")
    shutil.copy(VLOAD2, tmp_path / "blur.nir")
    assert main(["opt", str(tmp_path), "-o", str(tmp_path)]) == 1
    assert "which belongs to" in capsys.readouterr().err
