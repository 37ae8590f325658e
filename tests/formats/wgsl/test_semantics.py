"""What WGSL defines and SPIR-V does not: each program writes `out`, with values from the standard.

`zero` is 0, but only at run time.
"""

import struct

import pytest

from nirpy import reflect
from nirpy.formats.wgsl import read_wgsl

HEAD = """
@group(0) @binding(0) var<storage, read_write> out: array<i32, 16>;
@group(0) @binding(1) var<uniform> zero: i32;
"""
LEAST, MOST = -(2**31), 2**31 - 1


@pytest.fixture
def check(make_job, run_both_ways):
    def run(body, expected, declarations="", size="1", data=None, requires="", **options):
        directives = "enable subgroups;" * ("subgroup" in body)
        directives += f"requires {requires};" * bool(requires)
        source = f"""{directives}{HEAD}{declarations}
            @compute @workgroup_size({size})
            fn main(@builtin(local_invocation_id) id: vec3u) {{ {body} }}"""
        job = make_job(source, **{"workgroups": 1, **options})
        job.resources[0, 0].data, job.resources[0, 1].data = bytes(64), bytes(16)
        if data is not None:
            job.resources[0, 2].data = data
        results = run_both_ways(source, job)
        for result in results:
            assert list(struct.unpack_from(f"{len(expected)}i", result[0, 0])) == expected
        return job, results

    return run


def outputs(*expressions):
    return "".join(f"out[{i}] = i32({text});" for i, text in enumerate(expressions))


def test_division_is_defined(check):
    body = outputs("7 / zero", "7 % zero", "7u / u32(zero)", "7u % u32(zero)", "least / (zero - 1)")
    body += "out[5] = least % (zero - 1); out[6] = (zero - 7) % 2; out[7] = (zero + 7) % -2;"
    body += "let v = vec2(least, 6) / (zero - 1); out[8] = v.x; out[9] = v.y; out[10] = least / 0;"
    check(f"let least = zero + {LEAST};" + body, [7, 0, 7, 0, LEAST, 0, -1, 1, LEAST, -6, LEAST])


def test_shift_counts_wrap_and_bit_fields_are_clamped(check):
    body = outputs(
        "1 << n", "-8 >> n", "extractBits(-1, n, 4)", "extractBits(0xF0000000u + n, 28, n)",
        "insertBits(zero, -1, 30, n)", "countLeadingZeros(zero)", "countTrailingZeros(zero)",
        "firstLeadingBit(zero - 1)", "clamp(zero, i32(n), 5)",
    )  # fmt: skip
    check("let n = u32(zero) + 33;" + body, [2, -4, 0, 15, -(2**30), 32, 32, -1, 5])


def test_float_to_integer_saturates(check):
    body = outputs("big", "-big", "u32(big)", "u32(-big)", "f32(zero) - 1.9", "bool(f32(zero))")
    check("let big = f32(zero) + 1e20;" + body, [MOST - 127, LEAST, -256, 0, -1, 0])


def test_smoothstep_may_descend(check):
    check(outputs("32 * smoothstep(4, 0, f32(zero) + 1)"), [27])


def test_indices_are_clamped(check):
    body = "var a = array(1, 2, 3); let b = a; let v = vec2(4, 5); let m = mat2x2f(6, 7, 8, 9);"
    body += "let far = zero + 1000000; a[-far] = 30; var w = v; w[far] = 50;"
    body += outputs("a[2]", "b[far]", "v[-far]", "m[far][far]", "w.y", "r[far]", "r[7]")
    declared = "@group(0) @binding(2) var<storage> r: array<i32>;"
    check(body, [30, 3, 5, 9, 50, 13, 13], declared, data=struct.pack("4i", 10, 11, 12, 13))


def test_texel_access_stays_inside(check):
    declared = """@group(0) @binding(2) var t: texture_2d_array<u32>;
                  @group(0) @binding(3) var s: texture_storage_2d<r32uint, write>;"""
    body = "let far = zero + 1000; textureStore(s, vec2(far, 0), vec4(200));"
    body += "let last = textureLoad(t, vec2(7), 1, 1);"
    body += outputs(
        "all(textureLoad(t, vec2(far, -far), far, far) == last)", "any(last != vec4(0))"
    )
    job, results = check(body, [1, 1], declared)
    assert all(result[0, 3] == job.resources[0, 3].levels[0] for result in results)


