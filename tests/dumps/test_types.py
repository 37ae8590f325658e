"""A dump gets its types from a module or from struct lines, and can then be lowered and written."""

import re
import struct

import pytest

import nirpy
from nirpy.interp import execute
from tests.support import ROOT

SOURCE = (ROOT / "examples/scale.comp").read_text()
DUMP = (ROOT / "examples/scale.nir").read_text()
STRUCTS = """
    struct Settings (block, std140) { vec3 unused; float factor }
    struct Data (block, std430) {
        uint count
        float[] items
    }
"""
BUFFERS = {(1, 0): struct.pack("<4f", 0, 0, 0, 3), 0: struct.pack("<I4f", 0, 1, 2, 3, 4)}
OPENGL = """
shader: MESA_SHADER_COMPUTE
workgroup_size: 1, 1, 1
struct Params (block, std140) { float[2] weights; int taps }
struct Out (block, std430) { float[2] weights2; int taps2 }
struct More (block, std140) { int extra }
decl_var ubo INTERP_MODE_NONE none int taps (1, 0, 0)
decl_var ubo INTERP_MODE_NONE none float[2] weights (0, 0, 0)
decl_var ubo INTERP_MODE_NONE none More more (~0, 0, 0)
decl_var ssbo INTERP_MODE_NONE none Out[2] outs (~0, 0, 5)
decl_function main () (entrypoint)
impl main {
    block b0:  // preds:
    32 %0 = deref_var &taps (ubo int)
    32 %1 = @load_deref (%0) (access=none)
    32 %2 = deref_var &more (ubo More)
    32 %3 = deref_struct &%2->extra (ubo int)
    32 %4 = @load_deref (%3) (access=none)
    32 %5 = iadd %1, %4
    32 %6 = deref_var &outs (ssbo Out[2])
    32 %7 = deref_array &(*%6)[1] (ssbo Out)
    32 %8 = deref_struct &%7->taps2 (ssbo int)
            @store_deref (%8, %5) (wrmask=x, access=none)
    block b1:
}
"""
KERNEL = """
shader: MESA_SHADER_KERNEL
name:
ptr_size: 64
decl_var uniform INTERP_MODE_NONE none uint64_t #0 (0, 0, 0)
decl_var uniform INTERP_MODE_NONE none uvec2 #1 (1, 0, 0)
decl_function __wrapped_second () (entrypoint)
impl __wrapped_second {
    block b0:  // preds:
    64   %0 = deref_var &#0 (uniform uint64_t)
    64   %1 = @load_deref (%0) (access=none)
    64   %2 = deref_cast (uint *)%1 (global uint)  (ptr_stride=0, align_mul=4, align_offset=0)
    64   %3 = deref_var &#1 (uniform uvec2)
    32x2 %4 = @load_deref (%3) (access=none)
    32   %5 = mov %4.y
              @store_deref (%2, %5) (wrmask=x, access=none)
    block b1:
}
"""
FRAGMENT_SOURCE = """#version 450
layout(set = 2, binding = 1) uniform sampler2D photo;
layout(set = 1, binding = 3, r32ui) uniform uimage2D counts;
layout(location = 0) in Varyings { vec2 uv; flat ivec2 at; } v;
layout(location = 0) out vec4 colour;
void main() {
    imageAtomicAdd(counts, v.at, imageLoad(counts, v.at.yx).x);
    colour = vec4(step(0.5, dFdx(texture(photo, v.uv).xy)), 0.0, 0.0);
}
"""
FRAGMENT = """
shader: MESA_SHADER_FRAGMENT
name:
decl_var uniform INTERP_MODE_NONE restrict sampler2D photo (~0, 0, 1)
decl_var image INTERP_MODE_NONE restrict r32_uint uimage2D counts (~0, 0, 3)
decl_var shader_in INTERP_MODE_NONE none vec2 v.uv (VARYING_SLOT_VAR0.xy, 0, 0)
decl_var shader_in INTERP_MODE_FLAT none ivec2 v.at (VARYING_SLOT_VAR1.xy, 0, 0)
decl_var shader_out INTERP_MODE_NONE none vec4 colour (FRAG_RESULT_DATA0.xyzw, 0, 0)
decl_function main () (entrypoint)
impl main {
    block b0:  // preds:
    32   %0 = undefined
    32   %1 = load_const (0x00000000)
    32   %2 = deref_var &counts (image uimage2D)
    32   %3 = deref_var &v.at (shader_in ivec2)
    32x2 %4 = @load_deref (%3) (access=none)
    32x4 %5 = vec4 %4.y, %4.x, %0, %0
    32x4 %6 = @image_deref_load (%2, %5, %0, %1) (image_dim=2D, image_array=false, access=none)
    32   %7 = mov %6.x
    32x4 %8 = vec4 %4.x, %4.y, %0, %0
    32   %9 = @image_deref_atomic (%2, %8, %1, %7) (image_dim=2D, access=coherent, atomic_op=iadd)
    32  %10 = deref_var &photo (uniform sampler2D)
    32  %11 = deref_var &v.uv (shader_in vec2)
    32x2 %12 = @load_deref (%11) (access=none)
    32x4 %13 = (float32)tex %10 (texture_deref), %10 (sampler_deref), %12 (coord), 2D
    32  %14 = mov %13.x
    32  %15 = mov %13.y
    32  %16 = @ddx (%14) (fp-fast-math)
    32  %17 = @ddx (%15) (fp-fast-math)
    32x2 %18 = vec2 %16, %17
    32  %19 = load_const (0x3f000000 = 0.500000)
    32x2 %20 = sge %18, %19.xx
    32x4 %21 = vec4 %20.x, %20.y, %1, %1
    32  %22 = deref_var &colour (shader_out vec4)
              @store_deref (%22, %21) (wrmask=xyzw, access=none)
    block b1:
}
"""


