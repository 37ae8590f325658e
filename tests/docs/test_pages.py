"""Run the examples in README.md and docs/, and follow their links.

A page runs from top to bottom in a fresh folder that holds a copy of examples/. The words after a
block's opening fence say what happens to it:

    console         Each `$ ` line runs in bash and must succeed. The lines below it, if there are
                    any, must match what it prints; `...` matches anything.
    python          Runs in the page's one namespace; as a doctest if it has `>>>`.
    nir, wgsl       Must load.
    LANG file=NAME  Is saved as NAME.
    LANG norun      Nothing, like a block in any other language.

Each command has a shell of its own, so `cd` and `export` do not carry over, and its standard error
counts as printed. One that is meant to fail shows its status: `$ nirpy check a b; echo $?`. Output
is compared without regard to the amount of white space. A saved NAME.py can be imported, or given
to `--plugin`. Run one page with `pytest tests/docs -k NAME.md`.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import nirpy
from tests.support import ROOT

PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?ms)^( *)```([^\n]*)\n(.*?)^\1```$")
COMMAND = re.compile(r"(?m)^\$ ((?:.*\\\n)*.*)\n")
OUTSIDE_PROGRAM = re.compile(
    r"(?:^|[|;&] *)(spirv-\w+|glsl\w*|cmake|clang[\w+-]*|llvm-spirv[\w-]*)"
)
MATCHING = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_console(text, program):
    before, *parts = COMMAND.split(text)
    assert parts and not before.strip(), "a console block starts with `$ `"
    for command, expected in zip(parts[::2], parts[1::2]):
        for name in OUTSIDE_PROGRAM.findall(command):
            program(name)
        done = subprocess.run(
            [program("bash"), "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        transcript = f"$ {command}\n{done.stdout}"
        assert done.returncode == 0, transcript
        if expected.strip():
            assert doctest.OutputChecker().check_output(expected, done.stdout, MATCHING), transcript


def run_python(text, namespace, where):
    if ">>> " not in text:
        exec(compile(text, where, "exec"), namespace)
        return
    session = doctest.DocTestParser().get_doctest(text, {}, where, where, 0)
    session.globs = namespace
    failures = []
    doctest.DocTestRunner(verbose=False, optionflags=MATCHING).run(
        session, out=failures.append, clear_globs=False
    )
    assert not failures, "".join(failures)


def run_page(page, program):
    text = page.read_text("utf-8")
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, *words = block[2].split() or [""]
        body = textwrap.dedent(block[3])
        line = text.count("\n", 0, block.start()) + 1
        where = f"{page.name}:{line}"
        print("running the block at", where)
        if "norun" in words:
            continue
        if names := [word.removeprefix("file=") for word in words if word.startswith("file=")]:
            Path(names[0]).parent.mkdir(parents=True, exist_ok=True)
            Path(names[0]).write_text(body, "utf-8")
        elif language == "console":
            run_console(body, program)
        elif language == "python":
            run_python(body, namespace, where)
        elif language in ("nir", "wgsl"):
            for shader in nirpy.loads_all(body):
                nirpy.optimize(shader, "")


@pytest.fixture
def fresh_folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return tmp_path


@each_page
def test_examples_run(page, fresh_folder, program):
    run_page(page, program)


@pytest.mark.parametrize(
    "block",
    [
        "console\n$ false",
        "console\n$ echo one\ntwo",
        "python\nassert 1 + 1 == 3",
        "python\n>>> 1 + 1\n3",
        "nir\nimpl main {",
    ],
)
def test_a_wrong_example_fails(block, fresh_folder, program):
    page = fresh_folder / "page.md"
    page.write_text(f"```{block}\n```\n")
    with pytest.raises((AssertionError, nirpy.InputError)):
        run_page(page, program)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    without_code = re.sub(r"`[^`]*`", "", prose(page))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", without_code):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