def test_variables_start_at_zero_each_time(check):
    body = "for (var i = 0; i < 3; i++) { var a: vec2i; a.y += 1; p += 1; out[i] = a.y + p; }"
    check(body, [2, 3, 4], "var<private> p: i32;")


def test_workgroup_memory_starts_at_zero_in_every_workgroup(check):
    declared = """struct S { a: atomic<i32>, long: array<i32, 37>, short: array<vec2i, 3>, b: i32 }
                  var<workgroup> w: S;"""
    body = """
        var seen = atomicLoad(&w.a) | w.b | w.short[2].y;
        for (var i = 0; i < 37; i++) { seen |= w.long[i]; }
        if seen != 0 { out[0] = 1; }
        workgroupBarrier();
        atomicStore(&w.a, 5); w.b = 5; w.short[2].y = 5;
        for (var i = 0; i < 37; i++) { w.long[i] = 5; }
        workgroupBarrier();
        out[1] = w.long[36];"""
    check(body, [0, 5], declared, "2, 2", workgroups=64)


def test_evaluation_runs_left_to_right_and_once(check):
    declared = "var<private> n: i32; fn next() -> i32 { n++; return n; }"
    body = """
        out[next()] = next();
        out[next()] += 10;
        out[0] = n + next() * 10;
        n += next();
        out[2] = n;
        out[4] = i32(zero == 1 && next() > 0) + i32(zero == 0 || next() > 0) + n;
        out[5] = i32(next() > next());
        out[6] = select(next(), next(), true) - n;"""
    check(body, [43, 2, 9, 10, 10, 0, 0], declared)


def test_pointer_keeps_the_index_it_was_made_with(check):
    declared = """
        struct S { x: i32, a: array<array<i32, 2>, 2> }
        var<private> global: S;
        fn add(p: ptr<function, i32>, q: ptr<function, i32>) { *p += 1; *q += *p; }
        fn row(p: ptr<function, array<i32, 2>>, i: i32) { add(&p[i], &p[1]); }
        fn bump(p: ptr<private, i32>) { *p += 7; }
        fn put(p: ptr<storage, i32, read_write>, v: i32) { *p = v; }"""
    body = """
        var s: S; var i = zero;
        let p = &s.a[i]; i = 1;
        row(p, 0); row(&s.a[i], i); add(&s.x, &s.a[0][0]); bump(&global.a[i][0]); bump(&global.x);
        put(&out[zero + 5], global.a[1][0] + global.x);"""
    body += outputs("s.a[0][0]", "s.a[0][1]", "s.a[1][0]", "s.a[1][1]", "s.x")
    check(body, [2, 1, 0, 2, 1, 14], declared)


def test_indexed_value_follows_its_loop(check):
    body = (
        "for (var i = 0; i < 3; i++) { let a = array(i, 10 * i); if i > 0 { out[i] = a[i - 1]; } }"
    )
    check(body, [0, 1, 20])


def test_two_row_matrices_in_a_uniform_buffer_keep_their_stride(check):
    declared = """struct U { a: f32, m: mat3x2f, b: f32, @align(16) ms: array<mat2x2f, 5> }
                  @group(0) @binding(2) var<uniform> u: U;"""
    body = "let one = zero + 1; let all = u;"
    body += outputs(
        "u.m[2].y", "u.m[one][one]", "u.b", "u.ms[one][1][0]", "all.ms[4][one].y", "all.m[0].x"
    )
    check(body, [7, 5, 8, 18, 31, 2], declared, data=struct.pack("32f", *range(32)))


def test_storing_a_struct_leaves_its_padding(check):
    declared = """struct S { a: i32, @size(20) v: vec3i, @align(16) m: mat2x3f }
                  @group(0) @binding(2) var<storage, read_write> s: S;"""
    _, results = check("s = S();", [], declared, data=struct.pack("20i", *[1] * 20))
    for result in results:
        assert bytes(struct.unpack("20i", result[0, 2])).hex()[1::2] == "01110001111100010001"


