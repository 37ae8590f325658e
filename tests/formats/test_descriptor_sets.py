"""Mesa prints a resource's binding but not its set, and no writer makes one up."""

import pytest

import nirpy
from nirpy.formats.msl import MslOptions

DUMP = """shader: MESA_SHADER_FRAGMENT
decl_var uniform INTERP_MODE_NONE none sampler2D albedo (~0, 0, 3)
decl_var shader_out INTERP_MODE_NONE none vec4 shade (FRAG_RESULT_DATA0.xyzw, 0, 0)
decl_function main () (entrypoint)

impl main {
    block b0:   // preds:
    32     %0 = deref_var &albedo (uniform sampler2D)
    32x2   %1 = load_const (0x3f000000, 0x3f000000) = (0.500000, 0.500000)
    32x4   %2 = (float32)tex %0 (texture_deref), %0 (sampler_deref), %1 (coord), 2D
    32     %3 = deref_var &shade (shader_out vec4)
                @store_deref (%3, %2) (wrmask=xyzw, access=none)
                // succs: b1
    block b1:
}
"""


@pytest.mark.parametrize(
    ("format", "options"), [("spv", None), ("msl", MslOptions(argument_buffers=True))]
)
def test_a_dump_is_refused_also_by_way_of_text(format, options):
    for text in (DUMP, nirpy.dumps(nirpy.loads(DUMP))):
        with pytest.raises(nirpy.UnsupportedError, match=r"albedo.* has no descriptor set"):
            nirpy.dumps(nirpy.loads(text), format, options)


def test_a_set_that_is_added_to_the_text_is_written():
    text = nirpy.dumps(nirpy.loads(DUMP)).replace("(binding=3", "(desc_set=2, binding=3")
    shader = nirpy.loads(text)
    assert "(desc_set=2, binding=3" in nirpy.dumps(nirpy.loads(nirpy.dumps(shader, "spv")))
    assert nirpy.msl_binding_map(shader)["bindings"][0]["group"] == 2


def test_metal_gives_equal_bindings_their_own_slots_and_no_group():
    shader = nirpy.loads("""
        shader: MESA_SHADER_COMPUTE
        struct Data (block) { uint count (offset=0) }
        decl_var ssbo Data first (binding=1)
        decl_var ssbo Data second (binding=1)
        impl main {
            %first = deref_var &first
            %second = deref_var &second
            @copy_deref (%first, %second)
        }
    """)
    slots = nirpy.msl_binding_map(shader)
    assert [(each["group"], each["buffer"]) for each in slots["bindings"]] == [(None, 0), (None, 1)]
    slots["bindings"][1]["buffer"] = 5
    assert nirpy.msl_binding_map(shader, MslOptions(bindings=slots)) == slots


def test_a_block_is_not_lowered():
    shader = nirpy.loads("""
        struct Data (block) { uint count (offset=0) }
        decl_var ssbo Data data (binding=1)
        impl main {
            %data = deref_var &data
            %count = deref_struct &%data->count
            @store_deref (%count, 1)
        }
    """)
    result = nirpy.optimize(shader, "lower_ubo_reference")
    assert "it has no descriptor set" in result.notes[0]
    assert "store_deref" in nirpy.dumps(shader)
