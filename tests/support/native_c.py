"""Random C kernels, run natively and through nirpy: an oracle that shares nothing with the IR.

The kernels pun unions, copy bytes, pass pointers to helpers and jump about, with no undefined
behaviour. clang compiles one source for this machine and for OpenCL. Long runs:

    python tests/support/native_c.py FIRST_SEED COUNT
"""

import ctypes
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import nirpy
from nirpy.interp import execute

KERNELS = 6
BUFFER_BYTES = 256
# Calls marked DontInline; calls that may be inlined, with lifetime markers.
LEVELS = ("-O0 -Xclang -disable-O0-optnone", "-O1 -Xclang -disable-llvm-passes")
SIZES = {"uchar": 1, "ushort": 2, "uint": 4, "ulong": 8, "ushort2": 4, "uint2": 8, "uint4": 16}
PRELUDE = """
#ifndef __OPENCL_VERSION__
typedef unsigned char uchar; typedef unsigned short ushort;
typedef unsigned uint; typedef unsigned long ulong;
typedef ushort ushort2 __attribute__((ext_vector_type(2)));
typedef uint uint2 __attribute__((ext_vector_type(2)));
typedef uint uint4 __attribute__((ext_vector_type(4)));
#define kernel
#define global
#endif
typedef struct { uint a; ushort b[2]; ulong c; uint2 d; uchar e[8]; } Dense;
typedef struct { uchar a; uint b[3]; ushort c; uint2 d; } Padded;
typedef union { uint4 v[2]; uint w[8]; ulong l[4]; uchar b[32]; Dense s; } Block;
static uint exchange(uint *p, uint *q, uint x) {
    uint old = *p; *q = x; if (x & 1) return old; *p += 3; return *q ^ old;
}
static Padded bumped(Padded p, uint x) { p.b[x % 3] += x; p.d.y ^= p.a; return p; }
static void mix(Block *to, const Block *from, uint x) { to->w[1] = from->w[2] + x; to->s.c = x; }
static uint peek(global uint *p, uint x) { uint old = *p; if (x & 2) *p = x; return old; }
"""
LOCALS = """
    uint x = io[0], y = io[1], z = io[2], t[4] = {1, 2, 3, 4};
    Block u, v = {{(uint4){x, y, z, 7}, (uint4){9, z, 11, x}}}, w = {0};
    Padded p = {x, {y, z, 5}, 6, {z, y}}, q = {1, {2, 3, 4}, 5, {6, 7}};
    __builtin_memcpy(&u, io + 8, 32);
"""


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.counters, self.labels, self.dynamic = [], 0, 0.0

    def index(self, count):
        if self.counters and self.random.random() < 0.4:
            return f"({self.pick(self.counters)} + {self.random.randrange(3)}) % {count}"
        if self.random.random() < self.dynamic:
            return f"({self.pick('xyz')} + {self.random.randrange(2)}) % {count}"
        return str(self.random.randrange(count))

    def bytes_at(self, size, step):
        """An address with room for `size` bytes, and the qualifier of its space."""
        base, room, space = self.pick(
            [(f"&{name}", 32, "") for name in "uuvvw"]
            + [("io", 48, "global"), ("io2", 48, "global")]
        )
        return (
            f"(({space} uchar *){base} + ({self.index((room - size) // step + 1)}) * {step})",
            space,
        )

    def view(self, type):
        address, space = self.bytes_at(SIZES[type], SIZES[type])
        return f"(*({space} {type} *){address})"

    def place(self):
        block, padded = self.pick("uvw"), self.pick("pq")
        return self.pick(
            [
                lambda: self.pick("xyz"),
                lambda: self.view(self.pick(["uchar", "ushort", "uint", "ulong"])),
                lambda: f"{self.view(self.pick(['uint2', 'uint4', 'ushort2']))}.{self.pick('xy')}",
                lambda: f"{block}.w[{self.index(8)}]",
                lambda: f"{block}.s.{self.pick(['a', 'c', 'd.y', f'b[{self.index(2)}]', 'e[5]'])}",
                lambda: f"{padded}.{self.pick(['a', 'c', 'd.x', f'b[{self.index(3)}]'])}",
                lambda: f"t[{self.index(4)}]",
                lambda: f"{self.pick(['io', 'io2'])}[{self.index(12)}]",
            ]
        )()

    def value(self, depth=0):
        roll = self.random.random()
        if roll < 0.15:
            return f"{self.pick([0, 1, 2, 255, 65536, 0xFFFFFFFF, 0x9E3779B9])}u"
        if roll < 0.6 or depth > 1:
            return f"(uint){self.pick([self.place(), self.place(), *self.counters])}"
        if roll < 0.68:
            return f"({self.test()} ? {self.value(depth + 1)} : {self.value(depth + 1)})"
        if roll < 0.75:
            return f"({self.value(depth + 1)} {self.pick(['>> 8', '<< 16', '% 7u', '/ 3u'])})"
        return f"({self.value(depth + 1)} {self.pick('+-*^&|')} {self.value(depth + 1)})"

    def test(self):
        one, other = (f"((uint){self.place()} & {self.pick([1, 2, 3])})" for _ in range(2))
        return self.pick([one, f"!{one}", f"({one} < {other})", f"({one} && {other})"])

    def word(self):
        return self.pick(["&z", f"&t[{self.index(4)}]", f"&u.w[{self.index(8)}]", "&p.b[1]"])

    def simple(self):
        type, size = self.pick(list(SIZES)), self.pick([1, 2, 3, 4, 6, 8, 12, 16, 20, 32])
        step = self.pick([1, 4, 4, 8])
        return self.pick(
            [lambda: f"{self.place()} = {self.value()};"] * 5
            + [
                lambda: f"{self.place()} = (ulong){self.value()} << 32 | {self.value()};",
                lambda: f"{self.view(type)} = {self.view(type)};",
                lambda: f"{self.view('uint4')}.{self.pick(['xz', 'wy'])} = {self.view('uint2')};",
                lambda: (
                    f"{{ uchar via[{size}]; "
                    f"__builtin_memcpy(via, {self.bytes_at(size, step)[0]}, {size}); "
                    f"__builtin_memcpy({self.bytes_at(size, step)[0]}, via, {size}); }}"
                ),
                lambda: f"__builtin_memset({self.bytes_at(size, step)[0]}, 90, {size});",
                lambda: self.pick(["u = v;", "v = w;", "w = u;", "v.s = u.s;", "p = q;", "q = p;"]),
                lambda: f"{self.pick('pq')} = bumped({self.pick('pq')}, {self.value()});",
                lambda: f"mix(&{self.pick('uvw')}, &{self.pick('uvw')}, {self.value()});",
                lambda: f"x = exchange({self.word()}, {self.word()}, {self.value()});",
                lambda: f"y = peek(io2 + {self.index(12)}, {self.value()});",
                lambda: f"*({self.test()} ? {self.word()} : {self.word()}) += y;",
            ]
        )()

    def loop(self, depth):
        counter, trips = f"i{depth}", self.pick(["1", "2", "3", "4", "(io[20] & 3)"])
        self.counters.append(counter)
        body = self.block(depth + 1)
        self.counters.pop()
        leave = self.pick(["", "", f"if ({self.test()}) {self.pick(['break', 'continue'])};"])
        return f"for (uint {counter} = 0; {counter} < {trips}; {counter}++) {{ {leave} {body} }}"

    def statement(self, depth):
        roll = self.random.random()
        if roll < 0.72 or depth > 2:
            return self.simple()
        if roll < 0.84:
            return f"if ({self.test()}) {{ {self.block(depth + 1)} }} else {{ {self.block(3)} }}"
        if roll < 0.94:
            return self.loop(depth)
        if roll < 0.97:
            ends = ("", "break;", "break;")
            cases = [f"case {n}: {self.block(depth + 1)} {self.pick(ends)}" for n in range(3)]
            return f"switch ({self.value()} % 5) {{ {' '.join(cases)} }}"
        self.labels += 1
        label = f"skip{self.labels}"
        return f"if ({self.test()}) {{ if ({self.test()}) goto {label}; y++; }} x ^= y; {label}:;"

    def block(self, depth, most=3):
        return "\n".join(self.statement(depth) for _ in range(self.random.randint(1, most)))

    def kernel(self, name):
        self.dynamic = self.pick([0, 0, 0.05, 0.3])
        body = self.block(0, 14)
        results = [f"io[{32 + n}] = {self.place()};" for n in range(6)]
        whole = self.pick(["", f"*(global Block *)(io + 40) = {self.pick('uvw')};"])
        # io2 may be io itself, as the data decides.
        return (
            f"kernel void {name}(global uint *io) {{\n"
            f"global uint *io2 = io + (io[21] & 4);{LOCALS}{body}\n{' '.join(results)} {whole}\n}}"
        )


