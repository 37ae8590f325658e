"""Code that the tests of several folders use. The fixtures for it are in tests/conftest.py."""

import csv
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
VLOAD2 = EXAMPLES / "vload2.nir"


def give_up(reason):
    """Skip a test for want of an outside program. CI installs them all, so there it fails."""
    (pytest.fail if os.environ.get("NIRPY_REQUIRE_PROGRAMS") else pytest.skip)(reason)


def corpus_rows(shared):
    """The index of the SPIR-V corpus. Each row also has the module's `path`."""
    folder = shared / "corpus/spirv"
    rows = csv.DictReader((folder / "index.tsv").read_text().splitlines(), delimiter="\t")
    return [{**row, "path": folder / row["file"]} for row in rows]


def sides_of(diff):
    """Two texts from one: `-` starts a line that only the first has, and `+` one of the second."""
    lines = [line.strip() for line in diff.splitlines()]
    return [
        "\n".join(line.removeprefix(own) for line in lines if not line.startswith(other))
        for own, other in ("-+", "+-")
    ]
