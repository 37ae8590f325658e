"""A large input that cannot be a shader is refused from its start, and no other is."""

import struct
import tracemalloc

import pytest

import nirpy
from tests.support import VLOAD2

MIB = 1 << 20
WGSL = "@compute @workgroup_size(1) fn main() {}\n"
MAGIC = 0x07230203


def sparse(path, start, size):
    with open(path, "wb") as file:
        file.write(start)
        file.truncate(size)
    return path


def peak_while_refusing(load, source, message):
    tracemalloc.start()
    try:
        with pytest.raises(nirpy.InputError, match=message):
            load(source)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("start", "size", "message"),
    [
        (b"", 200 * MIB, "byte 0, on line 1, column 1, is 0x00"),
        (b"PK\x03\x04\xff", 200 * MIB, "byte 4, on line 1, column 5, is 0xff"),
        (struct.pack("<I", MAGIC), 200 * MIB, "SPIR-V 0.0 is not one of"),
        (struct.pack("<4I", MAGIC, 0x10000, 0, 1 << 30), 200 * MIB, "the id bound"),
        (WGSL.encode(), 257 * MIB, "larger than the limit of 256 MiB"),
    ],
)
def test_only_the_start_of_a_file_is_read(tmp_path, start, size, message):
    path = sparse(tmp_path / "big", start, size)
    assert peak_while_refusing(nirpy.load, path, f"big: .*{message}") < 20 * MIB


def test_the_command_refuses_zeros(cli, tmp_path):
    sparse(tmp_path / "big", b"", 200 * MIB)
    assert "big: the input is not SPIR-V, and not UTF-8" in cli("opt", "big", status=1).stderr


def test_a_reader_of_your_own_gets_all_of_it(tmp_path):
    zeros = nirpy.InputFormat(
        "zeros", ".0", lambda source: len(source.data) == 3 * MIB, lambda _: nirpy.loads(WGSL)
    )
    assert nirpy.load(sparse(tmp_path / "big", b"", 3 * MIB), formats=[zeros]).entry_points


@pytest.mark.parametrize(
    "text",
    [
        "//" + "é" * MIB + "\n" + WGSL,
        "// " + "é" * MIB + "\n" + WGSL,
        "/*" + " " * MIB + "*/" + WGSL,
        "/*" + " " * (MIB - 6) + "*/const a = 1;" + WGSL,
        ("x" * 999 + "\n") * 1100 + VLOAD2.read_text(),
    ],
    ids=["even", "odd", "comment", "cut keyword", "log"],
)
def test_a_shader_may_start_late(tmp_path, text):
    (tmp_path / "big").write_text(text, "utf-8")
    assert nirpy.load(tmp_path / "big").entry_points


@pytest.mark.parametrize(
    ("start", "unit", "message"),
    [
        ("// a log\n", "x" * 999 + "\n", "line 2, column 1: expected a declaration"),
        ("const a = ", "(", "expressions nest deeper"),
        ("fn f() ", "{", "braces nest deeper"),
    ],
)
def test_hopeless_text_is_not_cut_into_tokens_to_its_end(start, unit, message):
    with pytest.raises(nirpy.InputError, match=message):
        nirpy.loads(start + unit * (2 * MIB // len(unit)) + "\x01")
