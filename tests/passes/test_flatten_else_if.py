import pytest

import nirpy
from nirpy.ir import If
from nirpy.testing import run_checked

ARMS = ["x = b[1];", "x += 2u; y = x;", "return;", "break;", "continue;", ""]


def chain(arms, after=""):
    tests = " else ".join(
        f"if (k & {1 << n}u) != 0u {{ {arm} }}" for n, arm in enumerate(arms[:-1])
    )
    shader = nirpy.loads(f"""
        @group(0) @binding(0) var<storage, read_write> b: array<u32, 8>;
        @compute @workgroup_size(1) fn main() {{
            var x = 1u; var y = 2u;
            for (var n = 4u; n < 8u; n++) {{
                let k = b[n]; b[0] += n;
                {tests} else {{ {arms[-1]} {after} }}
                b[2] += x * y;
            }}
        }}""")
    nirpy.optimize(shader, "vars_to_ssa, simplify")
    return shader


def ifs_inside_ifs(shader):
    listing = shader.entry_points[0].function.instructions()
    return sum(isinstance(i, If) and isinstance(i.body.owner, If) for i in listing)


@pytest.mark.parametrize(
    "arms",
    [ARMS[n:] + ARMS[:n] for n in range(len(ARMS))]
    + [
        ["return;"] * 4,
        [ARMS[0], "return;", "break;", "return;"],
        ["return;", "break;", *ARMS[:2]],
    ],
)
def test_a_chain_is_flattened_however_its_arms_end(arms):
    shader = chain(arms)
    assert ifs_inside_ifs(shader)
    run_checked("flatten_else_if", shader)
    nirpy.optimize(shader, "flatten_else_if")
    assert not ifs_inside_ifs(shader)


def test_a_short_chain_stays():
    assert not nirpy.optimize(chain(ARMS), "flatten_else_if(length=6)").changed


def test_an_if_with_code_after_it_stays():
    shader = chain([ARMS[0], "if k == 3u { x = 5u; }"], after="b[3] = x;")
    assert not nirpy.optimize(shader, "flatten_else_if").changed
