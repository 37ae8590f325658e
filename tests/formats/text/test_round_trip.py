"""Text loses nothing: a shader and its reread text agree in every field."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nirpy
from nirpy.formats.text import Namer, defaults, print_lines, read_text, write_text
from nirpy.ir import Const, Decoration, Function, Instr, Phi, Shader, Source, Type, modes, types
from nirpy.ir.ops import alu, intrinsics, known
from nirpy.ir.shader import STAGES
from nirpy.testing import shaders
from nirpy.validate import validate_shader

HERE = Path(__file__).parent
# Caches, counters and back links, which are not part of a shader's meaning.
INCIDENTAL = set(
    """block depth serial line order mark edits listing last_serial pool first_user more_users
    use_count derived cached_layout sized_arrays label_number prev next body following edges
    last analyses hash jumps_seen""".split()
)


def sample():
    return nirpy.load(HERE / "version_1.nir")


def fields(thing):
    names = [name for name in dir(thing) if not name.startswith("_")]
    kind = type(thing)
    found = {
        name: getattr(thing, name)
        for name in names
        if (name not in INCIDENTAL or kind in (Source, types.TextureShape))
        and not isinstance(getattr(kind, name, None), property)
        and name not in ("parent", "pointee", "head", "latch", "first", "pointer_type")
    }
    found = {name: value for name, value in found.items() if not callable(value)}
    if kind is Function:
        found["instructions"] = thing.instructions()
    if kind is Phi:
        by_edge = sorted(zip(thing.join.edges, thing.srcs), key=lambda pair: pair[0].order)
        found["srcs"] = [list(pair) for pair in by_edge]
    if "swizzles" in found:
        found["swizzles"] = [
            [thing.src_lane(index, lane) for lane in range(thing.src_components(index))]
            for index in range(len(thing.srcs))
        ]
    return found


def assert_same(one, other):
    """Compare two object graphs, so that a field added to the IR cannot be forgotten."""
    for function in one.functions + other.functions:
        function.instructions()
    pending, partners = [(one, other, "shader")], {}
    while pending:
        left, right, where = pending.pop()
        assert type(left) is type(right), where
        if isinstance(left, (list, tuple)):
            assert len(left) == len(right), where
            pending += [(a, b, where) for a, b in zip(left, right)]
        elif isinstance(left, (int, str, dict, type(None))):
            assert left == right, where
        elif left is not right and id(left) not in partners:
            partners[id(left)] = right
            theirs = fields(right)
            name = type(left).__name__
            pending += [(v, theirs[key], f"{name}.{key}") for key, v in fields(left).items()]
        elif left is not right and isinstance(left, (Instr, Type, Const)):
            assert partners[id(left)] is right, where


def assert_round_trip(shader):
    text = write_text(shader)
    (again,) = read_text(text)
    assert_same(shader, again)
    assert write_text(again) == text


def test_version_1_opens():
    """Never edit the version_1 files: they stand for the files that users have saved."""
    shader = sample()
    validate_shader(shader)
    assert_same(shader, nirpy.load(HERE / "by_hand.nir"))
    assert [entry.name for entry in shader.entry_points] == ["main kernel", "second"]
    assert shader.info["target"] == " odd\nvalue"
    assert shader.target.float_sizes == (32, 64)
    data = shader.variables[0]
    assert (data.descriptor_set, data.binding, data.space.components) == (0, 1, 2)
    assert [member.offset for member in data.type.members] == [0, 16, 80, 88, 92, 96]
    assert data.type.members[1].type is types.matrix(types.resized(types.F32, 4), 3, 16, True)
    node = data.type.members[2].type.element
    assert node.members[0].type.element is node
    table = next(variable for variable in shader.variables if variable.name == "table")
    assert table.initializer.parts[0].parts[1].lanes == (0x3DCCCCCD, 0x80000000, 0x7FC00001)


def test_version_1_opens_in_its_short_forms():
    (shader,) = read_text((HERE / "version_1_plain.nir").read_text(encoding="utf-8"))
    validate_shader(shader)
    assert_round_trip(shader)
    (entry,) = shader.entry_points
    assert (entry.name, entry.stage, entry.workgroup_size) == ("main", "kernel", (4, 2, 1))
    assert {variable.space.bit_size for variable in shader.variables} == {64}
    half, _, shorts, wide, flags = shader.variables[0].initializer.parts
    assert (half.lanes, shorts.lanes, flags.lanes) == ((0x3800,), (1, 2, 0xFFFF), (1, 0))
    assert wide.parts[1].lanes[2] == 0x3FD3333333333334
    named = {instr.name: instr for instr in entry.function.instructions()}
    assert named["any"].type.space.modes == modes.GENERIC_MODES
    assert named["i"].srcs[1] is named["next"]
    assert named["texel"].type is types.resized(types.U32, 4)


@pytest.mark.parametrize("name", ["version_1.nir", "version_1_plain.nir"])
def test_version_1_is_what_the_printer_writes(name):
    """Together with the round trip, this holds the meaning of each line in place."""
    text = (HERE / name).read_text(encoding="utf-8")
    today = text.replace("version: 1", "version: 2", 1)
    today = today.replace("OpSpecConstantOp (IAdd, ", "iadd (").replace("OpExtInst", "record")
    today = today.replace("OpTypeCooperativeMatrixKHR", "cooperative_matrix")
    assert write_text(nirpy.loads(text)) == today.replace("OpSpecConstant", "spec_constant")


@pytest.mark.parametrize(
    ("version", "origin", "promises"),
    [
        (1, "preamble: MemoryModel(Logical, GLSL450)", [False, True, True]),
        (2, "preamble: MemoryModel(Logical, GLSL450)", [True, True, True]),
        (1, "", [True, True, True]),
    ],
)
def test_version_1_keeps_only_the_restrict_that_spirv_declared(version, origin, promises):
    (shader,) = read_text(f"""nirpy_version: {version}
        {origin}
        struct Plain (block) {{ uint x (offset=0) }}
        struct Marked (block) {{ uint x (offset=0) #[Restrict] }}
        decl_var ssbo restrict Plain assumed (desc_set=0, binding=0)
        decl_var ssbo restrict Plain declared (desc_set=0, binding=1) #[Restrict]
        decl_var ssbo restrict Marked by_members (desc_set=0, binding=2)
    """)
    assert [bool(variable.access & modes.RESTRICT) for variable in shader.variables] == promises


def test_every_word_of_version_1_is_still_known():
    """An op that lost its name would read as an unknown one, without any error."""
    today = {
        "stages": STAGES,
        "modes": modes.MODE_NAMES.values(),
        "access": modes.ACCESS_NAMES.values(),
        "value flags": defaults.FLAG_NAMES.values(),
        "intrinsic flags": intrinsics.FLAG_NAMES.values(),
        "alu": known.ALU_OPS,
        "intrinsics": known.INTRINSICS,
    }
    sections = (HERE / "version_1_words.txt").read_text(encoding="utf-8").split("\n\n")
    for kind, words in (section.split(":") for section in sections):
        assert set(words.split()) - set(today.pop(kind)) == set(), kind
    assert not today


@pytest.mark.parametrize(
    ("saved", "meaning"),
    [
        (1, alu.COMMUTATIVE),
        (2, alu.ASSOCIATIVE),
        (4, alu.INEXACT),
        (8, alu.REPACK),
        (16, alu.GATHER),
    ],
)
def test_the_saved_flags_of_a_declared_op_keep_their_meaning(saved, meaning):
    text = (HERE / "version_1.nir").read_text(encoding="utf-8")
    (shader,) = read_text(text.replace('"f,f->f", flags=1', f'"f,f->f", flags={saved}'))
    ops = {instr.op.name: instr.op for instr in shader.instructions() if hasattr(instr, "op")}
    assert ops["fmystery"].flags == meaning


def test_every_piece_of_syntax_survives():
    assert_round_trip(sample())
    assert_same(sample(), read_text(write_text(sample(), stable=True))[0])


def test_the_comparison_sees_a_lost_field():
    changed = sample()
    changed.functions[1].instructions()[1].align = 8
    with pytest.raises(AssertionError, match=r"Intrinsic\.align"):
        assert_same(sample(), changed)


def test_a_newer_version_is_refused_by_name():
    with pytest.raises(nirpy.NirpyError, match=r"format version 3.*upgrade"):
        read_text("nirpy_version: 3\nsyntax of the future {\n")


AWKWARD = ["", "uint", "phi", "none", "a#1", "#0", "12", "const", "_", "name", "ptr", "x y", "{"]


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.one_of(st.sampled_from(AWKWARD), st.text(max_size=8)))
def test_any_name_survives(name):
    shader = sample()
    shader.info[name] = name
    shader.notes.append(name)
    shader.preamble.append(Decoration(name, (name,)))
    structs = [shader.variables[0].type, shader.functions[1].locals[0].type]
    named = shader.variables + shader.functions + shader.declarations + shader.entry_points
    for thing in named + structs + [member for owner in structs for member in owner.members]:
        thing.name = name
    for function in shader.functions:
        for thing in function.params + function.locals + function.instructions():
            thing.name = name
        for instr in function.instructions():
            instr.source = Source(name, 1)
            if getattr(instr, "indices", None):
                instr.indices = {name: name}
    assert_round_trip(shader)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(shaders())
def test_generated_shaders_survive(shader):
    assert_round_trip(shader)
    nirpy.optimize(shader)
    assert_round_trip(shader)


def test_spirv_survives(shared):
    for path in sorted((shared / "corpus" / "spirv").glob("**/*.spv"))[::15]:
        assert_round_trip(nirpy.load(path))


def test_deep_nesting_survives():
    text = "impl main {\n" + "loop {\n" * 4000 + "break\n}\n" * 4000 + "}\n"
    printed = write_text(read_text(text)[0])
    assert write_text(read_text(printed)[0]) == printed


def test_stable_labels_outlive_their_neighbours():
    text = """
        decl_var ssbo uint out
        impl main {
            decl_var uint #0
            decl_var uint #1
            %dead = deref_var &#0
            %1 = deref_var &#1
            %x = @load_deref (%1)
            %2 = deref_var &out
            @store_deref (%2, %x)
        }
    """
    (shader,) = read_text(text)
    before = write_text(shader, stable=True).splitlines()
    nirpy.optimize(shader, "dce,remove_dead_variables")
    after = write_text(shader, stable=True).splitlines()
    assert set(after) < set(before)
    assert len(before) - len(after) == 2


def test_a_struct_keeps_its_stable_label_when_its_namesake_goes():
    (shader,) = read_text("""
        struct S { uint a }
        struct S#0 { float a }
        decl_var S dead
        decl_var shader_out S#0 out
        impl main {
            %0 = deref_var &out
            %1 = deref_struct &%0->a
            @store_deref (%1, 1.0)
        }
    """)
    before = write_text(shader, stable=True).splitlines()
    nirpy.optimize(shader, "remove_dead_variables")
    assert set(write_text(shader, stable=True).splitlines()) < set(before)


def test_bare_text_ignores_names_and_hints():
    one = "impl main {\n int %a = load_const (1)\n %sum = iadd %a, 1\n}"
    other = "impl main {\n %0 = load_const (1)\n %1 = iadd %0, %0\n}"
    assert write_text(read_text(one)[0]) != write_text(read_text(other)[0])
    assert write_text(read_text(one)[0], bare=True) == write_text(read_text(other)[0], bare=True)


def test_a_namer_agrees_with_the_whole_text():
    shader = sample()
    namer = Namer(shader)
    shown = [(text, instr) for text, instr in print_lines(shader) if instr is not None]
    assert len(shown) > 60
    assert all(namer.instr(instr) == text.strip() for text, instr in shown)


def test_broken_ir_prints():
    for victim in range(len(sample().functions[2].instructions())):
        shader = sample()
        listing = shader.functions[2].instructions()
        listing[victim].body.unlink(listing[victim])
        listing[victim - 1].srcs.clear()
        listing[victim - 2].srcs.append(shader.functions[1].params[0])
        shader.variables.pop(0)
        assert "impl main {" in write_text(shader)
    assert re.match("nirpy_version: 2\nshader: MESA_SHADER_NONE", write_text(Shader()))
