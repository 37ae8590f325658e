import pytest

from nirpy import InputError
from nirpy.formats.wgsl import read_wgsl
from nirpy.interp import execute

pytest.importorskip("numpy")
from tests.support.buffer_views import CASES, case


@pytest.mark.parametrize("name", CASES)
def test_on_vulkan(name, run_both_ways):
    source, job, expected = case(name)
    for result in run_both_ways(source, job):
        assert result[0, 0][: len(expected)] == expected


@pytest.mark.parametrize("name", CASES)
def test_in_the_interpreter(name):
    source, job, expected = case(name)
    buffers = {key: bytearray(resource.data) for key, resource in job.resources.items()}
    result = execute(read_wgsl(source), buffers=buffers)
    assert bytes(result.buffer(0))[: len(expected)] == expected


def test_a_uniform_buffer_of_odd_size_asks_for_the_standard_layout(to_spirv):
    source = """@group(0) @binding(0) var<uniform> u: buffer<{}>;
    @fragment fn main() -> @location(0) f32 {{ return *bufferView<f32>(&u, 16); }}"""
    assert "uniformBufferStandardLayout" in str(read_wgsl(source.format(20)).notes)
    assert not read_wgsl(source.format(32)).notes
    to_spirv(source.format(32), bounds_checks=False)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("var<private> p: buffer<4>;", "belongs in storage, uniform or workgroup"),
        ("var<workgroup> p: buffer;", "needs a size"),
        ("var<workgroup> p: buffer<6>;", "multiple of 4"),
        ("var<workgroup> p: buffer<0>;", "must be positive"),
        ("override n = 4; @group(0) @binding(1) var<storage> p: buffer<n>;", "only a workgroup"),
        ("struct S { a: buffer<4> }", "plain data"),
        ("alias A = array<buffer<4>, 2>;", "plain data"),
        ("fn f() { _ = buffer<4>(); }", "construct"),
        ("fn f() { let a = b; }", "cannot be read whole"),
        ("fn f() { _ = b[0]; }", "cannot be indexed"),
        ("fn f() { bufferView<u32>(&b, 0); }", "must be used"),
        ("fn f() { _ = bufferView(&b, 0); }", "one template argument"),
        ("fn f() { _ = bufferView<bool>(&b, 0); }", "host-shareable"),
        ("fn f() { _ = bufferView<atomic<u32>>(&b, 0); }", "without atomics"),
        ("fn f() { _ = bufferView<u32>(&b, -4); }", "negative"),
        ("fn f() { _ = bufferView<u32>(&b, 4.0); }", "i32 or u32"),
        ("fn f() { _ = bufferView<vec2u>(&b, 4); }", "multiple of 8"),
        ("fn f(at: u32) { _ = bufferView<mat4x4f>(&b, at); }", "needs 64 bytes"),
        ("fn f() { _ = bufferArrayView<u32>(&b, 0, 4); }", "runtime-sized"),
        ("fn f() { _ = bufferArrayView<array<vec2u>>(&b, 0, 12); }", "8, 16, 24"),
        ("fn f() { _ = bufferArrayView<array<u32>>(&b, 8, 28); }", "needs 36 bytes"),
        ("fn f() { *bufferView<u32>(&b, 0) = 1; }", "read-only"),
        ("fn f() { var a = 1; _ = bufferLength(&a); }", "pointer to a buffer"),
        ("fn g(p: ptr<storage, buffer<64>>) {} fn f() { g(&b); }", "must be ptr"),
    ],
)
def test_what_the_standard_refuses(code, message):
    with pytest.raises(InputError, match=message):
        read_wgsl("@group(0) @binding(0) var<storage> b: buffer<32>;" + code)