@pytest.fixture(scope="module")
def module(tools):
    return tools.glslang(SOURCE)


def scaled(shader):
    return execute(shader, buffers=BUFFERS).buffer(0).floats()[1:]


def stripped_dump():
    """What Mesa prints of a module without names."""
    text = re.sub(r"\b(Settings|Data)\b", "block", DUMP)
    text = text.replace(" settings (", " #0 (").replace(" data (", " #1 (")
    return re.sub("factor|items", "field1", text)


@pytest.mark.parametrize("given", ["module", "shader", "path", "text", "lines", "stripped"])
def test_each_source_of_types(given, module, tools, tmp_path):
    (tmp_path / "m.spv").write_bytes(module)
    dump, types = {
        "module": (DUMP, module),
        "shader": (DUMP, nirpy.loads(module)),
        "path": (DUMP, tmp_path / "m.spv"),
        "text": (DUMP, STRUCTS),
        "lines": (DUMP.replace("decl_var", STRUCTS + "decl_var", 1).replace("\n", "\r\n"), None),
        "stripped": (stripped_dump(), tools.glslang(SOURCE, options=["-g0"])),
    }[given]
    shader = nirpy.loads(dump, types_from=types)
    assert scaled(shader) == [3, 6, 9, 12]
    for pipeline in ("", "lower_ubo_reference"):
        nirpy.optimize(shader, pipeline)
        written = nirpy.dumps(shader, "spv")
        tools.validate(written)
        assert scaled(nirpy.loads(written)) == [3, 6, 9, 12]
        assert "Restrict" not in tools.disassemble(written)
    text = nirpy.dumps(shader)
    assert "@load_ubo" in text and not re.search(r"deref_\w+ .*\((ubo|ssbo) ", text)


@pytest.mark.parametrize("types", [STRUCTS, None])
def test_a_variable_that_mesa_has_removed_comes_back(types, module):
    shader = nirpy.loads(re.sub("decl_var (ubo|ssbo).*", "", DUMP), types_from=types or module)
    assert scaled(nirpy.loads(nirpy.dumps(shader, "spv"))) == [3, 6, 9, 12]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("float factor", "int factor", "member `float factor`, but types_from has `int factor`"),
        ("factor", "gain", "member `float factor`, but .* `vec3 unused; float gain`"),
        (
            "Settings",
            "Options",
            "`ubo Settings settings` at binding 0, but .* `ubo Options settings`",
        ),
        ("set = 1", "set = 2", "`ubo Settings` at set 1, binding 0, but types_from has nothing"),
    ],
)
def test_a_mismatch_names_both_sides(tools, old, new, message):
    with pytest.raises(nirpy.InputError, match=message):
        nirpy.loads(DUMP, types_from=tools.glslang(SOURCE.replace(old, new)))


def test_a_module_of_another_stage_is_refused(module):
    with pytest.raises(
        nirpy.InputError, match="the stage fragment, but types_from has only compute"
    ):
        nirpy.loads(FRAGMENT, types_from=module)


def test_without_types_the_option_is_named():
    for dump in (DUMP, FRAGMENT):
        with pytest.raises(nirpy.UnsupportedError, match="--types-from"):
            nirpy.dumps(nirpy.loads(dump), "spv")
    assert "--types-from" in nirpy.optimize(nirpy.loads(DUMP), "lower_ubo_reference").notes[0]


