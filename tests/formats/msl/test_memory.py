"""Layouts that WGSL cannot ask for, and atomics that Metal lacks."""

import re
import struct

import pytest

MEMBERS = "float a; vec3 b; bool c; mat2x3 d; layout(row_major) mat3x2 e; vec2 f[2]; S g[2];"
FIELDS = "a b.z d[1][2] e[2][1] e[one][0] f[one].y g[1].x g[one].y.y".split()
# The word at which each field lies.
WORDS = {
    "std140": [0, 6, 14, 22, 17, 29, 36, 39],
    "std430": [0, 6, 14, 22, 17, 27, 32, 35],
    "scalar": [0, 3, 10, 16, 12, 20, 24, 26],
}


@pytest.mark.parametrize("rule", WORDS)
def test_each_field_is_at_its_offset(rule, to_msl, cpu, assert_compiles):
    reads = "".join(f"r[{n}] = i.{field}; o.{field} = -1;" for n, field in enumerate(FIELDS))
    source = f"""
        #extension GL_EXT_scalar_block_layout : require
        struct S {{ float x; vec2 y; }};
        layout(binding = 0, {rule}) uniform In {{ {MEMBERS} }} i;
        layout(binding = 1, {rule}) buffer Out {{ {MEMBERS} }} o;
        layout(binding = 2) buffer Results {{ float r[]; }};
        void main() {{ int one = int(i.c); {reads} r[8] = r.length(); }}"""
    code, layout = to_msl(source, glsl="comp")
    assert_compiles(code)
    counting = struct.pack("40f", *range(40))
    after = cpu.run(code, layout, {(0, 0): counting, (0, 1): counting, (0, 2): bytes(48)})
    assert list(struct.unpack_from("9f", after[0, 2])) == [*WORDS[rule], 12]
    written = [-1 if n in WORDS[rule] else n for n in range(40)]
    assert list(struct.unpack("40f", after[0, 1])) == written
    assert len(re.findall(r"offsetof\(In, \w\) == \d+", code)) == 7


def test_float_atomics_in_threadgroup_memory(to_msl, cpu, assert_compiles):
    source = """
        #extension GL_EXT_shader_atomic_float2 : require
        #extension GL_EXT_shader_atomic_float : require
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer Out { float sum, largest, old; };
        shared float total;
        void main() {
            total = 0.5;
            barrier();
            float before = atomicAdd(total, gl_LocalInvocationIndex + 1.0);
            atomicMax(largest, before);
            barrier();
            sum = total;
        }"""
    code, layout = to_msl(source, glsl="comp")
    assert_compiles(code)
    assert struct.unpack_from("2f", cpu.run(code, layout, {(0, 0): bytes(16)})[0, 0]) == (10.5, 6.5)


def test_lengths_follow_specialization_constants(to_msl, cpu, assert_compiles):
    source = """
        layout(local_size_x_id = 1) in;
        layout(constant_id = 2) const int step = 3;
        layout(binding = 0) buffer Out { int count, last; };
        shared int tile[gl_WorkGroupSize.x * 2];
        void main() {
            tile[gl_LocalInvocationIndex * 2 + 1] = (ivec2(step, 1) * 2).x;
            barrier();
            count = int(tile.length());
            last = tile[tile.length() - 1];
        }"""
    code, layout = to_msl(source, glsl="comp")
    assert_compiles(code)
    assert layout["entry_points"][0]["workgroup_size_constants"] == [[1], [], []]
    after = cpu.run(code, layout, {(0, 0): bytes(16)}, constants={"1": 5, "2": 4}, size=(5, 1, 1))
    assert struct.unpack_from("2i", after[0, 0]) == (10, 8)


def test_unused_load_through_a_selected_pointer_stays_volatile(to_msl, assert_compiles):
    code, _ = to_msl("""
        shader: MESA_SHADER_COMPUTE
        decl_var ssbo uint plain
        decl_var ssbo volatile uint port
        impl main {
            %plain = deref_var &plain
            %port = deref_var &port
            %x = @load_deref (%plain)
            %c = ieq %x, 0
            %either = bcsel %c, %plain, %port
            %q = deref_cast (uint *)%either (ssbo uint)
            %r = @load_deref (%q)
        }""")
    assert re.search(r"uint r = .*volatile device uint\*.*either", code)
    assert_compiles(code)


@pytest.mark.parametrize(
    ("indices", "flags"),
    [
        ("mem_semantics=ACQ|REL", "mem_device mem_threadgroup mem_texture"),
        ("mem_semantics=ACQ|REL, mem_modes=shared", "mem_threadgroup"),
        ("mem_semantics=NONE", "mem_none"),
    ],
)
def test_what_a_barrier_orders(indices, flags, to_msl, assert_compiles):
    code, _ = to_msl(f"""
        shader: MESA_SHADER_COMPUTE
        impl main {{
            @barrier (execution_scope=WORKGROUP, memory_scope=WORKGROUP, {indices})
        }}""")
    assert re.findall(r"mem_flags::(\w+)", code) == flags.split()
    assert_compiles(code)
