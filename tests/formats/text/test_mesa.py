"""Mesa's dumps: every dialect reads, and what a dump has lost is never guessed."""

import textwrap
from pathlib import Path

import pytest

import nirpy
from nirpy.errors import InputError
from nirpy.formats.text import read_text, write_text
from nirpy.ir import INTRINSICS, Call, Deref, Intrinsic, modes
from nirpy.validate import validate_shader

OLD_STYLE = (Path(__file__).parent / "old_style.nir").read_text("utf-8")


def dump(lines, declarations="", stage="COMPUTE"):
    return (
        f"shader: MESA_SHADER_{stage}\n{declarations}\ndecl_function main (0 params)\n"
        f"impl main {{\nblock b0: // preds:\n{lines}\nblock b99:\n}}\n"
    )


def read(text):
    (shader,) = read_text(text)
    validate_shader(shader)
    return shader


def all_of(shader, kind):
    return [i for f in shader.functions for i in f.instructions() if isinstance(i, kind)]


def printed(text):
    return [write_text(shader) for shader in read_text(text)]


def mailed(text, width):
    pieces = [
        textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
        for line in text.splitlines()
    ]
    return "".join(f"> {piece}\n" for line in pieces for piece in line)


def test_the_corpus_reads_optimizes_and_prints_to_a_fixed_point(shared):
    paths = sorted((shared / "corpus" / "nir").glob("*/*.nir"))
    assert paths
    for path in paths:
        text = path.read_text("utf-8")
        shaders = read_text(text)
        assert len(shaders) == text.count("shader: MESA_SHADER_"), path
        assert printed(mailed(text, 70)) == printed(text), path
        for shader in shaders:
            validate_shader(shader)
            nirpy.optimize(shader)
            assert printed(write_text(shader)) == [write_text(shader)], path


def test_the_three_mails_of_2019_hold_one_shader(shared):
    texts = [printed(p.read_text("utf-8")) for p in (shared / "corpus/nir/2019").glob("*.nir")]
    assert len(texts) == 3 and texts[0] == texts[1] == texts[2]


def test_registers_and_modifiers_keep_their_meaning():
    shader = read(OLD_STYLE)
    assert [local.name for local in shader.functions[0].locals] == ["r1"]
    nirpy.optimize(shader)
    pair, word = all_of(shader, Intrinsic)
    assert pair.srcs[1].lanes == (0x3F000000, 0)  # |-2| * 0.25, and saturate(-|-2| + 2)
    assert pair.access == modes.VOLATILE
    assert word.srcs[1].lanes == (0xFFFFFFFF,)


def test_variables():
    tint, result, table = read(OLD_STYLE).variables
    assert tint.location == 2 and {d.name for d in tint.decorations} == {"Flat", "Centroid"}
    assert (result.binding, result.access, result.type.is_open) == (3, modes.RESTRICT, True)
    assert [member.name for member in result.type.members] == ["pair", "word"]
    assert [part.lanes for part in table.initializer.parts] == [(7,), (9,)]
    assert not table.inexact_initializer


@pytest.mark.parametrize(
    "noisy",
    [
        lambda text: mailed(text, 40),
        lambda text: text.replace("\n", "\r\n").replace("\t", "\xa0 "),
        lambda text: "".join(f"[{n:4}.5] I/MESA: {x}\n" for n, x in enumerate(text.splitlines())),
        lambda text: text.replace("\tr0 = ", "MESA: warning: from another thread\n\tr0 = "),
        lambda text: text.replace("\n", "\n0124:fixme:d3d:unknown format\nMESA: error: no (\n"),
        lambda text: text.replace("\n", "\x1b[0K\n\x1b[1;32m"),
        lambda text: f"NIR (SSA form):\n{text}after the pass\n{text[text.index('impl') :][:200]}",
    ],
)
def test_noise_changes_nothing(noisy):
    assert printed(noisy(OLD_STYLE)) == printed(OLD_STYLE)


def test_a_cut_dump_is_refused():
    with pytest.raises(InputError, match=r"line 9, .*cut off"):
        read_text(OLD_STYLE[:-200])


def test_errors_point_into_the_file():
    with pytest.raises(InputError, match=r"line 19, column \d+: %77 is never defined"):
        read_text(OLD_STYLE.replace("fne r0.x", "fne ssa_77"))


@pytest.mark.parametrize(
    ("declaration", "is_exact"),
    [
        ("float x = { 0.000000 }", False),
        ("u64vec2 x = { 0x00000001 }", False),
        ("Pair x = { { 0x01 }, { 0x02 } }", False),
        ("uvec2 x = { 0x00000001, 0x00000002 }", True),
        ("vec4 x = null", True),
    ],
)
def test_initializers_that_lost_digits_or_parts_are_marked(declaration, is_exact):
    (variable,) = read(dump("", f"decl_var  INTERP_MODE_NONE none {declaration}")).variables
    assert variable.initializer is not None
    assert variable.inexact_initializer != is_exact


