"""What is written follows the program's text, not the lengths of its arrays."""

import tracemalloc

import pytest

import nirpy
from tests.support.outputs import both_outputs

PROGRAM = """
    alias Words = array<u32, LENGTH>;
    struct Mixed { x: u32, v: array<vec3u, LENGTH>, i: array<array<i32, 3>, LENGTH> }
    @group(0) @binding(0) var<storage, read_write> s: Words;
    @group(0) @binding(1) var<storage, read_write> m: Mixed;
    @group(0) @binding(2) var<storage, read_write> b: array<u32, 4>;
    var<workgroup> tile: Words;
    fn changed(a: Words, k: u32) -> Words {
        if k > 99u { return a; }
        var t = a; t[k] = 1u; return t;
    }
    @compute @workgroup_size(1) fn main() { BODY }
"""
BODIES = {
    "update": "var t = s; t[1] = 2u; s = t;",
    "zeros": "var t: Words; t[1] = 2u; s = t;",
    "tile": "tile = s; workgroupBarrier(); b[0] = tile[b[1] % 64u];",
    "stored_later": "let t = s; s[0] = 1u; b[0] = t[b[1] % 64u]; b[1] = s[b[2] & 1u]; s = t;",
    "through_calls": "s = changed(s, b[0] % 64u);",
    "struct": "var t = m; t.x = 2u; t.v[3].y = 1u; m = t;",
    "struct_stored_later": "var t = m; m.x = 5u; let old = m; t.i[b[0] % 64u][1] = 7; m = t; "
    "b[1] = old.v[b[2] % 64u].x;",
}


def program(name, length):
    return PROGRAM.replace("LENGTH", str(length)).replace("BODY", BODIES[name])


@pytest.mark.parametrize("name", BODIES)
def test_the_output_is_small_and_valid(tools, name):
    modules = both_outputs(program(name, 10_000_000))
    for module in modules:
        tools.validate(module)
    assert len(modules[-1]) < 4096
    assert len(nirpy.dumps(nirpy.loads(program(name, 10_000_000)), "msl")) < 4096


@pytest.mark.parametrize("name", BODIES)
def test_the_loops_compute_what_wgpu_does(webgpu, make_job, name):
    source = program(name, 70)
    job = make_job(source, workgroups=1)
    expected = webgpu.run(source, job)
    for module in both_outputs(source):
        job.assert_same(expected, webgpu.run(module, job))


SELECTION = """
    struct Data (block) { uint[70, stride=4] a (offset=0); uint[70, stride=4] b (offset=280) }
    decl_var ssbo Data data (desc_set=0, binding=0)
    impl main {
        %data = deref_var &data
        %pa = deref_struct &%data->a
        %pb = deref_struct &%data->b
        %a = @load_deref (%pa)
        %b = @load_deref (%pb)
        %first = extract %a [0]
        %c = ult %first, 9
        uint[70, stride=4] %chosen = select %c, %a, %b
        @store_deref (%pa, %chosen)
    }
"""


def test_a_large_selection_is_one_call(tools):
    shader = nirpy.loads(SELECTION)
    module = nirpy.dumps(shader, "spv")
    tools.validate(module)
    assert len(module) < 1024
    assert nirpy.compare(shader, nirpy.loads(module)).verdict == "same"


def test_zeros_are_refused_without_being_decoded():
    zeros = bytes(20_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(nirpy.InputError, match="byte 0"):
            nirpy.loads(zeros)
        assert tracemalloc.get_traced_memory()[1] < len(zeros)
    finally:
        tracemalloc.stop()
