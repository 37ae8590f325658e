"""`discard` keeps its meaning without the capability to demote."""

import pytest

import nirpy
from nirpy.testing import run_checked
from tests.support.outputs import both_outputs, written

SIDE = 4
HEAD = """
@group(0) @binding(0) var<storage, read_write> seen: array<u32>;
@vertex fn corner(@builtin(vertex_index) n: u32) -> @builtin(position) vec4f {
    return vec4(f32(n & 1u) * 4.0 - 1.0, f32(n & 2u) * 2.0 - 1.0, 0.0, 1.0);
}
fn clip(column: u32) { if (column & 1u) == 1u { discard; } }
fn slope(x: f32) -> f32 { return dpdxFine(x * x); }
@fragment fn shade(@builtin(position) p: vec4f) -> @location(0) vec4f {
    let column = u32(p.x);
    let at = u32(p.y) * 4u + column;
    seen[at] = 1u;
"""
# Each discards the odd columns, then adds to `seen` and returns twice the column, plus two.
BODIES = {
    "derivative": """if (column & 1u) == 1u { discard; }
        seen[at] += 2u; return vec4(dpdxFine(p.x * p.x));""",
    "in callees": "clip(column); seen[at] += 2u; return vec4(slope(p.x));",
    "in a later trip": """var d = 0.0;
        for (var n = 0; n < 2; n++) { d = slope(p.x); clip(column); seen[at] += 1u; }
        return vec4(d);""",
    "in a continuing block": """var n = 0u;
        loop { n++; continuing { if (column & 1u) == 1u { discard; } break if n > seen[at]; } }
        seen[at] += 2u; return vec4(p.x * 2.0 + 1.0);""",
    "nothing follows": "let d = slope(p.x); clip(column); seen[at] += 2u; return vec4(d);",
}


def draw(webgpu, code):
    """The red channel of each pixel, and what its fragment left in the buffer."""
    seen = webgpu.device.create_buffer(size=SIDE * SIDE * 4, usage="STORAGE|COPY_SRC")
    pixels = webgpu.draw(code, [{"buffer": seen}], SIDE, clear=(9, 0, 0, 0))
    return pixels[::4], list(webgpu.device.queue.read_buffer(seen).cast("I"))


@pytest.mark.parametrize("name", BODIES)
def test_helpers_give_derivatives_and_write_nothing(name, webgpu, tools):
    for output in both_outputs(f"{HEAD}{BODIES[name]} }}"):
        assert not tools.complaint(output, "vulkan1.1")
        assert draw(webgpu, output) == ([2, 9, 6, 9] * SIDE, [3, 1, 3, 1] * SIDE)


@pytest.mark.parametrize("name", BODIES)
def test_a_flag_is_used_only_where_a_fragment_must_run_on(name):
    shader = nirpy.loads(f"{HEAD}{BODIES[name]} }}")
    run_checked("lower_demote", nirpy.clone(shader))
    nirpy.optimize(shader, "lower_demote")
    text = nirpy.dumps(shader)
    assert "demote" not in text
    assert ("discarded" in text) == (name != "nothing follows")


@pytest.mark.parametrize(
    ("environment", "demotes"),
    [(None, False), ("vulkan1.2", False), ("vulkan1.3", True), ("spv1.6", True)],
)
def test_the_environment_decides_on_the_capability(environment, demotes, tools, cli, tmp_path):
    source = f"{HEAD}{BODIES['derivative']} }}"
    module = written(source, "O", nirpy.SpirvOptions(environment))
    assert not tools.complaint(module, environment or "vulkan1.1")
    assert ("DemoteToHelperInvocation" in tools.disassemble(module)) == demotes
    (tmp_path / "in.wgsl").write_text(source)
    cli("opt", "in.wgsl", "-o", "out.spv", *(["--target-env", environment] if environment else []))
    assert ("DemoteTo" in tools.disassemble((tmp_path / "out.spv").read_bytes())) == demotes