def old_index(index, *constants):
    lines = [f"vec1 32 ssa_{n + 2} = load_const (0x{c:08x})" for n, c in enumerate(constants)]
    lines.append("vec1 32 ssa_0 = deref_var &a (shared uint[32])")
    lines.append(f"vec1 32 ssa_1 = deref_array &(*ssa_0)[{index}] (shared uint)")
    shader = read(dump("\n".join(lines), "decl_var shared INTERP_MODE_NONE uint[32] a"))
    return all_of(shader, Deref)[1].srcs[1].lanes[0]


def test_old_indices_may_be_hexadecimal():
    assert (old_index("10", 16), old_index("10", 10), old_index("1f")) == (16, 10, 31)
    with pytest.raises(InputError, match="hexadecimal"):
        old_index("10", 10, 16)


def test_unknown_intrinsics_keep_their_text_and_get_the_worst_effects():
    lines = """
        32 %0 = load_const (0x00000000)
        32 %1 = @peek_amd (%0 (0x0)) (base=3, io location=33 slots=1, xfb(), access=atomic)
        32 %2 = @load_ubo (%0 (0x0))  // packed:a,
        32x4 %3 = undefined
        @store_address_first (%2, %3) (wrmask=xyzw)
    """
    peek, short, _ = all_of(read(dump(lines)), Intrinsic)
    assert peek.indices == {
        "base": 3,
        "io": "location=33 slots=1",
        "xfb": "()",
        "mesa_access": "atomic",
    }
    assert peek.access & modes.VOLATILE
    assert short.op is not INTRINSICS["load_ubo"] and short.op.name == "load_ubo"
    assert peek.op.reads == short.op.reads == modes.ALL_MODES


def test_only_kernels_get_a_layout():
    lines = "16 %0 = undefined\n16 %1 = fadd %0, %0 // exact\n64 %2 = u2u64 %0"
    kernel, shader = read(dump(lines, stage="KERNEL")), read(dump(lines))
    assert kernel.target.natural_layout and not kernel.notes
    assert not (shader.target.natural_layout or shader.target.casts or shader.notes)
    assert (shader.target.int_sizes, shader.target.float_sizes) == ((32,), (16, 32))
    assert shader.functions[0].instructions()[0].flags == modes.EXACT


def test_structs_that_share_a_name_may_nest():
    lines = """
        32 %0 = deref_var &s (shared struct)
        32 %1 = deref_struct &%0->field0 (shared struct[2])
        32 %2 = deref_array &(*%1)[1] (shared struct#1)
        32 %3 = deref_struct &%2->field0 (shared float)
    """
    outer, _, inner, leaf = all_of(
        read(dump(lines, "decl_var shared INTERP_MODE_NONE struct s")), Deref
    )
    assert outer.pointee is not inner.pointee and repr(leaf.pointee) == "float"


def test_nameless_members_are_not_taken_for_one():
    lines = """
        32 %0 = deref_var &s (ssbo S)
        32 %1 = deref_struct &%0-> (ssbo uint)
        32 %2 = deref_struct &%0-> (ssbo uint)
        32 %3 = load_const (0x00000001)
        @store_deref (%1, %3) (wrmask=x, access=none)
        @store_deref (%2, %3) (wrmask=x, access=none)
    """
    shader = read(dump(lines, "decl_var ssbo INTERP_MODE_NONE S s (~0, 0, 0)"))
    nirpy.optimize(shader)
    assert write_text(shader).count("@store_deref") == 2


def test_a_call_to_one_of_two_namesakes_may_do_anything():
    twin = "decl_function (null) (0 params)\nimpl (null) {\nblock b0:\nblock b1:\n}\n"
    shader = read(dump("call (null)") + twin * 2)
    (call,) = all_of(shader, Call)
    assert not call.callee.is_defined
    assert [f.name for f in shader.functions if f.exported] == ["(null)"] * 2
    assert shader.entry_points[0].name == "main"


def test_wide_bools_and_merged_pointers_are_mended():
    lines = """
        32 %0 = deref_var &flag (shared bool)
        32 %1 = @load_deref (%0) (access=none)
        if %1  // flatten {
            block b1:
        } else {
            block b2:
        }
        block b3:
        32 %2 = phi b1: %0, b2: %0
        1 %3 = @load_deref (%2) (access=none)
    """
    text = write_text(read(dump(lines, "decl_var shared INTERP_MODE_NONE bool flag")))
    assert "deref_cast (uint *)" in text and "deref_cast (bool *)" in text
    assert " ine " in text and "#[Flatten]" in text


def test_a_line_added_by_hand_is_read_or_refused():
    lines = "32 %0 = deref_var &x (shared uint) // &x\n{}"
    declaration = "decl_var shared INTERP_MODE_NONE uint x"
    shader = read(dump(lines.format("%mine = @load_deref (%0)"), declaration))
    assert all_of(shader, Intrinsic)[0].name == "mine"
    with pytest.raises(InputError, match=r"line 7.*expected an instruction"):
        read(dump(lines.format("store_deref (%0, %0)"), declaration))


