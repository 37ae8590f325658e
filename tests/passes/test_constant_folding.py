import itertools
import math

import pytest

from nirpy.ir import ALU_OPS
from nirpy.ir.numbers import float_to_bits

SHADER = "shader: MESA_SHADER_COMPUTE"


def folded(operation, size, result):
    return f"- {size} %r = {operation}\n+ {size} %r = load_const ({result})\n@use (%r)"


@pytest.mark.parametrize(
    ("operation", "result"),
    [
        ("iadd 0xffffffff, 2", "1"),
        ("idiv -7, 2", "-3"),
        ("irem -7, 2", "-1"),
        ("imod -7, 2", "1"),
        ("udiv -7, 2", "0x7ffffffc"),
        ("ishr -8, 1", "-4"),
        ("ushr -8, 1", "0x7ffffffc"),
        ("imul_high -1, 2", "-1"),
        ("umul_high -1, 2", "1"),
        ("ilt32 -1, 0", "0xffffffff"),
        ("fadd 16777216.0, 1.0", "16777216.0"),
        ("fadd 16777216.0, 3.0", "16777220.0"),
        ("fadd -0.0, 0.0", "0.0"),
        ("fmul -1.0, 0.0", "-0.0"),
        ("fround_even 2.5", "2.0"),
        ("f2i32 -2.75", "-2"),
        ("u2f32 0xffffffff", "4294967296.0"),
    ],
)
def test_scalar(rewrites, operation, result):
    rewrites(folded(operation, 32, result))


def test_swizzled_vectors(rewrites):
    rewrites("- 32x3 %k = load_const (1, 2, 3)\n" + folded("imul %k.zx, %k.yy", "32x2", "6, 2"))


def test_low_lane_is_packed_first(rewrites):
    rewrites("- 32x2 %k = load_const (1, 2)\n" + folded("pack_64_2x32 %k", 64, "0x200000001"))


def test_chain(rewrites):
    rewrites("- %three = iadd 1, 2\n" + folded("imul %three, %three", 32, "9"))


def test_matrix_by_vector(rewrites):
    operands = """
        - 32x2 %left = load_const (1.0, 2.0)
        - 32x2 %right = load_const (3.0, 4.0)
        - mat2 %m = construct %left, %right
    """
    rewrites(operands + folded("fmat_mul %m, %left", "32x2", "7.0, 10.0"))
    rewrites(operands + folded("fmat_mul %left, %m", "32x2", "5.0, 11.0"))


@pytest.mark.parametrize(
    "operation",
    [
        "udiv 1, 0",
        "imod 1, 0",
        "f2i32 3e9",
        "f2u32 -1.0",
        "fdiv 1.0, 0.0",
        "fsqrt -1.0",
        "fadd 0x7fc00000, 0x3f800000",
        "fmul 0x00000001, 0x40000000",
        "fmul 1e-30, 1e-10",
        "iadd 1, %x",
    ],
)
def test_result_that_devices_may_not_agree_on(keeps, operation):
    keeps(f"32 %r = {operation}")


def test_undefined_source_is_not_an_undefined_result(keeps):
    keeps("uint %any = undefined\n%r = iand %any, 1")


def test_undefined_taints_only_its_own_lane(rewrites):
    rewrites("- uint %any = undefined\n" + folded("vec2 %any, 7", "32x2", "0, 7"))


def test_specialization_constant(keeps):
    keeps("%r = iadd $size, 1", "decl_value $size: uint = spec_constant (4) #[SpecId(0)]")


def test_other_rounding_mode(keeps):
    keeps("32 %r = fadd 16777216.0, 3.0", "target: default_rounding=false")
    keeps("32 %r = fdiv 1.0, 3.0 #[FPRoundingMode(RTZ)]")
    keeps("32 %k = load_const (300)\n%r = u2u8 %k #[SaturatedConversion]")


def test_type_for_storage_alone_has_no_constants(keeps):
    keeps("32 %k = load_const (5)\n%r = u2u16 %k", "target: int_sizes=(32)")


def edge_operands(port, size):
    """Bits for each source: zeros, extremes, infinities, a NaN and a denormal."""
    if port.kind == "f":
        numbers = (0.0, -1.0, 0.5, 1e308, -3e38, math.inf, math.nan)
        return [1, *(float_to_bits(number, size) for number in numbers)]
    return [0, 1, 1 << size - 1, (1 << size) - 1]


def test_no_row_raises_on_an_edge_value():
    """Code that never runs is folded too, whatever its operands are."""
    evaluated = 0
    for op, size in itertools.product(ALU_OPS.values(), (32, 64)):
        if op.function is None or len(op.inputs) > 4:
            continue
        sizes = [port.bit_size if port.bit_size > 0 else size for port in op.inputs]
        result_size = op.output.bit_size if op.output.bit_size > 0 else size
        for mix in itertools.product(*map(edge_operands, op.inputs, sizes)):
            operands = [
                [bits] * abs(port.width or 1) for port, bits in zip(op.inputs, mix, strict=True)
            ]
            for lane in op.evaluate(operands, sizes, result_size):
                assert lane is None or 0 <= lane < 1 << result_size, (op.name, mix)
                evaluated += 1
    assert evaluated > 10_000


@pytest.mark.parametrize("columns", [("1.0, 2.0", "2.0, 4.0"), ("1e-30, 0.0", "0.0, 1e-40")])
def test_matrix_without_an_ordinary_inverse(result, columns):
    text = result(f"""
        32x2 %left = load_const ({columns[0]})
        32x2 %right = load_const ({columns[1]})
        mat2 %m = construct %left, %right
        mat2 %r = fmat_inverse %m
        @use (%x, %r)
    """)
    assert "fmat_inverse" in text


