"""Small MSL definitions that the output may need. Each is written once, in `namespace nirpy`."""

from __future__ import annotations

import re
from typing import Final

_MENTION: Final = re.compile(r"nirpy::(?<!\wnirpy::)(\w+)")  # a fixed start is quick to find

# A helper may use those above it.
_HELPERS: Final = {
    "padded": """\
// An array element whose stride is larger than its size.
template <typename T, int Stride>
struct padded {
    T value;
    char padding[Stride - sizeof(T)];
};""",
    "descriptor": """\
// An entry in a table of resources.
template <typename T>
struct descriptor {
    T value;
};""",
    **{
        f"exact_{name}": f"""\
// A precise operation, which fast math must not regroup with its neighbours.
template <typename R, typename A, typename B>
[[clang::optnone]] R exact_{name}(A a, B b) {{
    return {operation};
}}"""
        for name, operation in [
            ("sum", "a + b"),
            ("difference", "a - b"),
            ("product", "a * b"),
            ("quotient", "a / b"),
            ("dot", "dot(a, b)"),
        ]
    },
    "divisor": """\
// Zero would make a division undefined.
template <typename T>
T divisor(T b) {
    return select(b, T(1), b == T(0));
}""",
    "quotient": """\
// Signed division that wraps, and is defined for every operand.
template <typename T>
T quotient(T a, T b, T lowest) {
    return T(a / select(b, T(1), b == T(0) || (a == lowest && b == T(-1))));
}""",
    "remainder": """\
// Metal leaves % undefined for negative operands. The result has the sign of a.
template <typename T>
T remainder(T a, T b) {
    T safe = select(b, T(1), b == T(0) || b == T(-1));
    return T(a - a / safe * safe);
}""",
    "modulo": """\
// The result has the sign of b.
template <typename T>
T modulo(T a, T b) {
    T rest = nirpy::remainder(a, b);
    return T(rest + select(T(0), b, rest != T(0) && (rest < T(0)) != (b < T(0))));
}""",
    "smooth_step": """\
// Metal's own is undefined where low > high.
template <typename T>
T smooth_step(T low, T high, T x) {
    T t = saturate((x - low) / (high - low));
    return t * t * (T(3) - T(2) * t);
}""",
    "lerp": """\
// Metal's mix is undefined for a weight outside 0 to 1.
template <typename T>
T lerp(T a, T b, T weight) {
    return a * (T(1) - weight) + b * weight;
}""",
    "mirror": """\
// Metal's reflect may normalize the normal first.
template <typename T>
T mirror(T incident, T normal) {
    return incident - T(2) * dot(normal, incident) * normal;
}""",
    "significand": """\
template <typename I, typename T>
T significand(T x) {
    I power;
    return frexp(x, power);
}""",
    "exponent": """\
template <typename I, typename T>
I exponent(T x) {
    I power;
    frexp(x, power);
    return power;
}""",
    "quantize": """\
// Round to half precision, and flush what is then subnormal.
template <typename H, typename T>
T quantize(T x) {
    T rounded = T(H(x));
    return select(rounded, copysign(T(0), x), abs(rounded) < T(6.103515625e-5f));
}""",
    "inverse2": """\
template <typename T>
matrix<T, 2, 2> inverse2(matrix<T, 2, 2> m) {
    matrix<T, 2, 2> adjugate(vec<T, 2>(m[1].y, -m[0].y), vec<T, 2>(-m[1].x, m[0].x));
    return adjugate * (T(1) / determinant(m));
}""",
    "inverse3": """\
template <typename T>
matrix<T, 3, 3> inverse3(matrix<T, 3, 3> m) {
    matrix<T, 3, 3> cofactors(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
    return transpose(cofactors) * (T(1) / determinant(m));
}""",
    "inverse4": """\
template <typename T>
matrix<T, 4, 4> inverse4(matrix<T, 4, 4> m) {
    vec<T, 3> a = m[0].xyz, b = m[1].xyz, c = m[2].xyz, d = m[3].xyz;
    vec<T, 3> ab = cross(a, b), cd = cross(c, d);
    vec<T, 3> u = a * m[1].w - b * m[0].w, v = c * m[3].w - d * m[2].w;
    matrix<T, 4, 4> cofactors(
        vec<T, 4>(cross(b, v) + cd * m[1].w, -dot(b, cd)),
        vec<T, 4>(cross(v, a) - cd * m[0].w, dot(a, cd)),
        vec<T, 4>(cross(d, u) + ab * m[3].w, -dot(d, ab)),
        vec<T, 4>(cross(u, c) - ab * m[2].w, dot(c, ab)));
    return transpose(cofactors) * (T(1) / determinant(m));
}""",
    "ballot": """\
inline uint4 ballot(bool vote) {
    return uint4(as_type<uint2>(simd_vote::vote_t(simd_ballot(vote))), 0u, 0u);
}""",
    "lanes_below": """\
// The ballot of lanes 0 to count - 1. No Metal device has more than 64.
inline uint4 lanes_below(uint count) {
    ulong mask = count < 64u ? (1ul << count) - 1ul : ~0ul;
    return uint4(as_type<uint2>(mask), 0u, 0u);
}""",
    "count_lanes": """\
inline uint count_lanes(uint4 mask) {
    return popcount(mask.x) + popcount(mask.y);
}""",
    "lowest_lane": """\
inline uint lowest_lane(uint4 mask) {
    return mask.x != 0u ? ctz(mask.x) : 32u + ctz(mask.y);
}""",
    "highest_lane": """\
inline uint highest_lane(uint4 mask) {
    return mask.y != 0u ? 63u - clz(mask.y) : 31u - clz(mask.x);
}""",
    "has_lane": """\
inline bool has_lane(uint4 mask, uint lane) {
    return ((mask[lane / 32u & 3u] >> (lane & 31u)) & 1u) != 0u;
}""",
}


def helpers_for(code: str) -> str:
    """The definitions that `code` needs, or "" if it needs none."""
    needed = set(_MENTION.findall(code))
    for name in reversed(_HELPERS):
        if name in needed:
            needed.update(_MENTION.findall(_HELPERS[name]))
    definitions = [text for name, text in _HELPERS.items() if name in needed]
    if not definitions:
        return ""
    return "\n\n".join(["namespace nirpy {", *definitions, "}  // namespace nirpy"])
