import struct

import nirpy
from nirpy.interp import execute
from nirpy.testing import assert_unchanged

PASS_THROUGH = """
    shader: MESA_SHADER_FRAGMENT
    decl_var shader_in float16_t given (location=0) #[relaxed_precision]
    decl_var shader_out float16_t made (location=0) #[relaxed_precision]
    impl main {
        %given = deref_var &given
        %made = deref_var &made
        %x = @load_deref (%given)
        @store_deref (%made, %x)
    }
"""


def test_the_largest_half_passes_through_in_32_bits():
    shader = nirpy.loads(PASS_THROUGH)
    nirpy.optimize(shader, "lower_half_io", strict=True)
    assert "relaxed_precision" not in nirpy.dumps(shader, "nir")
    largest = struct.pack("<f", 65504)
    assert bytes(execute(shader, inputs={0: largest}).output(0)) == largest


def test_a_width_that_was_asked_for_stays():
    assert_unchanged("lower_half_io", PASS_THROUGH.replace("#[relaxed_precision]", ""))


def test_copied_variables_stay():
    copied = PASS_THROUGH.replace("@store_deref (%made, %x)", "@copy_deref (%made, %given)")
    assert_unchanged("lower_half_io", copied)
