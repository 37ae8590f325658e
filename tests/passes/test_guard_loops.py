import pytest

import nirpy
from nirpy.testing import run_checked


def guarded(body, **options):
    shader = nirpy.loads(
        f"""@group(0) @binding(0) var<storage, read_write> data: array<u32, 4>;
        @compute @workgroup_size(1) fn main() {{
            let n = data[0] & 7; var i = 0u; var last = 9u; {body} data[1] = i; data[2] = last;
        }}""",
        **options,
    )
    nirpy.optimize(shader)
    return shader


ENDLESS = "loop { if data[3] == 5 { i++; continue; } last = i * 3; if i >= n { break; } i += 2; }"
FINITE = ENDLESS.replace("data[3] == 5", "i == 2")


@pytest.mark.parametrize(
    ("body", "returns"),
    [
        ("while i * i < n { i++; }", 1),
        ("loop { i++; continuing { break if i * i > n; } }", 1),
        (FINITE, 2),
        (f"for (var k = 0; k < 2; k++) {{ {FINITE} }}", 2),
        (f"var k = 0; loop {{ continuing {{ {FINITE} k++; break if k == 2; }} }}", 1),
    ],
)
def test_a_loop_that_may_not_end_gets_one_counter(body, returns):
    text = run_checked("guard_loops,guard_loops", guarded(body))
    assert text.count('%"guard high" = phi') == 1
    assert text.count("return") == returns - 1


def test_a_loop_that_ends_gets_none():
    assert not nirpy.optimize(guarded("while i < n { i++; last *= 3; }"), "guard_loops").changed


@pytest.mark.parametrize("checks", [False, True])
def test_spirv_has_the_counter_if_the_wgsl_was_checked(checks):
    module = nirpy.dumps(guarded(ENDLESS, bounds_checks=checks), "spv")
    assert (b"guard high" in module) == checks