@pytest.mark.parametrize(
    "operation",
    [
        "fmod 1.0, 0.1",  # the quotient rounds to 10
        "frem 1.0, 0.1",
        "fmod 21.0, 7.0",  # 21 * (1 / 7) may fall short of 3
        "fmod 1e10, 3.0",
        "ffma 4097.0, 4097.0, -16785408.0",  # 0 where it is not fused
        "ffma_weak 4097.0, 4097.0, -16785408.0",
        "ffma 3e38, 2.0, -3e38",
        "flrp 1e10, 1.0, 1.0",  # 0 as x + (y - x) * t
        "flrp -3e38, 3e38, 0.5",
        "fsmoothstep 1.0, 0.0, 0.25",
        "fsmoothstep -3e38, 3e38, 0.0",
        "fdiv 3e38, 2e38",  # the reciprocal is a denormal
        "fpow -2.0, 2.0",
        "fpow 0.0, 0.0",
        "fpow 1.0000001, 1e7",
        "fsin 1000.0",
        "fcos -4.0",
        "ftan 1.5707963",
        "fatan2 0.0, 0.0",
        "fatan2 -0.0, -1.0",
        "facos 0.9999999",
        "facos -0.9999999",
        "fasin 0.9999999",
        "fsinh 1e-10",
        "fcosh 89.0",
        "ftanh 100.0",
        "fasinh -10000.0",
        "facosh 1e30",
        "fatanh 1e-10",
        "flog 1.0000001",
        "ldexp 1e-30, 200",
        "fclamp 0.5, 1.0, 0.0",
        "iclamp 0, 1, -1",
    ],
)
def test_formula_that_is_off_by_more_than_rounding(keeps, operation):
    keeps(f"32 %r = {operation}", SHADER)


@pytest.mark.parametrize(
    ("lanes", "operation"),
    [
        ("1e30, 0.0", "32 %r = flength %k"),
        ("1e-30, 1e-30", "32 %r = flength %k"),
        ("1e30, 0.0", "32 %r = fdistance %k, %k.yx"),
        ("1e30, 0.0", "32x2 %r = fnormalize %k"),
        ("1e-30, 0.0", "32x2 %r = fnormalize %k"),
        ("1e10, 1.0, -1e10", "32 %r = fdot3 %k, %k.yyy"),
        ("0.1, 0.3, 0.7", "32x3 %r = fcross %k, %k"),
        ("0.70710678, 0.70710678, 1.0, 0.0", "32x2 %r = freflect %k.zw, %k.xy"),
        ("0.1, -0.1", "32x2 %r = ffaceforward %k, %k, %k.xx"),
        ("0.6, 0.8, 1.0, 0.0", "32x2 %r = frefract %k.xy, %k.zw, 1.25"),
        ("1e-6, 1.0", "32 %r = pack_half_2x16 %k"),
        ("-0.5, 0.0", "32 %r = pack_snorm_2x16 %k"),
        ("0x00010001", "32x2 %r = unpack_half_2x16 %k"),
    ],
)
def test_vector_formula_that_is_off_by_more_than_rounding(keeps, lanes, operation):
    width = lanes.count(",") + 1
    keeps(f"32{f'x{width}' * (width > 1)} %k = load_const ({lanes})\n{operation}", SHADER)


@pytest.mark.parametrize(
    ("operation", "result"),
    [
        ("fmod -7.5, 2.0", "0.5"),
        ("frem -7.5, 2.0", "-1.5"),
        ("fmod 10.0, 3.0", "1.0"),
        ("fmod 8.0, 4.0", "0.0"),
        ("fdiv 1.0, 3.0", "0.33333334"),
        ("ffma 2.0, 3.0, -6.0", "0.0"),
        ("flrp 2.0, 4.0, 0.25", "2.5"),
        ("fsmoothstep 0.0, 3.0, 1.5", "0.5"),
        ("fsmoothstep 0.0, 3.0, 4.0", "1.0"),
        ("fpow 2.0, 10.0", "1024.0"),
        ("fcos 3.14159274", "-1.0"),
        ("flength %k", "5.0"),
        ("fdot2 %k, %k", "25.0"),
    ],
)
def test_formula_that_only_rounds(rewrites, operation, result):
    vector = "- 32x2 %k = load_const (3.0, 4.0)\n" * ("%k" in operation)
    rewrites(vector + folded(operation, 32, result), SHADER)


@pytest.mark.parametrize("operation", ["flog2 %k", "fpow %k, %k"])
def test_halves_have_coarse_logarithms(keeps, operation):
    keeps(f"16 %k = load_const (1.125)\n16 %r = {operation}", SHADER)


def test_normalize(rewrites):
    rewrites("- 32x2 %k = load_const (3.0, 4.0)\n" + folded("fnormalize %k", "32x2", "0.6, 0.8"))


@pytest.mark.parametrize(
    ("operation", "result"),
    [
        ("ffma 4097.0, 4097.0, -16785408.0", "1.0"),
        ("frem 1.0, 0.1", "0.099999987"),
        ("fpow -2.0, 2.0", "4.0"),
    ],
)
def test_opencl_promises_more(rewrites, operation, result):
    rewrites(folded(operation, 32, result), "shader: MESA_SHADER_KERNEL")