def test_two_sets_with_one_binding_hold_their_own_data():
    dump = DUMP.replace("ubo", "ssbo").replace("UBO", "SSBO")
    buffers = {(1, 0): struct.pack("<f", 3), 0: struct.pack("<4f", 1, 2, 3, 4)}
    assert execute(nirpy.loads(dump), buffers=buffers).buffer(0).floats() == [3, 6, 9, 12]


def test_raised_bindings_may_alias(module):
    shader = nirpy.loads(DUMP, types_from=module)
    nirpy.optimize(shader, "raise_descriptors")
    assert not re.search("restrict|vulkan", nirpy.dumps(shader))


def test_opengl_blocks():
    shader = nirpy.loads(OPENGL)
    assert "numbered in the order" in shader.notes[0]
    nirpy.optimize(shader, "lower_ubo_reference", verify=True)
    assert "_deref" not in nirpy.dumps(shader)
    buffers = {0: struct.pack("<9i", *range(9)), 1: struct.pack("<i", 100), (0, 5, 1): bytes(12)}
    assert execute(shader, buffers=buffers).buffer(5, element=1).integers() == [0, 0, 108]


def test_a_bad_struct_line_has_its_position():
    with pytest.raises(nirpy.InputError, match=r"line 6, column \d+: there is no type `itn`"):
        nirpy.loads(OPENGL.replace("int extra }", "itn extra }"))


def test_kernel_arguments_become_parameters(tools):
    written = nirpy.dumps(nirpy.loads(KERNEL), "spv")
    tools.validate(written, "opencl2.2")
    assert "ptr<global uint" in nirpy.dumps(nirpy.loads(written))
    for shader in (nirpy.loads(KERNEL), nirpy.loads(written)):
        run = execute(shader, [bytes(4), struct.pack("<2I", 5, 7)], entry="second")
        assert run.argument(0).integers() == [7]


def test_images_derivatives_and_split_blocks(tools):
    module = nirpy.loads(tools.glslang(FRAGMENT_SOURCE, "frag"))
    shader = nirpy.loads(FRAGMENT, types_from=module)
    written = nirpy.dumps(shader, "spv")
    tools.validate(written)
    assert nirpy.compare(module, shader).verdict == "same"
    assert nirpy.compare(module, nirpy.loads(written)).verdict == "same"
    wrong = nirpy.loads(FRAGMENT.replace("%4.y, %4.x", "%4.x, %4.y"), types_from=module)
    assert nirpy.compare(module, wrong).verdict == "different"


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("@ddx (%14)", "@secret_amd (%14)", "secret_amd"),
        ("(coord), ", "(coord), sparse, ", "sparse"),
    ],
)
def test_what_has_no_form_is_refused_by_name(tools, old, new, name):
    shader = nirpy.loads(
        FRAGMENT.replace(old, new), types_from=tools.glslang(FRAGMENT_SOURCE, "frag")
    )
    with pytest.raises(nirpy.UnsupportedError, match=name):
        nirpy.dumps(shader, "spv")


def test_dumps_of_every_version(shared, tools):
    """Those that have GLSL beside them. The dumps of drivers have their own intrinsics."""
    sources = [p for p in shared.glob("corpus/nir/*/*") if p.suffix in (".comp", ".vert", ".frag")]
    pairs = [(p, p.with_suffix(".nir")) for p in sources if p.with_suffix(".nir").exists()]
    assert len(pairs) > 10
    for source, dump in pairs:
        module = nirpy.loads(tools.glslang(source.read_text(), source.suffix[1:]))
        shader = nirpy.load(dump, types_from=module)
        assert nirpy.compare(module, shader, rounds=2).verdict != "different", dump
        tools.validate(nirpy.dumps(shader, "spv"), "vulkan1.1 --scalar-block-layout")


def test_a_missing_member_is_named_while_other_uses_remain():
    dump = """
shader: MESA_SHADER_COMPUTE
decl_var ssbo INTERP_MODE_NONE none Data data (~0, 0, 0)
decl_function main () (entrypoint)
impl main {
    block b0:  // preds:
    32 %0 = deref_var &data (ssbo Data)
    32 %1 = deref_struct &%0->gone (ssbo int)
    32 %2 = deref_var &data (ssbo Data)
    32 %3 = deref_struct &%2->gone (ssbo int)
    block b1:
}
"""
    with pytest.raises(nirpy.InputError, match=r"int gone.*uint count"):
        nirpy.loads(dump, types_from=STRUCTS)
