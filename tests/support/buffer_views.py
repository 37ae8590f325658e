"""WGSL that uses `buffer_view`, with the words that the standard says it writes.

Word i of `data` and of `fixed` is i. `zero` is 0, but only at run time.
"""

import struct

from tests.support.webgpu import Buffer, Job

_FRAME = """{enable} requires buffer_view;
@group(0) @binding(0) var<storage, read_write> out: buffer;
@group(0) @binding(1) var<storage> data: buffer;
@group(0) @binding(2) var<uniform> fixed: buffer<256>;
struct Tail {{ count: u32, items: array<vec2u> }}
struct Mixed {{ a: u32, m: mat2x3f, @size(8) b: i32, c: array<u32, 5> }}
var<private> next = 0u;
fn put(word: u32) {{ *bufferView<u32>(&out, next) = word; next += 4; }}
{declarations}
@compute @workgroup_size(1) fn main() {{ let zero = *bufferView<u32>(&data, 0); {body} }}"""

# The declarations, the body, and the first words of `out`.
CASES = {
    "offsets are rounded down": (
        "",
        """put(bufferView<vec4u>(&data, zero + 31).y); put(bufferView<vec2u>(&fixed, 24)[zero + 1]);
        put(*bufferView<u32>(&fixed, i32(zero) + 23));""",
        [5, 7, 5],
    ),
    "lengths": (
        "",
        """put(bufferLength(&data)); put(arrayLength(bufferView<array<vec3u>>(&data, zero + 32)));
        let tail = bufferArrayView<Tail>(&fixed, 16, zero + 39);
        put(arrayLength(&tail.items)); put(tail.count); put(tail.items[2].y);
        put(tail.items[zero + 9].x);""",
        [256, 14, 3, 4, 11, 10],
    ),
    "a parameter can only shrink a buffer": (
        """fn size(p: ptr<uniform, buffer>) -> u32 { return bufferLength(p); }
        fn small(p: ptr<uniform, buffer<64>>) -> u32 {
            return size(p) + arrayLength(bufferView<array<u32>>(p, 8));
        }
        fn last(p: ptr<uniform, array<vec2u>>) -> u32 { return p[arrayLength(p) - 1].y; }""",
        """put(size(&fixed)); put(small(&fixed));
        put(last(&bufferArrayView<Tail>(&fixed, 8, 40).items));""",
        [256, 78, 11],
    ),
    "a whole struct is copied without its padding": (
        "",
        "*bufferView<Mixed>(&out, zero) = *bufferView<Mixed>(&data, 16);",
        [4, 0, 0, 0, 8, 9, 10, 0, 12, 13, 14, 0, 16, 0, 18, 19, 20, 21, 22, 0],
    ),
    "two views of workgroup memory see each other": (
        "override bytes = 16; var<workgroup> pool: buffer<bytes * 2>;",
        """let floats = bufferView<array<f32>>(&pool, 8); floats[1] = 1.0;
        let words = bufferView<vec4u>(&pool, zero); words.w += 1;
        put(words.w); put(words.x); put(arrayLength(floats)); put(bufferLength(&pool));""",
        [0x3F800001, 0, 6, 32],
    ),
    "halves of a word": (
        "var<workgroup> pool: buffer<6>;",
        """put(0x7C017E00); put(0xFFFFFFFF); *bufferView<f16>(&out, zero + 6) = 1h;
        *bufferView<vec2h>(&pool, 0) = vec2(2h, 1h); put(*bufferView<u32>(&pool, 0));
        put(bitcast<u32>(bufferView<vec4h>(&fixed, zero + 24).zw));
        put(bitcast<u32>(bufferView<vec2h>(&data, zero + 12).yx));""",
        [0x7C017E00, 0x3C00FFFF, 0x3C004000, 7, 0x30000],
    ),
    "a view past the end stays in its buffer": (
        "",
        """put(*bufferView<u32>(&data, zero - 4)); put(bufferView<vec4u>(&data, 4096).x);
        *bufferView<u32>(&out, zero + 4096) = 9;""",
        [63, 63] + [0] * 29 + [9],
    ),
}


def case(name):
    """The source, its job, and the bytes with which `out` must start."""
    declarations, body, words = CASES[name]
    enable = "enable f16;" * ("f16" in body)
    counting = struct.pack("64I", *range(64))
    resources = {
        (0, 0): Buffer("storage", bytes(128), {}),
        (0, 1): Buffer("read-only-storage", counting, {}),
        (0, 2): Buffer("uniform", counting, {}),
    }
    source = _FRAME.format(enable=enable, declarations=declarations, body=body)
    return source, Job("main", 1, resources), struct.pack(f"{len(words)}I", *words)