def source_of(seed):
    writer = Writer(seed)
    return PRELUDE + "\n".join(writer.kernel(f"k{n}") for n in range(KERNELS))


def _run(command, data):
    return subprocess.run(command.split(), input=data, capture_output=True, check=True).stdout


def _native(source, folder):
    library = folder / f"native{len(list(folder.iterdir()))}.so"
    _run(f"clang-15 -x c -w -shared -fPIC -nostartfiles - -o {library}", source)
    return ctypes.CDLL(str(library))


def _module(source, level):
    fixed = "-c -x cl -w -target spir64 -Xclang -no-opaque-pointers -fno-strict-aliasing"
    bitcode = _run(f"clang-15 {fixed} {level} -emit-llvm - -o-", source)
    return _run("llvm-spirv-15 --spirv-max-version=1.0 - -o -", bitcode)


def check(seed, folder, pipeline="O"):
    """Compare every kernel of one source, written as SPIR-V and read back, on a few inputs."""
    source = source_of(seed).encode()
    native, shader = (
        _native(source, folder),
        nirpy.loads(_module(source, LEVELS[seed % len(LEVELS)])),
    )
    nirpy.optimize(shader, pipeline)
    written = nirpy.dumps(shader, "spv")
    _run("spirv-val -", written)
    shader, data = nirpy.loads(written), random.Random(seed)
    for name in [f"k{n}" for n in range(KERNELS)] * 3:
        given = data.randbytes(BUFFER_BYTES)
        expected = (ctypes.c_longdouble * (BUFFER_BYTES // 16)).from_buffer_copy(given)  # aligned
        native[name](expected)
        found = execute(shader, [given], entry=name).argument(0)
        assert bytes(found) == bytes(expected), f"seed {seed}, kernel {name}"


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    with tempfile.TemporaryDirectory() as scratch:
        for each in range(first, first + count):
            check(each, Path(scratch), *sys.argv[3:])
    print(f"{count * KERNELS} kernels agree")
