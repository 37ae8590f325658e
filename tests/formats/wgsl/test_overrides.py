"""Every value of an override can be set, and none is invented."""

import pickle
import struct

import pytest

import nirpy
from nirpy.errors import InputError, UnsupportedError
from nirpy.interp import execute


def kernel(declared, value, size="1"):
    return f"""
        {declared}
        @group(0) @binding(0) var<storage, read_write> out: array<u32, 8>;
        @compute @workgroup_size({size})
        fn main(@builtin(local_invocation_index) lane: u32) {{ out[lane] = {value}; }}
    """


def words(data):
    return list(struct.unpack("<8I", bytes(data)[:32]))


def interpreted(shader, **options):
    return words(execute(shader, buffers={0: bytes(32)}, **options).buffer(0))


DERIVED = kernel(
    """
    @id(0) override base = 3u;
    @id(1) override mask = base * 2u;
    @id(2) override ratio = f32(base) / 2;
    @id(3) override is_large = base > 3u;
    """,
    "array(mask, bitcast<u32>(ratio), u32(is_large))[lane]",
    "3",
)
NEARLY_LOWEST = struct.unpack("<f", struct.pack("<I", 0xFF7FFFFE))[0]
DERIVED_CASES = [
    ({}, [6, 0x3FC00000, 0]),
    ({"0": 4}, [8, 0x40000000, 1]),
    ({"0": 4, "1": 0, "2": 0.0, "3": False}, [0, 0, 0]),
    ({"1": 1, "2": 1.0, "3": True}, [1, 0x3F800000, 1]),
    ({"0": 5, "1": 6}, [6, 0x40200000, 1]),
    ({"1": 0x80000001, "2": NEARLY_LOWEST}, [0x80000001, 0xFF7FFFFE, 0]),
]


@pytest.mark.parametrize(("given", "expected"), DERIVED_CASES)
def test_derived_override_takes_any_value(given, expected, make_job, run_both_ways):
    for result in run_both_ways(DERIVED, make_job(DERIVED, workgroups=1, overrides=given)):
        assert words(result[0, 0])[:3] == expected
    assert interpreted(nirpy.loads(DERIVED, overrides=given))[:3] == expected
    text = nirpy.dumps(nirpy.loads(DERIVED))
    assert interpreted(nirpy.loads(text, overrides=given))[:3] == expected


def test_derived_override_is_computed_in_code():
    assert all(each.op == "spec_constant" for each in nirpy.loads(DERIVED).declarations)


def test_derived_override_can_be_set_after_its_inputs_are_fixed():
    shader = nirpy.loads(DERIVED, overrides={"base": 7})
    assert interpreted(shader)[0] == 14
    assert interpreted(shader, specialization={1: 9})[0] == 9


def test_wgpu_takes_the_spirv_of_plain_overrides(to_spirv, webgpu):
    source = kernel("override gain = 2u; var<private> twice = gain * 2u;", "twice")
    assert webgpu.refusal(to_spirv(source, optimize=True)) is None


REQUIRED = kernel("override gain: f32; override idle: bool;", "u32(gain * 8)")


@pytest.mark.parametrize(
    "through",
    [lambda s: s, lambda s: nirpy.loads(nirpy.dumps(s)), lambda s: pickle.loads(pickle.dumps(s))],
)
def test_override_without_a_default_must_be_given(through):
    shader = nirpy.loads(REQUIRED)
    nirpy.optimize(shader)
    shader = through(shader)
    for use in (lambda: nirpy.dumps(shader, "spv"), lambda: interpreted(shader)):
        with pytest.raises(InputError, match=r"`gain` has no default: give --override gain=VALUE$"):
            use()
    assert [c.required for c in nirpy.reflect(shader).specialization_constants] == [True]
    given = nirpy.specialize(shader, {"gain": 0.5})
    assert interpreted(nirpy.loads(nirpy.dumps(given, "spv")))[0] == 4


def test_comparison_tries_several_values_of_a_required_override():
    shader = nirpy.loads(REQUIRED)
    assert nirpy.compare(shader, nirpy.loads(REQUIRED)).verdict == "same"
    assert nirpy.compare(shader, nirpy.specialize(shader, {"gain": 1})).verdict == "different"


@pytest.mark.parametrize(
    ("declared", "size"),
    [
        ("override share = 0.5;", "u32(share * 8)"),
        ("override share: f32; override n = u32(sqrt(share * 12)); ", "n"),
        ("override share = 0.5; var<workgroup> w: array<u32, vec2i(vec2(share) * 4).y>;", "3"),
    ],
)
def test_size_from_a_float_needs_its_value(declared, size, to_spirv):
    source = kernel(declared, "7u", size)
    with pytest.raises(UnsupportedError, match="give --override share=VALUE"):
        nirpy.loads(source)
    count = 6 if "share" in size else 3
    shader = nirpy.loads(to_spirv(source, overrides={"share": 0.75}))
    assert interpreted(shader) == [7] * count + [0] * (8 - count)


def test_host_can_compute_the_workgroup_size():
    shader = nirpy.loads(kernel("@id(4) override side = 2u;", "1u", "side * 2u"))
    formula = [{"constant": 4, "default": 2}, {"value": 2}, {"op": "imul", "steps": [0, 1]}]
    expected = [formula, [{"value": 1}], [{"value": 1}]]
    assert list(nirpy.reflect(shader).entry_points[0].workgroup_size_formulas) == expected
    layout = nirpy.msl_binding_map(shader)
    assert layout["entry_points"][0]["workgroup_size_formulas"] == expected
    assert layout["constants"] == [{"name": "side", "id": 4, "type": "uint"}]
    fixed = nirpy.reflect(nirpy.specialize(shader, {4: 3}))
    assert fixed.entry_points[0].workgroup_size == (6, 1, 1)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"m": 1}, r"no override `m`: the shader has n \(id 0\)"),
        ({"n": -1}, "a whole number from 0 to 4294967295"),
        ({"n": 1.5}, "a whole number"),
        ({"n": "many"}, "a whole number"),
        ({"n": 0}, "workgroup size must be positive"),
        ({"n": 1, 0: 2}, "one value by name, and another"),
    ],
)
def test_bad_value_is_refused(given, cause):
    source = kernel("override n = 2u;", "n", "n")
    for text in (source, nirpy.dumps(nirpy.loads(source))):
        with pytest.raises(InputError, match=cause):
            nirpy.loads(text, overrides=given)


def test_given_override_is_still_no_const():
    with pytest.raises(InputError, match="only a workgroup array"):
        nirpy.loads("override n = 2; var<private> a: array<i32, n>;", overrides={"n": 3})


def test_commands_take_overrides(cli, tmp_path):
    (tmp_path / "a.wgsl").write_text(REQUIRED)
    assert "--override gain=VALUE" in cli("opt", "a.wgsl", "-o", "a.spv", status=1).stderr
    assert not (tmp_path / "a.spv").exists()
    cli("opt", "a.wgsl", "-o", "a.spv", "--override", "gain=0.5", "--override", "idle=true")
    cli("check", "a.wgsl", "a.spv", "--rounds", "2", "--override", "gain=0.5")
    assert "NAME=VALUE" in cli("opt", "a.wgsl", "--override", "gain", status=2).stderr


def test_batch_takes_overrides():
    inputs = [REQUIRED.encode(), nirpy.loads(REQUIRED)]
    items = nirpy.optimize_batch(inputs, format="spv", overrides={"gain": 0.25})
    assert [interpreted(nirpy.loads(item.output))[0] for item in items] == [2, 2]
