import pytest

import nirpy

PASS = "fold_ranges,dce"


def counting(first, test, step, body):
    return f"""
        loop {{
            %k = phi {first}, %next
            %go = {test}
            if %go {{
            }} else {{
                break
            }}
            {body}
        }} continue {{
            %next = {step}
        }}"""


def clamped(value, limit):
    return f"%safe = umin {value}, {limit}\n@use (%safe)"


def under(test, body):
    return f"%t = {test}\nif %t {{\n{body}\n}}"


# Each gives `%it` a range, whose greatest unsigned value is beside it. `{}` is the clamp.
BOUNDED = [
    ("%it = iand %x, 7\n{}", 7),
    ("%it = umod %x, 5\n{}", 4),
    ("%it = ushr %x, 28\n{}", 15),
    ("%a = iand %x, 3\n%b = ishl %a, 2\n%it = ior %b, 1\n{}", 13),
    ("%n = u2u8 %x\n%it = u2u32 %n\n{}", 255),
    ("%it = bcsel %c, 3, 9\n{}", 9),
    ("%it = iadd %x, 1\n%t = ult %x, 6\nif %t {{\n{}\n}}", 6),
    ("%it = mov %x\n%t = uge %x, 6\nif %t {{\nreturn\n}}\n{}", 5),
    ("%it = mov %x\n%p = ige %x, 0\n%q = ilt %x, 6\n%t = iand %p, %q\nif %t {{\n{}\n}}", 5),
    (
        "%it = mov %x\n%p = ige %x, 0\nif %p {{\n%q = ilt %x, 6\n}}\n%t = phi %q, %p\n"
        "if %t {{\n{}\n}}",
        5,
    ),
    ("%a = iand %x, 7\n%it = isub %a, 1\n%t = ine %a, 0\nif %t {{\n{}\n}}", 6),
]


@pytest.mark.parametrize(("text", "most"), BOUNDED)
def test_a_clamp_goes_only_if_it_cannot_act(result, text, most):
    assert "umin" not in result(text.format(clamped("%it", most)))
    assert "umin" in result(text.format(clamped("%it", most - 1)))


@pytest.mark.parametrize(
    ("first", "test", "step", "most"),
    [
        (0, "ilt %k, 8", "iadd %k, 1", 7),
        (0, "ult %k, 16", "iadd %k, 4", 12),
        (0, "ine %k, 8", "iadd %k, 1", 7),
        (9, "ige %k, 0", "iadd %k, -2", 9),
        (32, "ult 0, %k", "ushr %k, 1", 32),
        (1, "ilt %k, 20", "imul %k, 2", 19),
    ],
)
def test_counters(result, first, test, step, most):
    assert "umin" not in result(counting(first, test, step, clamped("%k", most)))
    assert "umin" in result(counting(first, test, step, clamped("%k", most - 1)))


@pytest.mark.parametrize(
    "text",
    [
        under("ilt %x, 4", clamped("%x", 7)),
        under("ult %x, 4", "@use (%x)") + "\n" + clamped("%x", 7),
        "%a = umod %x, %y\n%n = iand %y, 3\n%b = umod %x, %n\n" + clamped("%b", 7),
        "%a = ushr 7, %x #[in_bounds]\n" + clamped("%a", 7),
        "%a = iadd.nuw %x, 1\n%t = ine %a, 0\n@use (%t)",
        "%t = uge %x, 4\nif %t {\nunreachable\n}\n" + clamped("%x", 7),
        "loop {\n%t = ult %x, 4\nif %t {\nbreak\n}\n@use (%x)\n}\n" + clamped("%x", 7),
        "%a = iand %x, 7 #[relaxed_precision]\n" + clamped("%a", 7),
        counting(0, "ige %x, %k", "iadd.nsw %k, 1", "%t = ige %k, 0\n@use (%t)"),
        counting(0, "ine %k, 7", "iadd %k, 2", clamped("%k", 7)),
        "%a = iand %x, 63\n%m = iand %a, 31\n%s = ishl %y, %m\n@use (%s)",
        "%a = iand %v, 7\n%b = vec2 %a.x, %x\n%s = umin %b, 7\n@use (%s)",
    ],
)
def test_checks_that_may_act_stay(keeps, text):
    keeps(text, pipeline="fold_ranges")


def test_a_default_is_not_a_bound(keeps):
    head = "decl_value $n: uint = OpSpecConstant (4) #[SpecId(0)]"
    keeps(under("ult %x, $n", clamped("%x", 7)), head)


def test_comparisons_and_masks(rewrites):
    rewrites("""
        %a = umod %x, 20
    -   %t = ult %a, 20
    -   %m = iand %a, 31
    -   %s = ishl %y, %m
    -   @use (%t, %s)
    +   %s = ishl %y, %a #[in_bounds]
    +   @use (true, %s)
    """)


def wgsl(body, size="64", **options):
    shader = nirpy.loads(
        f"""override side = 8u;
        @group(0) @binding(0) var<storage, read_write> data: array<i32>;
        var<workgroup> tile: array<i32, 64>;
        @compute @workgroup_size({size})
        fn main(@builtin(local_invocation_index) at: u32, @builtin(local_invocation_id) id: vec3u,
                @builtin(global_invocation_id) all: vec3u) {{ {body} }}""",
        **options,
    )
    nirpy.optimize(shader, verify=True)
    return nirpy.dumps(shader)


@pytest.mark.parametrize(
    ("body", "size", "check", "stays"),
    [
        ("data[0] = tile[at];", "8, 8", "umin", False),
        ("data[0] = tile[id.y * 8 + id.x];", "8, 8", "umin", False),
        ("data[0] = tile[id.y * 8 + id.x];", "9, 8", "umin", True),
        ("data[0] = tile[at];", "side", "umin", True),
        ("if all.x < arrayLength(&data) { data[all.x] = 1; }", "2", "umin", False),
        ("if all.x <= arrayLength(&data) { data[all.x] = 1; }", "2", "umin", True),
        ("data[0] /= i32(at) + 1;", "1, 2", "bcsel", False),
        ("data[0] /= i32(at) - 2;", "1, 2", "bcsel", True),
        ("data[0] /= i32(at);", "1, 2", "bcsel", True),
    ],
)
def test_checks_of_wgsl(body, size, check, stays):
    assert (check in wgsl(body, size)) == stays


def test_robust_access_leaves_only_buffers_to_the_device():
    text = wgsl("data[all.x & 1] = tile[all.y];", "1", robust_access=True)
    assert text.count("umin") == 1
    shader = nirpy.loads(text)
    assert "robustBufferAccess" in nirpy.reflect(shader).entry_points[0].pipeline_settings
    with pytest.raises(nirpy.UnsupportedError, match=r"robust.access"):
        nirpy.dumps(shader, "msl")


@pytest.mark.parametrize(("step", "stays"), [(1, False), (2, True)])
def test_a_dead_loop_of_wgsl_goes_only_if_it_ends(step, stays):
    body = f"for (var i = 0u; i < all.x; i += {step}) {{}}"
    assert ("loop {" in wgsl(body, "1")) == stays
    assert "loop {" not in wgsl(body, "1", bounds_checks=False)
