"""The JSON cases of `nirpy run`."""

import re

import pytest

import nirpy
from nirpy.interp import run_cases
from tests.support import VLOAD2

COPY = "%x = get 0; put 0 %x"
SCALE = """
    impl scale (ptr<global float> data, float factor) {
        32x3 %id = @load_global_invocation_id ()
        %i = mov %id.x
        %first = deref_cast (float *)%data
        %own = deref_ptr_as_array &(*%first)[%i]
        %old = @load_deref (%own)
        %new = fmul %old, %factor
        @store_deref (%own, %new)
    }
"""


def data(*values, type="uint", **fields):
    return {"type": type, "values": list(values), **fields}


def copying(given, expected):
    return {"bindings": [{"binding": 0, "expected": expected}, {"binding": 1, "input": given}]}


def outcome(shader, case):
    (result,) = run_cases(shader, case)
    return result


def test_a_kernel_of_a_mesa_dump_takes_arguments():
    args = [{"input": data(10, 11, 12)}, {"expected": data(10, 11, 11, 12, lanes=2)}]
    result = outcome(nirpy.load(VLOAD2), {"name": "pairs", "args": args})
    assert result.describe().splitlines() == [
        "pairs: passed",
        "  argument 0: uint 10 11 12",
        "  argument 1: uint2 10 11 11 12",
    ]


def test_global_size_and_offset_choose_the_invocations():
    args = [
        {"input": data(1, 2, 3, 4, 5, type="float")},
        {"kind": "value", "input": data(0.5, type="float")},
    ]
    case = {"global_size": [3], "local_size": [2], "global_offset": [1], "args": args}
    assert outcome(nirpy.loads(SCALE), case).buffers == {"argument 0": "float 1.0 1.0 1.5 2.0 5.0"}


def test_a_struct_by_value_may_leave_out_its_tail_padding():
    kernel = nirpy.loads("""
        struct S { uint word; uint8_t tag }
        impl main (ptr<global uint8_t> out, ptr<function_temp S> s #[FuncParamAttr(ByVal)]) {
            %to = deref_cast (uint8_t *)%out
            %struct = deref_cast (S *)%s
            %tag = deref_struct &%struct->tag
            @copy_deref (%to, %tag)
        }
    """)
    value = {"kind": "value", "input": [data(1), data(3, type="uchar")]}
    result = outcome(kernel, {"args": [{"expected": data(3, type="uchar")}, value]})
    assert result.passed and not result.warnings


def test_push_constants_specialization_and_mixed_data(shader):
    head = """
        decl_value $n: uint = spec_constant (4) #[SpecId(7)]
        decl_var push_const uint pushed
    """
    body = "%p = deref_var &pushed; %x = @load_deref (%p); put 0 %x; put 1 $n; %y = get 2; put 2 %y"
    mixed = [data(1, 2, type="uchar"), data(1.0, type="float", offset=8)]
    case = copying(mixed, data(5, 9, "0x3f800000"))
    result = outcome(
        shader(body, head), case | {"push_constants": data(5), "specialization": {"7": 9}}
    )
    assert result.is_checked and result.passed, result


def test_an_image_is_given_row_by_row(shader):
    head = "decl_var uniform uimage2D picture (desc_set=1, binding=0)"
    body = """
        %picture = deref_var &picture; 32x2 %a = load_const (0, 1); 32x2 %b = load_const (1, 0)
        uvec4 %texel = @image_load (%picture (texture_deref), %a (coord))
        @image_store (%picture (texture_deref), %b (coord), %texel (value))
    """
    binding = {"set": 1, "binding": 0, "image": [2, 2], "input": data(1, 2, 3, 4)}
    result = outcome(shader(body, head), {"bindings": [binding]})
    assert result.buffers == {"binding 1.0": "uint 1 3 3 4"}


@pytest.mark.parametrize(
    ("normalized", "coordinate", "kind", "expected"),
    [(0, "0.9", "f", 10), (1, "0.9", "f", 13), (0, "2", "u", 12), (0, "-1", "u", 10)],
)
def test_a_kernel_samples_as_its_literal_sampler_says(normalized, coordinate, kind, expected):
    kernel = nirpy.loads(f"""
        decl_value $sampler: sampler = sampler (ClampToEdge, {normalized}, Nearest)
        impl main (utexture1D from, uimage1D to) {{
            32 %at = load_const ({coordinate})
            32 %zero = load_const (0)
            usampler1D %both = @combine_sampler (%from, $sampler)
            uvec4 %t = @image_sample (%both, %at, %zero) (src_kinds=x{kind}f)
            @image_write (%to, %zero, %t)
        }}
    """)
    args = [{"image": [4], "input": data(10, 11, 12, 13)}, {"image": [1], "input": data(0)}]
    assert outcome(kernel, {"args": args}).buffers["argument 1"] == f"uint {expected}"


