"""Bindings may overlap unless the source or the user says otherwise, in every way in."""

import pytest

import nirpy
from nirpy.cli.main import main
from nirpy.ir import modes, types

SOURCE = """#version 450
layout(local_size_x = 1) in;
%s
void main() { %s }
"""
TWO = "layout(binding = 0) %s buffer A { uint a[]; }; layout(binding = 1) buffer B { uint b[]; };"
TWO_STORES = "a[0] = 1; b[0] = 2; a[1] = a[0];"
KINDS = {
    "two bindings": (TWO % "", TWO_STORES),
    "read-only": (TWO % "readonly", "uint x = a[0]; b[0] = x + 1; b[1] = a[0];"),
    "binding array": (
        "layout(binding = 0) buffer A { uint a[]; } bufs[2];",
        "bufs[0].a[0] = 1; bufs[1].a[0] = 2; bufs[0].a[1] = bufs[0].a[0];",
    ),
}
IMAGES = (
    "layout(binding = 0, r32ui) uniform uimage1D a; layout(binding = 1, r32ui) uniform uimage1D b;"
)
POINTERS = """#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer P { uint x; }; layout(push_constant) uniform C { P a; P b; };"""


@pytest.fixture
def compiled(tmp_path, tools):
    def compile(declarations, body):
        module = tmp_path / "in.spv"
        module.write_bytes(tools.glslang(SOURCE % (declarations, body), env="vulkan1.2"))
        return str(module)

    return compile


@pytest.mark.parametrize("kind", KINDS)
def test_only_a_promise_keeps_bindings_apart(kind, compiled, tmp_path):
    module, safe, fast = compiled(*KINDS[kind]), str(tmp_path / "s.spv"), str(tmp_path / "f.spv")
    assert main(["opt", module, "--verify", "-o", safe]) == 0
    assert main(["opt", module, "--verify", "--assume-restrict", "-o", fast]) == 0
    assert main(["check", module, safe]) == 0
    assert main(["check", module, fast]) == 3
    assert main(["check", module, fast, "--assume-restrict"]) == 0
    for output in (safe, fast):
        assert not any(word in nirpy.dumps(nirpy.load(output)) for word in ("Aliased", "Restrict"))
    assert "volatile" not in nirpy.dumps(nirpy.load(safe), "msl")


@pytest.mark.parametrize(("qualifier", "assumed"), [("restrict", False), ("", True)])
def test_a_promise_forwards_the_store(qualifier, assumed, compiled):
    module = compiled(TWO % qualifier, TWO_STORES)
    shader = nirpy.load(module)
    nirpy.optimize(shader, verify=True, assume_restrict=assumed)
    assert "load_deref" not in nirpy.dumps(shader)
    assert nirpy.compare(nirpy.load(module), shader, assume_restrict=assumed).verdict == "same"
    (item,) = nirpy.optimize_batch([module], format="nir", assume_restrict=assumed)
    assert "load_deref" not in item.output


@pytest.mark.parametrize(
    ("declarations", "first", "second"),
    [
        (IMAGES, "imageStore(a, 0, uvec4(1));", "imageStore(b, 0, uvec4(2));"),
        (POINTERS, "a.x = 1;", "b.x = 2;"),
    ],
)
def test_comparing_overlaps_images_and_pointers(declarations, first, second, compiled):
    one = nirpy.load(compiled(declarations, first + second))
    other = nirpy.load(compiled(declarations, second + first))
    assert "is the same memory as" in nirpy.compare(one, other).describe()


@pytest.mark.parametrize("restrict", [False, True])
def test_the_builder_promises_only_when_asked(restrict):
    builder = nirpy.ShaderBuilder()
    buffer = builder.buffer("data", types.U32, binding=0, restrict=restrict)
    with builder.entry_point("main", workgroup_size=(1,)):
        builder.store(builder.at(buffer), 1)
    shader = builder.finish()
    (written,) = nirpy.loads(nirpy.dumps(shader, "spv")).variables
    assert bool(written.access & modes.RESTRICT) == restrict
    assert "volatile" not in nirpy.dumps(shader, "msl")


@pytest.mark.parametrize("assumed", [False, True])
def test_metal_fences_a_texture_that_another_binding_may_have_written(assumed, compiled):
    body = "imageStore(a, 0, uvec4(1)); imageStore(a, 1, imageLoad(b, 0));"
    shader = nirpy.load(compiled(IMAGES, body))
    nirpy.optimize(shader, assume_restrict=assumed)
    code = nirpy.dumps(shader, "msl")
    assert ("b.fence();" in code) == ("access::read_write> b" in code) == (not assumed)
