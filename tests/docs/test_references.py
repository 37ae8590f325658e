"""The pages that list things keep up with the code."""

import argparse
import re
import runpy

import pytest

import nirpy
from nirpy import limits
from nirpy.cli import opt
from tests.support import ROOT


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


@pytest.mark.parametrize(("name", "subject"), [("passes.md", "pass"), ("alu.md", "alu")])
def test_generated_page_is_current(name, subject):
    tool = f"tools/generate_{subject}_reference.py"
    assert page(name) == runpy.run_path(str(ROOT / tool))["page"](), f"run {tool}"


def test_every_flag_of_opt_is_in_the_manual():
    parser = argparse.ArgumentParser()
    opt.add_arguments(parser)
    manual = "".join([path.read_text("utf-8") for path in ROOT.glob("docs/*.md")])
    flags = r"--[a-z][\w-]+"
    described = set(re.findall(flags, manual))
    assert set(re.findall(flags, parser.format_help())) <= described


def test_the_public_names_are_those_in_the_manual():
    table = page("embedding.md").split("| For | Names |")[1].split("\n\n")[0]
    assert sorted(re.findall(r"`(\w+)`", table)) == sorted(nirpy.__all__)


def test_the_limits_are_those_in_the_manual():
    stated = re.findall(r"\| ([\d,]+)[^|]*\| `(MAX_\w+)` \|", page("formats.md"))
    actual = {name: value for name, value in vars(limits).items() if name.startswith("MAX_")}
    assert {name: int(value.replace(",", "")) for value, name in stated} == actual
