"""Text written by hand: what may be left out, and what a mistake is told."""

import random
import re
from pathlib import Path

import pytest

from nirpy.errors import InputError, LimitError, NirpyError, ValidationError
from nirpy.formats.text import read_text, tokens, write_text
from nirpy.ir import Phi, types
from nirpy.validate import validate_shader

HERE = Path(__file__).parent
MANUAL = HERE.parents[2] / "docs" / "ir.md"


def body(lines):
    (shader,) = read_text("impl main {\n" + lines.replace("; ", "\n") + "\n}")
    return shader


def named(shader, name):
    return next(i for i in shader.functions[0].instructions() if i.name == name)


@pytest.mark.parametrize("text", re.findall(r"```nir\n(.*?)```", MANUAL.read_text("utf-8"), re.S))
def test_the_manual_has_valid_examples(text):
    validate_shader(read_text(text)[0])


def test_defaults():
    shader = body("")
    (entry,) = shader.entry_points
    assert (entry.stage, entry.workgroup_size) == ("compute", (1, 1, 1))
    assert shader.target.casts and shader.target.natural_layout


@pytest.mark.parametrize(
    ("lines", "lanes"),
    [
        ("64 %a = undefined; %r = iadd %a, -1", (2**64 - 1,)),
        ("vec2 %a = undefined; %r = fmul %a, 2", (0x40000000,) * 2),
        ("64 %a = undefined; %r = ishl %a, 3", (3,)),
        ("16 %r = fadd 1.0, 0.5", (0x3800,)),
        ("8 %a = undefined; %r = bcsel true, %a, 255", (255,)),
        ("decl_var vec2 v; %p = deref_var &v; @store_deref (%p, 1) #[name=r]", (0x3F800000,) * 2),
    ],
)
def test_a_literal_takes_its_type_from_its_place(lines, lanes):
    shader = body(lines)
    validate_shader(shader)
    assert named(shader, "r").srcs[-1].lanes == lanes


def test_the_first_deref_sizes_a_variable():
    shader = body("decl_var uint[2] a; 64 %a = deref_var &a; %e = deref_array &(*%a)[1]")
    validate_shader(shader)
    assert shader.target.pointer_bits == 64
    assert named(shader, "e").srcs[1].type is types.U64


def test_phis_go_by_block_whatever_their_order():
    shader = body("block top:; 1 %c = undefined; if %c {; block yes:; }; %r = phi top: 2, yes: 1")
    assert [src.lanes for src in named(shader, "r").srcs] == [(1,), (2,)]


def test_several_continues_meet_in_a_phi():
    shader = body("1 %c = undefined; loop {; %r = phi 0, 1, 2; if %c {; continue; }; }")
    validate_shader(shader)
    first, back = named(shader, "r").srcs
    assert first.lanes == (0,) and isinstance(back, Phi)
    assert [src.lanes for src in back.srcs] == [(1,), (2,)]


@pytest.mark.parametrize(
    ("lines", "rule", "line"),
    [
        (
            "decl_var uvec2 v; %p = deref_var &v; 64 %x = undefined; "
            "@store_deref (%p, %x) (wrmask=xy)",
            "write mask",
            5,
        ),
        ("%a = iadd %b, %b; %b = iadd 1, 2", "dominate", 2),
        ("decl_var uint v; %p = deref_var &v (shared uint)", "mode", 3),
        ("32 %a = undefined; 32 %b = mov %a.y", "swizzle", 3),
    ],
)
def test_broken_rules_are_left_to_the_validator(lines, rule, line):
    shader = body(lines)
    with pytest.raises(ValidationError, match=rule) as caught:
        validate_shader(shader)
    assert caught.value.instr.line == line


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("  %a = iadd %nope, 1", "line 2, column 13: %nope is never defined"),
        ("decl_var flaot x", "line 2, column 10: there is no type `flaot`"),
        ("%a = deref_var &x", "line 2, column 17: there is no variable `x`"),
        ("%a = iadd 1, 2; %a = iadd 1, 2", "line 3, column 1: %a is defined twice"),
        ("8 %a = load_const (256)", "256 does not fit in 8 bits"),
        ("%a = iadd 1, " + "9" * 400, "does not fit in 32 bits"),
        ("%a = idad 1, 2", "line 2, column 6: there is no operation `idad`"),
        ("%a = load_deref %p", "write `@load_deref (...)`"),
        ("%a = @load_ubo (0, 0)", "needs a size"),
        ("break", "nothing here for `break`"),
        ("loop {", "line 1, column 11: this `{` is never closed"),
        ("switch 1 {; case 1:; fallthrough; }", "nothing to fall through to"),
        ("if true {; }; %r = phi b7: 1, b8: 2", "line 4, column 10: there is no block b7"),
        ("7 %a = undefined", "expected a size"),
    ],
)
def test_errors_give_place_and_cause(lines, message):
    with pytest.raises(InputError, match=re.escape(message)):
        body(lines)