def test_goto_is_refused_with_a_way_out():
    with pytest.raises(InputError, match="nir_lower_goto_ifs"):
        read_text(dump("goto b99"))


def test_a_copy_joins_the_two_layouts_of_one_member():
    """`m` shows as two members, one for each layout, which must not count as disjoint."""
    lines = """
        decl_var  INTERP_MODE_NONE S t
        32 %0 = deref_var &t (function_temp S)
        32 %1 = deref_struct &%0->m (function_temp mat2)
        32 %2 = deref_array &(*%1)[0] (function_temp vec2)
        32x2 %3 = load_const (0x00000005, 0x00000007)
        @store_deref (%2, %3) (wrmask=xy, access=none)
        32 %4 = deref_var &s (ssbo S#1)
        @copy_deref (%4, %0) (dst_access=0, src_access=0)
        32 %5 = deref_struct &%4->m (ssbo mat2x8a0B)
        32 %6 = deref_array &(*%5)[0] (ssbo vec2)
        32x2 %7 = @load_deref (%6) (access=none)
        32 %8 = deref_var &o (shader_out vec2)
        @store_deref (%8, %7) (wrmask=xy, access=none)
    """
    declared = "decl_var ssbo INTERP_MODE_NONE S#1 s (~0, 0, 0)\n"
    shader = read(dump(lines, declared + "decl_var shader_out INTERP_MODE_NONE vec2 o (0, 0, 0)"))
    nirpy.optimize(shader)
    output = all_of(shader, Intrinsic)[-1].srcs[1]
    assert output.srcs[0].type.space.modes == modes.SSBO


def test_a_long_name_may_be_wrapped_onto_its_own_line():
    name = "@shade(struct-Material-vf3-vf3-f1-f1-f11;vf3;vf3;vf3;vf3;vf3;vf3;"
    text = dump(f"32 %0 = undefined\ncall {name} %0")
    text += f"decl_function {name} (1 params)\nimpl {name} {{\nblock b0:\n@demote\nblock b1:\n}}\n"
    shader = read(mailed(text, 60))
    assert all_of(shader, Call)[0].callee.is_defined
    assert write_text(shader) == printed(text)[0]


@pytest.mark.parametrize("width", [40, 47, 60, 80])
def test_lines_cut_at_a_column_are_joined(width):
    lines = OLD_STYLE.expandtabs().splitlines()
    pieces = [line[at : at + width] for line in lines for at in range(0, len(line), width)]
    assert len(pieces) > len(lines)
    assert printed("\n".join(pieces)) == printed(OLD_STYLE)


@pytest.mark.parametrize(
    ("damaged", "cause"),
    [
        (OLD_STYLE.replace("\tr0 = ", "[...]\n\tr0 = "), "left out"),
        (OLD_STYLE.replace("=", "=3D"), "quoted-printable"),
        (OLD_STYLE.replace("&", "&amp;"), "HTML"),
        (dump("", "decl_var  INTERP_MODE_NONE uint x = " + "{ " * 300 + "} " * 300), "braces"),
    ],
)
def test_damage_is_named(damaged, cause):
    with pytest.raises(InputError, match=rf"line \d+, .*{cause}"):
        read_text(damaged)


def test_a_missing_stage_is_noted():
    assert "stage" in read(OLD_STYLE[OLD_STYLE.index("decl_var") :]).notes[0]


@pytest.mark.parametrize("other", ["struct", "struct#1"])
def test_two_nameless_views_of_one_address_may_overlap(other):
    lines = f"""
        decl_var  INTERP_MODE_NONE uint64_t word
        64 %0 = deref_var &word (function_temp uint64_t)
        64 %1 = deref_cast (struct *)%0 (function_temp struct) (ptr_stride=8)
        64 %2 = deref_struct &%1->field1 (function_temp uint)
        32 %3 = load_const (0x00000005)
        @store_deref (%2, %3) (wrmask=x, access=none)
        64 %4 = deref_cast ({other} *)%0 (function_temp {other}) (ptr_stride=8)
        64 %5 = deref_struct &%4->field0 (function_temp uint64_t)
        64 %6 = load_const (0x0000000700000009)
        @store_deref (%5, %6) (wrmask=x, access=none)
        32 %7 = @load_deref (%2) (access=none)
        @report (%7)
    """
    shader = read(dump(lines, stage="KERNEL"))
    nirpy.optimize(shader)
    assert all_of(shader, Intrinsic)[-1].srcs[0].op.name == "load_deref"


def test_no_wrapping_at_spaces_is_taken_for_a_cut():
    lines = """
        8 %0 = load_const (0x01 = 1)
        32 %1 = @load_input (%0 (0x1)) (base=0, dest_type=float32, io location=33 slots=1)
        block b1:  // preds: , succs: b99
        @store_output (%1, %0 (0x1)) (base=0, wrmask=x, src_type=float32, io location=4 slots=1)
    """
    text = dump(lines)
    assert {tuple(printed(mailed(text, width))) for width in range(40, 90)} == {(*printed(text),)}
