import json
import struct

import pytest

import nirpy

SOURCE = """
@group(0) @binding(3) var<storage> a: array<u32>;
@group(2) @binding(0) var<storage, read_write> b: array<vec2u>;
@group(2) @binding(5) var t: texture_2d<f32>;
@group(2) @binding(6) var s: sampler;
fn lengths() -> vec2u { return vec2(arrayLength(&a), arrayLength(&b)); }
@compute @workgroup_size(1) fn count() { b[0] = lengths() + a[1]; }
@fragment fn shade() -> @location(0) vec4f { return textureSample(t, s, vec2(0.5)); }
"""


def slots(layout):
    keys = ("buffer", "texture", "sampler", "id")
    return [f"{b['name']} {key} {b[key]}" for b in layout["bindings"] for key in keys if key in b]


def test_slots_go_in_the_order_of_bindings(to_msl):
    _, layout = to_msl(SOURCE)
    assert slots(layout) == ["a buffer 0", "b buffer 1", "t texture 0", "s sampler 0"]
    assert layout["sizes_buffer"] == 30


def test_argument_buffers_keep_the_numbers_of_groups_and_bindings(to_msl):
    code, layout = to_msl(SOURCE, argument_buffers=True)
    assert slots(layout) == ["a id 3", "b id 0", "t id 5", "s id 6"]
    assert "constant Group2& group2 [[buffer(2)]]" in code
    assert "    texture2d<float> t [[id(5)]];\n    sampler s [[id(6)]];\n" in code


@pytest.mark.parametrize(
    ("argument_buffers", "chosen", "expected"),
    [
        (False, {"buffer": 0, "size_index": 7}, ["a buffer 1", "b buffer 0"]),
        (True, {"id": 9}, ["a id 3", "b id 9"]),
    ],
)
def test_chosen_slots_are_used(to_msl, cpu, assert_compiles, argument_buffers, chosen, expected):
    bindings = {"bindings": [{"group": 2, "binding": 0, **chosen}], "sizes_buffer": 4}
    code, layout = to_msl(SOURCE, argument_buffers=argument_buffers, bindings=bindings)
    assert (slots(layout)[:2], layout["sizes_buffer"]) == (expected, 4)
    assert_compiles(code)
    contents = {(0, 3): struct.pack("8I", *range(100, 108)), (2, 0): bytes(48)}
    assert struct.unpack_from("2I", cpu.run(code, layout, contents, "count")[2, 0]) == (109, 107)


@pytest.mark.parametrize("argument_buffers", [False, True])
def test_a_map_can_be_given_back(to_msl, argument_buffers):
    first = to_msl(SOURCE, argument_buffers=argument_buffers)
    again = json.loads(json.dumps(first[1]))
    assert to_msl(SOURCE, argument_buffers=argument_buffers, bindings=again) == first


def test_one_entry_point_takes_only_its_own_slots(to_msl):
    code, layout = to_msl(SOURCE, entry_point="shade")
    assert "kernel" not in code
    assert slots(layout) == ["t texture 0", "s sampler 0"]
    with pytest.raises(nirpy.UsageError, match="the shader has count, shade"):
        to_msl(SOURCE, entry_point="main")


A, B = {"group": 0, "binding": 3}, {"group": 2, "binding": 0}


@pytest.mark.parametrize(
    ("bindings", "message"),
    [
        ([], "must be a JSON object"),
        ({"binding": []}, 'there is no key "binding"'),
        ({"bindings": {}}, "must be a list"),
        ({"bindings": [{"group": 0}]}, '"binding" must be an integer'),
        ({"bindings": [{**A, "buffer": "1"}]}, '"buffer" must be an integer'),
        ({"bindings": [{**A, "buffer": 31}]}, "must be from 0 to 30"),
        ({"bindings": [{**A, "texture": 1}]}, "'a' takes \"buffer\""),
        ({"bindings": [{**A, "buffer": 1}, {**B, "buffer": 1}]}, "'a' and 'b' both get buffer 1"),
        ({"bindings": [{**A, "buffer": 1}, {**A, "buffer": 2}]}, "'a' is both 1 and 2"),
        ({"bindings": [{**A, "buffer": 1}], "sizes_buffer": 1}, "both get buffer 1"),
        ({"argument_buffers": True}, "is for argument buffers"),
    ],
)
def test_bad_map_is_refused(to_msl, bindings, message):
    with pytest.raises(nirpy.UsageError, match=message):
        to_msl(SOURCE, bindings=bindings)


def test_too_many_buffers_need_argument_buffers(to_msl):
    source = "".join(f"@group(0) @binding({n}) var<uniform> u{n}: f32;" for n in range(32))
    total = " + ".join(f"u{n}" for n in range(32))
    source += f"@fragment fn f() -> @location(0) f32 {{ return {total}; }}"
    with pytest.raises(nirpy.UnsupportedError, match="more than 31 buffers"):
        to_msl(source)
    assert "u31 [[id(31)]]" in to_msl(source, argument_buffers=True)[0]


def test_command_line(cli, tmp_path):
    (tmp_path / "a.wgsl").write_text(SOURCE)
    chosen = json.dumps({"bindings": [{**A, "buffer": 12}]}, indent=1)
    (tmp_path / "in.json").write_text(chosen, "utf-8-sig", newline="\r\n")
    cli("opt", "a.wgsl", "-o", "a.metal", "--msl-bindings", "in.json", "--msl-map", "out.json")
    assert "const device uint* a [[buffer(12)]]" in (tmp_path / "a.metal").read_text()
    assert slots(json.loads((tmp_path / "out.json").read_text()))[0] == "a buffer 12"
    done = cli("opt", "a.wgsl", "-o", "b.metal", "--msl-bindings", "a.wgsl", status=1)
    assert "a.wgsl: not valid JSON" in done.stderr
    assert not (tmp_path / "b.metal").exists()