def test_subgroup_functions(check):
    """Four invocations fit in any subgroup. The third reports."""
    calls = {
        "subgroupAdd(n)": 10, "subgroupInclusiveAdd(f32(n))": 6, "subgroupExclusiveMul(n + 1)": 6,
        "subgroupMin(n - 2)": -1, "subgroupMax(u32(n - 2))": -1, "subgroupXor(vec2(n)).y": 4,
        "subgroupAll(n > 1)": 0, "subgroupAny(n > 3)": 1, "subgroupBallot(n != 2).x": 13,
        "subgroupElect()": 0, "subgroupBroadcast(n, 1i)": 2, "subgroupShuffle(n, zero)": 1,
        "subgroupShuffleXor(n, 1)": 4, "subgroupShuffleUp(n, 2)": 1, "quadSwapDiagonal(n)": 2,
        "quadBroadcast(n, 3)": 4,
    }  # fmt: skip
    results = ", ".join(f"i32({call})" for call in calls)
    body = f"let n = i32(id.x) + 1; let all = array({results}); if n == 3 {{ out = all; }}"
    check(body, list(calls.values()), size="4")


OVERRIDES = """
    @id(0) override scale = 1.5;
    override n = 2;
    override twice = n * 2;
    override area = scale * scale * f32(twice);
    override is_large = n > 2;
    var<private> start = vec2(area, 1);
    var<workgroup> counts: array<i32, twice + 1>;"""


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, [4, 9, 0, 2, 7]),
        ({"0": 2.0, "n": 3}, [6, 24, 1, 3, 7]),
        ({"twice": 8, "is_large": 1}, [8, 18, 1, 2, 7]),
        ({"area": 5.0, "n": 5, "is_large": 0}, [10, 5, 0, 5, 7]),
    ],
)
def test_overrides(check, given, expected):
    body = "if i32(id.x) == n - 1 { counts[zero + 99] = 7;"
    body += outputs("twice", "start.x", "is_large", "id.x + 1", "counts[twice]") + "}"
    check(body, expected, OVERRIDES, "n", overrides=given)


def test_assignment_to_a_swizzle(check):
    declared = """var<private> v = array(vec4(1, 2, 3, 4), vec4(0));
                  fn first() -> i32 { out[8]++; return 0; }
                  fn sets_w() -> vec2i { v[0].w = 9; return vec2(10, 20); }"""
    body = "v[first()].yx = v[0].xy; v[first()].zxy.yx += sets_w(); v[1].wzy[zero + 1] = 7;"
    body += "let p = &v[1]; p.yx.y--; p.xxyw.zw = vec2(5, 6);"
    body += outputs(*[f"v[{n}].{lane}" for n in (0, 1) for lane in "xyzw"])
    check(body, [12, 1, 23, 9, -1, 5, 7, 6, 2], declared, requires="swizzle_assignment")


def test_linear_indices(make_job, run_both_ways):
    source = """
        @group(0) @binding(0) var<storage, read_write> out: array<vec2u, 36>;
        override height = 2u;
        @compute @workgroup_size(2, height, 3)
        fn main(@builtin(global_invocation_index) index: u32, @builtin(workgroup_index) group: u32,
                @builtin(global_invocation_id) id: vec3u) {
            out[index] = vec2(id.x + 10 * id.y + 100 * id.z, group);
        }"""
    expected = [
        (x + 10 * y + 100 * z, x // 2) for z in range(3) for y in range(2) for x in range(6)
    ]
    for result in run_both_ways(source, make_job(source, workgroups=3)):
        assert list(struct.iter_unpack("2I", result[0, 0]))[:36] == expected


def test_uniform_buffer_with_the_layout_of_storage():
    shader = read_wgsl("""
        struct Inner { a: f32 }
        struct S { a: Inner, b: array<u32, 3>, c: Inner }
        @group(0) @binding(0) var<uniform> s: S;
        @compute @workgroup_size(1) fn main() { _ = s.c; }""")
    assert reflect(shader).entry_points[0].pipeline_settings == ("uniformBufferStandardLayout",)
    members = shader.variables[0].type.members
    assert [member.offset for member in members] == [0, 4, 16]
    assert members[1].type.stride == 4
