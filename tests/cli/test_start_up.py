"""A build starts a process for each shader, so a plain run loads only what it needs."""

import argparse
import inspect
import random
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import nirpy
from nirpy.api import reading
from nirpy.cli import opt
from nirpy.cli.quick_parser import QuickParser
from tests.support import ROOT

WGSL = """
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(1) fn main() { data[0] += 1; }
"""
COMMANDS = {
    "nirpy opt": "from nirpy.cli.main import main; main(['opt', *words])",
    "nirpy-spirv-opt": "from nirpy.cli.spirv_opt import command; command(words)",
}
# Each of these is written in C, or is tiny. `re`, `typing` or `enum` would add a tenth to a run.
STANDARD = "_bisect _operator _signal _struct atexit copyreg gc io itertools math time".split()
# Gives sources the imports that the build gives them, so that any install can be tested.
AS_BUILT = """
from importlib.machinery import SourceFileLoader
from build_steps.imports import quick_code

def forget_all_but(kept):
    for name in set(sys.modules) - kept:
        del sys.modules[name]

def get_code(loader, name, usual=SourceFileLoader.get_code):
    if not name.startswith("nirpy."):
        return usual(loader, name)
    loaded = set(sys.modules)
    code = quick_code(loader.get_data(loader.path).decode(), loader.path)
    forget_all_but(loaded)
    return code

SourceFileLoader.get_code = get_code
forget_all_but(before)
"""
UNNEEDED = """
    building debug interp prover testing api.batch api.engine api.plugins api.reflection cli.many
    cli.inspection formats.msl formats.text formats.wgsl formats.spirv.editing manager.results
    cli.proof_chain passes.legalize_hlsl.driver
""".split()


@pytest.fixture
def module(tmp_path):
    nirpy.dump(nirpy.loads(WGSL), tmp_path / "in.spv")
    return tmp_path / "in.spv"


@pytest.mark.parametrize("command", COMMANDS)
def test_a_plain_run_imports_only_what_it_needs(command, module):
    script = f"""
import os, sys
sys.path += [{str(Path(nirpy.__file__).parents[1])!r}, {str(ROOT)!r}]
before, words = set(sys.modules), ["-O", "in.spv", "-o", "out.spv"]
{AS_BUILT}
{COMMANDS[command]}
print(*set(sys.modules) - before)
"""
    line = [sys.executable, "-I", "-S", "-c", script]
    names = subprocess.check_output(line, cwd=module.parent, text=True).split()
    assert module.with_name("out.spv").exists()
    foreign = [name for name in names if name.partition(".")[0] != "nirpy"]
    assert [name for name in foreign if name not in STANDARD] == []
    assert [name for name in UNNEEDED if f"nirpy.{name}" in names] == []
    assert len(names) < 260


@pytest.mark.parametrize(
    ("source", "built"),
    [
        ("from typing import Final, final", "from nirpy.stand_ins import Final, final"),
        ("from typing import Final, NamedTuple", None),
        ("import struct\nstruct.pack", "import _struct as struct\nstruct.pack"),
        ("import operator\noperator.eq, operator.__all__", None),
        ("import operator\noperator.eq, getattr(operator, name)", None),
        ("def late():\n    from typing import Any", None),
        ("from __future__ import annotations\nx = 1", "\nx = 1"),
    ],
)
def test_the_build_replaces_an_import_only_by_one_with_the_same_names(source, built):
    rewrite = runpy.run_path(ROOT / "build_steps/imports.py")["with_quick_imports"]
    assert rewrite(source) == (built or source)


@pytest.mark.parametrize(
    ("python", "source", "command", "expected"),
    [
        ("/venv/bin/python", "/src/nirpy", b"pip install .", True),
        ("/my venv/bin/python", "/src/nirpy", b"pip install .", False),
        ("/long" * 30 + "/python", "/src/nirpy", b"pip install .", False),
        ("/venv/bin/python", "/src/nirpy", b"pip wheel .", False),
        ("/venv/bin/python", "/src/nirpy", b"pip wheel -w install .", False),
        ("/venv/bin/python", "/tmp/pip-install-x/nirpy", b"pip install nirpy-compiler", False),
        ("/venv/bin/python", "/src/nirpy", b"", False),
    ],
)
def test_scripts_replace_entry_points_only_where_they_can_start(python, source, command, expected):
    decide = runpy.run_path(ROOT / "build_steps/launchers.py")["may_use_scripts"]
    assert decide(python, Path(source), command.split()) == expected