@pytest.mark.parametrize(
    "lines",
    [
        "scope {\n" * 5000 + "}\n" * 5000,
        "decl_var uint" + "[1]" * 300 + " x",
        "decl_var " + "ptr<global " * 5000 + "uint" + ">" * 5000 + " x",
        "decl_var uint[99999999999] x",
        "decl_var uint x " + "#[A(const<uint " * 5000,
    ],
    ids=["control", "arrays", "pointers", "length", "attributes"],
)
def test_limits(lines):
    with pytest.raises(LimitError, match=r"line \d+"):
        body(lines)


def test_a_struct_cannot_contain_itself():
    with pytest.raises(InputError, match="must be defined before"):
        read_text("struct S { S[2] inner }\nimpl main {\n}")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("    ", "\t").replace("\n", "  \n\n"),
        lambda text: text.replace("block", "\x1b[1;34mblock\x1b[0m"),
        lambda text: "Here it is:\n\n" + "".join(f"> > {line}\n" for line in text.splitlines()),
    ],
)
def test_saving_and_pasting_change_nothing(saved):
    text = write_text(read_text((HERE / "version_1.nir").read_text("utf-8"))[0])
    assert write_text(read_text(saved(text))[0]) == text


@pytest.mark.parametrize(
    "text",
    [
        'decl_alu op (signature="f->f", flags=MASK)',
        "decl_intrinsic op (flags=MASK)",
        "decl_var ptr<MASK uint> p",
        "impl other {; %a = iadd 1, 2 #[MASK]; }",
    ],
)
def test_a_mask_fits_in_a_machine_word(text):
    text = "shader: MESA_SHADER_COMPUTE\n" + text.replace("; ", "\n") + "\nimpl main {\n}"
    assert read_text(text.replace("MASK", str(1 << 62)))
    with pytest.raises(InputError, match="at most 63 bits"):
        read_text(text.replace("MASK", str(1 << 63)))


def test_a_file_may_hold_several_shaders():
    texts = [write_text(body(f"%a = iadd {number}, 1")) for number in (2, 3)]
    assert [write_text(shader) for shader in read_text("// next\n".join(texts))] == texts


@pytest.mark.parametrize("name", ["by_hand.nir", "version_1.nir", "old_style.nir"])
def test_damaged_text_gives_a_shader_or_an_error(name):
    original = re.findall(r"%?\w+|\s+|.", (HERE / name).read_text("utf-8"))
    odd = [*'0 -1 1.5 " \\ { } ( ) [ ] % $ @ #[ = ² void null 64 99999999999999999999'.split(), ""]
    rng = random.Random(1)
    refused = 0
    for _ in range(200):
        tokens = original.copy()
        tokens[rng.randrange(len(tokens))] = rng.choice(rng.choice([odd, original]))
        try:
            for shader in read_text("".join(tokens)):
                write_text(shader)
                validate_shader(shader)
        except NirpyError:
            refused += 1
    assert 0 < refused < 200


def test_the_quick_scan_gives_the_tokens_that_the_expression_defines():
    chooser = random.Random(1)
    for _ in range(5000):
        line = "".join(chooser.choices('()=[]&*{:>#%$@"\\-/ ,;\tab1.!|\xe9\xa0^', k=9))
        expected = [t for t in tokens._TOKEN.findall(line) if not t.startswith(("//", "/*"))]
        assert tokens.tokenize(line) == [*expected, ""], line
