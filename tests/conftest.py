import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, give_up
from tests.support.missing import summarize_skips
from tests.support.spirv_tools import Tools


@pytest.fixture(scope="session")
def shared():
    """The folder of corpora and peer tools beside the checkout, which is not part of it."""
    folder = Path(os.environ.get("NIRPY_SHARED", ROOT.parent / "shared"))
    if not (folder / "corpus").is_dir():
        pytest.skip("there is no ../shared")
    return folder


@pytest.fixture(scope="session")
def program():
    """Find an outside program by any of its names."""

    def find(*names):
        for name in names:
            if path := shutil.which(name):
                return path
        give_up(f"{names[0]} is not installed")

    return find


@pytest.fixture(scope="session")
def tools(program, tmp_path_factory):
    return Tools(program, tmp_path_factory.mktemp("spirv"))


@pytest.fixture(scope="session")
def make_job():
    pytest.importorskip("numpy")
    from tests.support.webgpu import make_job

    return make_job


@pytest.fixture(scope="session")
def webgpu():
    pytest.importorskip("numpy")
    from tests.support.webgpu import connect

    return connect()


@pytest.fixture
def cli(tmp_path):
    """Run `nirpy` in a process of its own, in `tmp_path`. Bytes in give bytes out."""

    def run(*arguments, status=0, stdin="", env=None, **options):
        done = subprocess.run(
            [sys.executable, "-m", "nirpy", *map(str, arguments)],
            cwd=tmp_path,
            input=stdin,
            text=isinstance(stdin, str),
            env={**os.environ, **(env or {})},
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in str(done.stderr), done.stderr
        return done

    return run


def pytest_sessionstart(session):
    """CI must test the installed extension modules, not the sources beside this folder."""
    if os.environ.get("NIRPY_REQUIRE_COMPILED"):
        from nirpy.cli.main import version

        if "(compiled)" not in version():
            raise pytest.UsageError(f"the tests would run on {version()}")


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    reasons = [report.longrepr[2] for report in terminalreporter.stats.get("skipped", [])]
    if reasons:
        terminalreporter.section("why tests were skipped")
        for line in summarize_skips(reasons):
            terminalreporter.line(line)
