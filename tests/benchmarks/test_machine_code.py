"""How the benchmark of machine code judges and remembers. No driver is run."""

import importlib

import pytest

from tests.support import ROOT


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("machine_code")


def change(benchmark, instructions, cost, occupancy):
    names = (benchmark.INSTRUCTIONS, benchmark.COST, benchmark.OCCUPANCY, "VGPRs")
    before, after = (100, 100, 32, 8), (instructions, cost, occupancy, 8)
    return benchmark.Change("a.spv", dict(zip(names, before)), dict(zip(names, after)))


@pytest.mark.parametrize(
    ("after", "is_hurt"),
    [
        ((103, 101, 32), True),
        ((50, 50, 24), True),
        ((102, 200, 32), False),
        ((200, 100, 32), False),
    ],
)
def test_hurt(benchmark, after, is_hurt):
    assert change(benchmark, *after).is_hurt() == is_hurt


def test_means_are_geometric(benchmark):
    changes = [change(benchmark, 25, 50, 32), change(benchmark, 400, 200, 32)]
    assert benchmark.summary("x", changes) == ["x", 2, "1.0000", "1.0000", "1.0000", 1, "1 (50.0%)"]


def test_cache_goes_by_kind_and_bytes(benchmark, tmp_path):
    def ask(kind, code, answer):
        return benchmark.Cache(tmp_path).file(kind, code, lambda: answer).read_bytes()

    asked = [("navi21", b"a", b"1"), ("navi21", b"a", b"2"), ("navi31", b"a", b"3")]
    assert [ask(*each) for each in [*asked, ("navi21", b"b", b"4")]] == [b"1", b"1", b"3", b"4"]
