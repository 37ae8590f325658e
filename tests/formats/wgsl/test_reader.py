"""The form of the IR and of errors, the ways a file may be saved, and the limits."""

import re
import struct

import pytest

import nirpy
from nirpy.errors import InputError, LimitError
from nirpy.formats.text import write_text
from nirpy.formats.wgsl import read_wgsl
from nirpy.interp import execute
from nirpy.ir import Intrinsic, modes
from nirpy.ir.numbers import float_to_bits
from nirpy.validate import validate_shader
from tests.support import ROOT

STRIP = """
@group(0) @binding(0) var<storage, read_write> out: array<vec4f>;
@group(0) @binding(1) var strip: texture_1d<f32>;
@compute @workgroup_size(1)
fn main(@builtin(local_invocation_index) lane: u32) {
    let texel = textureLoad(strip, lane, lane);
    out[lane] = texel;
}
"""


def instructions(shader):
    return [instr for function in shader.functions for instr in function.instructions()]


def op_names(shader):
    return {instr.op.name for instr in instructions(shader) if hasattr(instr, "op")}


def test_error_shows_the_line_and_a_caret():
    with pytest.raises(InputError) as caught:
        read_wgsl("// é\r\nfn f() {\r\n\tlet a: u32 = 1.5;\r\n}", file="a.wgsl")
    assert str(caught.value).splitlines() == [
        "a.wgsl:3:15: the initializer of `a` must be u32, not abstract-float",
        "        let a: u32 = 1.5;",
        "                     ^",
    ]


def test_error_quotes_only_part_of_a_long_line_and_no_control_characters():
    with pytest.raises(InputError) as caught:
        read_wgsl("/*" + "x" * 9999 + "\x1b*/ $" + "y" * 9999)
    _, line, caret = str(caught.value).split("\n")
    assert len(line) < 220
    assert line[len(caret) - 1] == "$"
    assert line.isprintable()


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + STRIP,
        STRIP.replace("\n", "\r\n"),
        STRIP.replace("\n", "\r"),
        STRIP.strip("\n") + " //",
    ],
)
def test_the_way_a_file_is_saved_does_not_matter(saved):
    def text(source):
        return re.sub(r" *(//|/\*).*", "", write_text(read_wgsl(source)))

    assert text(saved if saved[0] != "@" else "\n" + saved) == text(STRIP)


def test_names_and_positions_reach_the_ir():
    shader = read_wgsl(STRIP, file="strip.wgsl")
    (fetch,) = [instr for instr in instructions(shader) if instr.name == "texel"]
    assert (fetch.source.file, fetch.source.line, fetch.source.column) == ("strip.wgsl", 6, 9)
    assert [variable.name for variable in shader.variables] == ["out", "strip", "lane"]


@pytest.mark.parametrize("checked", [False, True])
def test_bounds_checks_can_be_switched_off_and_a_1d_level_stays(checked):
    shader = read_wgsl(STRIP, bounds_checks=checked)
    guards = {"umin", "txs", "query_levels", "deref_buffer_array_length"}
    assert op_names(shader) & guards == (guards if checked else set())
    (fetch,) = [instr for instr in instructions(shader) if instr.name == "texel"]
    assert fetch.src_for("lod").body is not None


def test_target_is_logical_vulkan():
    target = read_wgsl("").target
    assert (target.casts, target.natural_layout, target.max_components) == (False, False, 4)
    assert (target.int_sizes, target.float_sizes) == ((32,), (32,))
    assert read_wgsl("enable f16;").target.float_sizes == (16, 32)


def test_buffers_are_coherent_only_where_a_barrier_orders_them():
    assert read_wgsl(STRIP).variables[0].access == modes.RESTRICT
    ordered = read_wgsl(STRIP.replace("out[lane]", "storageBarrier(); out[lane]"))
    assert ordered.variables[0].access == modes.RESTRICT | modes.COHERENT


def test_stage_interface():
    shader = read_wgsl((ROOT / "examples" / "wgsl" / "lit_mesh.wgsl").read_text())
    vertex, fragment = (
        [
            (v.builtin or v.location, *[d.name for d in v.decorations])
            for v in entry.interface
            if v.binding < 0
        ]
        for entry in shader.entry_points
    )
    varyings = [(0,), (1, "Centroid"), (2,), (3, "Flat")]
    assert vertex == [(0,), (1,), (2,), ("InstanceIndex",), ("Position", "Invariant"), *varyings]
    assert fragment == [("FragCoord",), *varyings, ("FrontFacing",), (0,)]
    assert "demote" in op_names(shader)


def test_overrides_get_the_free_ids_in_order():
    shader = read_wgsl("override c = b; @id(1) override a = 1; override b: u32; override d = true;")
    ids = {d.name: d.decorations[0].operands[0] for d in shader.declarations if d.decorations}
    assert ids == {"c": 0, "a": 1, "b": 2, "d": 3}


def test_indexing_a_value_copies_it_once():
    shader = read_wgsl("fn f(a: array<i32, 9>, i: i32) -> i32 { return a[i] + a[i + 1]; }")
    stores = [i for i in instructions(shader) if isinstance(i, Intrinsic) and i.write_mask]
    assert len(stores) == 1


def chain(template, count):
    return "".join(template.replace("@@", str(i)).replace("##", str(i + 1)) for i in range(count))