@pytest.mark.parametrize(
    ("type", "given", "expected", "tolerance", "passes"),
    [
        ("uint", 7, 8, None, False),
        ("uint", 7, 7.0, None, True),
        ("int", -1, 1, {"absolute": 2}, True),
        ("uint", 0, 2**32 - 1, {"absolute": 2}, False),
        ("float", 1.0, 1 + 2**-22, {"ulp": 2}, True),
        ("float", 1.0, 1 + 2**-22, {"ulp": 1}, False),
        ("float", 1.0, 1.25, {"absolute": 0.25}, True),
        ("float", "nan", "nan", None, True),
        ("float", "nan", 1.0, {"absolute": "inf"}, False),
        ("float", "inf", 3.4028234e38, {"ulp": 2}, False),
        ("float", 0.0, -0.0, None, True),
    ],
)
def test_tolerances(shader, type, given, expected, tolerance, passes):
    case = copying(data(given, type=type), data(expected, type=type, tolerance=tolerance))
    assert outcome(shader(COPY), case).passed == passes


def test_a_buffer_starts_as_zeros_and_undefined_matches_nothing(shader):
    result = outcome(shader("32 %u = undefined; put 1 %u"), copying(data(7), data(0, 0)))
    assert result.failures == ["binding 0.0: value 1 is undefined, expected 0"]


def test_access_past_the_end_is_robust_and_warned_of(shader):
    result = outcome(shader("%x = get 5; put 0 %x; put 9 1"), copying(data(7), data(0)))
    assert result.passed
    assert result.warnings == [
        "loads past the end of buffer 0.1 read as zero",
        "stores past the end of buffer 0.0 were dropped",
    ]


def test_a_wrong_binding_number_is_pointed_out(shader):
    case = {"bindings": [{"binding": 1, "input": data(7)}, {"binding": 2, "expected": data(7)}]}
    result = outcome(shader(COPY), case)
    assert not result.passed
    assert result.warnings == [
        "the shader uses buffer 0.0, which the case does not give",
        "the shader never used binding 0.2",
    ]


def binding(**fields):
    return {"bindings": [{"binding": 0, **fields}]}


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (None, "the case file: there are no cases"),
        ({"tests": []}, "the case file: there are no cases"),
        ("text", "the case file: expected an object"),
        ({"tests": {}}, "tests: expected a list"),
        ({"tests": [{}], "bindings": []}, "unknown field 'bindings'"),
        ({"tests": [{}, {"name": 3}]}, "tests[1].name: expected a string"),
        ([{"entry": "other"}], "[0]: there is no entry point 'other'; the shader has: main"),
        ({"args": [{"bytes": 4}]}, 'the buffers of a shader go in "bindings"'),
        ({"local_size": [2]}, "local_size: the shader fixes it at [1, 1, 1]"),
        ({"workgroups": [0]}, "workgroups[0]: expected a whole number from 1"),
        ({"workgroups": [1] * 4}, "one to three numbers"),
        ({"workgroups": [1], "global_size": [1]}, "not both"),
        ({"specialization": {"size": 1}}, "expected a SpecId, not 'size'"),
        ({"push_constants": data("x")}, "push_constants.values[0]: expected a whole number"),
        ({"bindings": [{"bytes": 4}]}, "bindings[0].binding: expected a whole number"),
        ({"bindings": [{"binding": 0, "bytes": 4}] * 2}, "bindings[1]: binding 0.0 is given twice"),
        (binding(), 'needs "bytes", "input" or "expected"'),
        (binding(expect=data(1)), "bindings[0]: unknown field 'expect'"),
        (binding(expected=data()), "expected.values: expected at least one number"),
        (binding(input=[1, 2]), "input[0]: expected an object"),
        (binding(input=data(1, type="vec4")), "input.type: expected one of char,"),
        (binding(input=data(256, type="uchar")), "fits in 8 bits, not 256"),
        (binding(input=data(1.5)), "values[0]: expected a whole number that fits in 32 bits"),
        (binding(input=data("1,5", type="float")), "not '1,5'"),
        (binding(input=data(1, 2, 3, lanes=2)), "3 numbers do not fill vectors of 2"),
        (binding(input=data(1, 2, count=3)), "expected 3 times 1 numbers, not 2"),
        (binding(input=data(1, 2), bytes=4), "bytes: the values do not fit"),
        (binding(input=data(1), image=[2, 2]), "needs 4 elements"),
        (binding(expected=data(1, tolerance={"ulp": -1})), "ulp: expected zero or more"),
    ],
)
def test_a_wrong_case_is_refused_with_its_place(shader, case, message):
    with pytest.raises(nirpy.InputError, match=re.escape(message)):
        run_cases(shader(COPY), case)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ([], "args: argument 1 of scale is missing"),
        ([{"bytes": 4}], "args[1].kind: parameter 1 of scale is no pointer"),
        ([{"kind": "value", "input": data(1, type="char")}], "parameter 1 takes 4 bytes"),
        ([{"kind": "value", "expected": data(1)}], "only a buffer can be read after the run"),
        ([{"index": 0, "bytes": 4}], "argument 0 is given twice"),
        ([{"index": 2, "bytes": 4}], "scale has 2 parameters"),
    ],
)
def test_arguments_must_fit_the_kernel(second, message):
    with pytest.raises(nirpy.InputError, match=re.escape(message)):
        run_cases(nirpy.loads(SCALE), {"args": [{"bytes": 4}, *second]})
