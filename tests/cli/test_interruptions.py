"""Ctrl-C, a closed pipe and a full disk: no traceback, and no file half written."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

import nirpy
from nirpy.api.files import write_file
from nirpy.cli.main import main
from tests.support import VLOAD2

resource = pytest.importorskip("resource")

STALLING = """
import pathlib, nirpy.ir.numbers

def stall(shader, context):
    pathlib.Path("started").touch()
    while True:  # compiled arithmetic on large integers is where an exception would abort
        nirpy.ir.numbers.to_signed((1 << 900_000) - 1, 900_000)

PASS = nirpy.shader_pass("stall", "", stall)
"""


@pytest.mark.parametrize(
    ("inputs", "number", "word"),
    [
        (["a.nir"], signal.SIGINT, "interrupted"),
        (["a.nir", "b.nir", "-j", "2"], signal.SIGINT, "interrupted"),
        (["a.nir", "b.nir", "-j", "2"], signal.SIGTERM, "terminated"),
    ],
)
def test_a_signal(tmp_path, inputs, number, word):
    for name in ("a.nir", "b.nir"):
        shutil.copy(VLOAD2, tmp_path / name)
    (tmp_path / "stall.py").write_text(STALLING)
    words = ["opt", *inputs, "--plugin", "stall.py", "-p", "stall", "-q", "-o", "out"]
    with subprocess.Popen(
        [sys.executable, "-m", "nirpy", *words],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell starts background jobs with the signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (tmp_path / "started").exists() and process.poll() is None:
            time.sleep(0.02)
        os.killpg(process.pid, number)
        # The pipe closes only once every worker has ended too.
        assert process.communicate(timeout=60)[1] == f"nirpy: error: {word}\n"
    assert process.returncode == 128 + number
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", [["opt", "-q", VLOAD2], ["passes"]])
def test_a_closed_pipe(cli, command):
    reader, writer = os.pipe()
    os.close(reader)
    assert cli(*command, stdout=writer, status=141).stderr == ""
    os.close(writer)


def no_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


def test_a_full_disk(cli, tmp_path):
    (tmp_path / "out.nir").write_text("old")
    limited = {"preexec_fn": no_room, "env": {"PYTHONDONTWRITEBYTECODE": "1"}, "status": 1}
    shown = cli("opt", "-q", VLOAD2, "-o", "out.nir", **limited).stderr
    assert shown == "nirpy: error: cannot write out.nir: File too large\n"
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.nir", "old")]
    with open(tmp_path / "stdout", "w") as stdout:
        shown = cli("opt", "-q", VLOAD2, stdout=stdout, **limited).stderr
    assert shown == "nirpy: error: File too large\n"


def test_an_interrupt_just_before_the_swap_leaves_no_trace(tmp_path, monkeypatch):
    def interrupt(*paths):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_file(tmp_path / "out", b"new")
    assert not list(tmp_path.iterdir())


def test_sigterm_during_a_write_leaves_no_trace(cli, tmp_path):
    (tmp_path / "out").write_text("old")
    plugin = "import os, signal\nos.chmod = lambda *_: signal.raise_signal(signal.SIGTERM)\n"
    (tmp_path / "own.py").write_text(plugin)
    cli("opt", VLOAD2, "--plugin", "own.py", "-o", "out", status=143)
    assert not list(tmp_path.glob(".*")) and (tmp_path / "out").read_text() == "old"


def test_links_permissions_and_pipes_survive_writing(tmp_path):
    real, link, pipe = tmp_path / "real", tmp_path / "link", tmp_path / "pipe"
    real.touch(0o640)
    link.symlink_to(real)
    write_file(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o640,
    )
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_file(pipe, "through")
    assert (pipe.is_fifo(), os.read(reader, 99)) == (True, b"through")
    os.close(reader)


def test_another_command_line_gets_the_same_handling_of_errors(capsys):
    def command(arguments):
        raise nirpy.UsageError(f"unknown flag {arguments[0]}")

    assert main(["--odd"], command) == 2
    assert capsys.readouterr().err == "nirpy: error: unknown flag --odd\n"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_memory_that_runs_out_to_the_last_byte(cli, tmp_path):
    (tmp_path / "own.py").write_text(
        "import nirpy, resource\n"
        "def grow(shader, context):\n"
        "    resource.setrlimit(resource.RLIMIT_DATA, (1 << 26, 1 << 26))\n"
        "    while True: shader.info = {'': shader.info}\n"
        "PASS = nirpy.shader_pass('grow', '', grow)\n"
    )
    errors = cli("opt", "-q", VLOAD2, "--plugin", "own.py", "-p", "grow", status=1).stderr
    assert errors == "nirpy: error: out of memory\n"