LARGE = {
    "sum": "fn f(a: i32) -> i32 { return a" + " + a * 2" * 3000 + "; }",
    "and": "fn f(a: i32) -> bool { return a > 0" + " && a != 2" * 2000 + "; }",
    "else if": "fn f(a: i32) -> i32 {"
    + chain("if a == @@ { return 1; } else ", 2000)
    + "{ return 0; } }",
    "calls": chain("fn f@@() { f##(); }", 3000) + "fn f3000() {}",
    "constants": chain("const c@@ = c## + 1;", 3000) + "const c3000 = 0; const_assert c0 == 3000;",
    "parentheses": "fn f(a: i32) -> i32 { return " + "(a + " * 250 + "a" + ")" * 250 + "; }",
    "nested calls": "fn f(a: i32) -> i32 { return " + "max(1, " * 250 + "a" + ")" * 250 + "; }",
    "indices": "fn f(a: vec2i) -> i32 { return " + "a[" * 250 + "a.x" + "]" * 250 + "; }",
    "braces": "fn f(a: bool) {" + "if a {" * 126 + "}" * 127,
    "types": chain("struct S@@ { a: S## }", 250) + "struct S250 { a: i32 } var<private> s: S0;",
    "zeros": "var<private> a = array<vec4f, 100000000>();",
    "shared parts": chain("const c@@ = array(c##, c##);", 28)
    + "const c28 = 1; var<private> p = c0;",
}

DOUBLING = chain("struct S@@ { a: S##, b: S## }", 24)
TOO_LARGE = {
    "parentheses": "const a = " + "(" * 100_000,
    "prefixes": "const a = " + "!" * 20_000 + "true;",
    "members": "const a = vec2(1)" + ".xy" * 20_000 + ";",
    "templates": "alias A = " + "array<" * 5000 + "i32" + ",1>" * 5000 + ";",
    "braces": "fn f()" + "{" * 20_000,
    "else if": "fn f(a: bool) {" + "if a {} else " * 5000 + "{} }",
    "aliases": chain("alias A@@ = array<A##, 1>;", 300) + "alias A300 = i32;",
    "size": "var<private> a: array<f32, 4294967295>;",
    "instances": DOUBLING
    + "struct S24 { a: i32 } fn f24(p: ptr<function, S24>) {}"
    + chain("fn f@@(p: ptr<function, S@@>) { f##(&p.a); f##(&p.b); }", 24),
    "zeroing": DOUBLING
    + "struct S24 { a: i32 } var<workgroup> w: S0; @compute @workgroup_size(1) fn f() { _ = &w; }",
    "split matrices": DOUBLING
    + "struct S24 { a: mat2x2f } @group(0) @binding(0) var<uniform> u: S0; fn f() { _ = u; }",
}


@pytest.mark.parametrize("name", LARGE)
def test_large_program_within_the_limits(name):
    validate_shader(read_wgsl(LARGE[name]))


@pytest.mark.parametrize("name", TOO_LARGE)
def test_program_past_a_limit(name):
    with pytest.raises(LimitError, match="line 1, column"):
        read_wgsl(TOO_LARGE[name])


def test_huge_literal():
    with pytest.raises(InputError, match="does not fit"):
        read_wgsl("const a = " + "9" * 50_000 + ";")


@pytest.mark.parametrize(
    ("call", "bits"),
    [
        ("pack4x8snorm(vec4(-0.5, 0.5, -2, 2))", 0x7F8140C1),
        ("pack2x16snorm(vec2(-0.5, 0.5))", 0x4000C001),
        ("pack4x8unorm(vec4(0.5, -1, 2, 0))", 0x00FF0080),
        ("pack2x16unorm(vec2(0.5, 1))", 0xFFFF8000),
    ],
)
def test_constant_packing_rounds_ties_upwards(call, bits):
    assert read_wgsl(f"var<private> p = {call};").variables[0].initializer.lanes == (bits,)


@pytest.mark.parametrize(("given", "clamped"), [(-40, -16), (3, 3), (16, 15.99)])
def test_sample_bias_is_clamped(given, clamped):
    shader = read_wgsl(f"""
        @group(0) @binding(0) var t: texture_2d<f32>;
        @group(0) @binding(1) var s: sampler;
        @fragment fn main() -> @location(0) vec4f {{
            let bias = f32({given});
            return textureSampleBias(t, s, vec2f(), bias);
        }}""")
    nirpy.optimize(shader)
    (sample,) = [i for i in shader.functions[0].instructions() if "bias" in getattr(i, "roles", ())]
    assert sample.src_for("bias").lanes == (float_to_bits(clamped, 32),)


@pytest.mark.parametrize(("given", "clamped"), [(-1, 0), (0.25, 0.25), (4, 1)])
def test_depth_stays_where_vulkan_defines_it(given, clamped):
    shader = read_wgsl(f"@fragment fn main() -> @builtin(frag_depth) f32 {{ return {given}; }}")
    assert bytes(execute(shader).output("FragDepth")) == struct.pack("<f", clamped)


def test_failing_assertion_alone_in_a_file_is_reported_as_such():
    with pytest.raises(nirpy.InputError, match=r"^a.wgsl:1:1: const_assert failed"):
        nirpy.loads("const_assert 1 > 2;", name="a.wgsl")


def test_required_subgroup_size_reaches_the_host():
    source = """enable subgroup_size_control;
        override lanes: u32;
        @compute @workgroup_size(64) @subgroup_size(lanes * 2) fn wide() { _ = subgroupAdd(1); }
        @compute @workgroup_size(64) fn free() {}"""
    shader = nirpy.loads(nirpy.dumps(read_wgsl(source, overrides={"lanes": 16})))
    assert [e.required_subgroup_size for e in nirpy.reflect(shader).entry_points] == [32, None]
    with pytest.raises(nirpy.UnsupportedError, match="required subgroup size of 'wide'"):
        nirpy.dumps(shader, "msl")