IMPORTING_PLUGIN = """
import importlib.resources, inspect, pickle, sys, threading
from nirpy.ir import freezing
from nirpy.analysis import Footprint
from nirpy.api import reading
from nirpy.ir.ops.index_table import Ordering, SyncScope
from nirpy.ir.ops.indices import Index
import nirpy.formats.msl

for statement in ("from nirpy.ir import nothing", "from nirpy.nothing import x"):
    try:
        exec(statement)
    except ImportError as error:
        print("nothing" in str(error))
thread = threading.Thread(target=exec, args=("from nirpy.formats.text import read_text", {}))
thread.start()
thread.join()
both = Ordering.ACQ | Ordering.REL
print(
    freezing is sys.modules["nirpy.ir.freezing"],
    Footprint.__module__ == "nirpy.analysis.footprints",
    hasattr(nirpy.formats.text, "read_text"),
    inspect.getsource(reading.load).startswith("def load("),
    importlib.resources.files("nirpy.ir").joinpath("types.py").is_file(),
    pickle.loads(pickle.dumps(SyncScope.DEVICE)) is SyncScope("DEVICE"),
    Ordering.REL in both and Ordering.VOLATILE not in both,
    Index[int]("base", int, "a number").name == "base",
)
"""


def test_imports_mean_the_same_in_a_process_of_our_own(cli, module):
    module.with_name("plugin.py").write_text(IMPORTING_PLUGIN)
    done = cli("opt", "in.spv", "-o", "out.spv", "--plugin", "plugin.py")
    assert (done.stdout.split(), done.stderr) == (["True"] * 10, "")


def test_threads_may_make_the_first_calls_at_once(module):
    script = """
import sys, nirpy
from concurrent.futures import ThreadPoolExecutor

def convert(format):
    shader = nirpy.load("in.spv")
    nirpy.optimize(shader)
    return nirpy.dumps(shader, format)

sys.setswitchinterval(1e-5)
formats = ["spv", "nir", "msl"] * 2
print(list(ThreadPoolExecutor(6).map(convert, formats)) == list(map(convert, formats)))
"""
    said = subprocess.check_output([sys.executable, "-c", script], cwd=module.parent, text=True)
    assert said == "True\n"


def test_a_plugin_gets_an_orderly_exit(module):
    for name, source in {
        "flushed": "file = open('flushed', 'w'); file.write('yes')",
        "called": "import atexit; atexit.register(lambda: open('called', 'w').write('yes'))",
    }.items():
        module.with_name("plugin.py").write_text(source)
        words = ["opt", "in.spv", "-o", "out.spv", "--plugin", "plugin.py"]
        subprocess.run([sys.executable, "-m", "nirpy", *words], cwd=module.parent, check=True)
        assert module.with_name(name).read_text() == "yes"


def test_a_traceback_finds_the_source_of_a_module_that_is_built_in():
    assert reading.load.__code__.co_filename == reading.__file__
    assert inspect.getsource(reading.load).startswith("def load(")


def test_the_quick_parser_agrees_with_argparse_or_leaves_the_line_to_it():
    quick, full = QuickParser(), argparse.ArgumentParser(allow_abbrev=False)
    opt.add_arguments(quick)
    opt.add_arguments(full)
    flags = [flag for flag in full._option_string_actions if flag not in ("-h", "--help")]
    common = ["a.spv", "b", "-", "-o", "-O", "-Os", "-p", "-q", "-p=--strip-debug", "-o=x=y", "x=1"]
    odd = ["", "--", "-o=", "-ox", "-qO", "-1", "--quiet=1", "-O=", "-p=--", "- x", "--qui"]
    chooser, answered = random.Random(1), 0
    for _ in range(1500):
        words = chooser.choices(common * 8 + odd + flags, k=chooser.randrange(7))
        if (args := quick.parse(words)) is not None:
            assert vars(args) == vars(full.parse_intermixed_args(words)), words
            answered += 1
    assert answered > 200
