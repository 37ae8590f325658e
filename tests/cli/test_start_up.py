"""A build starts a process for each shader, so a plain run loads only what it needs."""

import argparse
import inspect
import random
import subprocess
import sys

import pytest

import nirpy
from nirpy.api import reading
from nirpy.cli import opt
from nirpy.cli.quick_parser import QuickParser

WGSL = """
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(1) fn main() { data[0] += 1; }
"""
COMMANDS = {
    "nirpy opt": "from nirpy.cli.main import main; main(['opt', *words])",
    "nirpy-spirv-opt": "from nirpy.cli.spirv_opt import command; command(words)",
}
# What these import in turn differs between versions of Python.
STANDARD = """
    __future__, bisect, collections.abc, contextlib, copyreg, enum, functools, gc,
    importlib.machinery, itertools, math, operator, os, re, signal, struct, time, typing
"""
UNNEEDED = """
    building debug interp prover testing api.batch api.engine api.plugins api.reflection cli.many
    cli.inspection formats.msl formats.text formats.wgsl formats.spirv.editing manager.results
""".split()


@pytest.fixture
def module(tmp_path):
    nirpy.dump(nirpy.loads(WGSL), tmp_path / "in.spv")
    return tmp_path / "in.spv"


@pytest.mark.parametrize("command", COMMANDS)
def test_a_plain_run_imports_only_what_it_needs(command, module):
    script = f"""
import sys, {" ".join(STANDARD.split())}
before, words = set(sys.modules), ["-O", "in.spv", "-o", "out.spv"]
{COMMANDS[command]}
print(*set(sys.modules) - before)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=module.parent, text=True)
    assert module.with_name("out.spv").exists()
    names = loaded.split()
    assert [name for name in names if name.partition(".")[0] != "nirpy"] == []
    assert [name for name in UNNEEDED if f"nirpy.{name}" in names] == []
    assert len(names) < 280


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
