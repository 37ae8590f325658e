"""Faults that leave the values of one invocation as they were. None of them may be proved."""

import subprocess

import pytest

import nirpy
from nirpy.ir import modes, types
from nirpy.ir.restrict import DECLARED_ALIASED
from nirpy.prover import prove

from .programs import BARRIER, HEAD, loop, parsed

RELEASE = (
    "@barrier () (execution_scope=NONE, memory_scope=DEVICE, mem_semantics=REL, mem_modes=ssbo)"
)
SUMMED = loop("%more = iadd %sum, %y", "%sum = phi %first, %more")
SOMETIMES = "%e = load a[%i]; %c = ult %e, 5;"
IN_MEMORY = loop(SOMETIMES + "if %c {; store r[0], %e; }")
IN_REGISTER = loop(
    SOMETIMES + "%new = bcsel %c, %e, %kept; %now = ior %flag, %c",
    "%kept = phi %first, %new; %flag = phi FLAG, %now",
)
IN_REGISTER += "if %flag {; store r[0], %kept; }"
VOTING = loop("store a[%i], %first", "32 %first = @read_first_invocation (%y)")
ZERO = "%c = ieq %y, 0;"
DIVIDE = "%d = udiv %x, %y;"
TWO_TESTS = "%g = load p[0]; %h = load p[1]; %c = ult %g, 3; %d = ult %h, 3;"
FLOAT = "%f = u2f32 %x;"
OVERFLOW = "%k = ior %y, 1; %m = ieq %x, 0x80000000; %o = ieq %k, 0xffffffff; %c = iand %m, %o;"

FIRST = "%all = deref_var &r; %one = deref_array &(*%all)[0];"
COUNT = FIRST + "32 %old = @deref_atomic (%one, 1) (atomic_op=iadd)"
PUBLISH = FIRST + "@store_deref (%one, 1) (access=coherent)"

PAIRS = {
    "a store of what was there races": (
        "store a[0], 1",
        "%z = load r[1]; store r[1], %z; store a[0], 1",
    ),
    "a value is put back": (
        "%z = load s[1]; store a[0], %z",
        "%z = load s[1]; store s[1], 0; store s[1], %z; store a[0], %z",
    ),
    "a store leaves its branch": (
        "%z = load r[0];" + ZERO + "if %c {; store r[0], 1; }",
        "%z = load r[0];" + ZERO + "%w = bcsel %c, 1, %z; store r[0], %w",
    ),
    "a store follows a loop that may not run": (
        "%first = load r[0];" + loop("%old = load r[0]; %more = iadd %old, %y; store r[0], %more"),
        f"%first = load r[0]; {SUMMED} store r[0], %sum",
    ),
    "the flag for a store starts as true": (
        "%first = load r[0];" + IN_MEMORY,
        "%first = load r[0];" + IN_REGISTER.replace("FLAG", "true"),
    ),
    "a plain store joins an atomic": (
        COUNT,
        f"%z = load r[0]; store r[0], %z; {COUNT}",
    ),
    "a plain store comes before a coherent one": (
        PUBLISH,
        f"store r[0], 7; {PUBLISH}",
    ),
    "a constant index leaves its array": ("store a[0], 1", "store p[8], 1; store a[0], 1"),
    "a store is repeated after a barrier": (
        f"store r[0], 1; {BARRIER}",
        f"store r[0], 1; {BARRIER}; %z = load r[0]; store r[0], %z",
    ),
    "a load sinks past a release": (
        f"%z = load a[0]; {RELEASE}; store r[0], %z",
        f"{RELEASE}; %z = load a[0]; store r[0], %z",
    ),
    "an unused load sinks past a barrier": (
        f"%z = load a[0]; {BARRIER}; store a[%x], 1",
        f"{BARRIER}; %z = load a[0]; store a[%x], 1",
    ),
    "an unused load rises above a barrier": (
        f"store s[%x], 1; {BARRIER}; %z = load s[0]; store a[0], %z",
        f"store s[%x], 1; %early = load s[0]; {BARRIER}; %z = load s[0]; store a[0], %z",
    ),
    "a load of shared memory loses its guard": (
        ZERO + f"{BARRIER}; store s[%x], 1; if %c {{; %z = load s[0]; store a[0], %z; }}",
        ZERO + f"{BARRIER}; store s[%x], 1; %z = load s[0]; if %c {{; store a[0], %z; }}",
    ),
    "a discard that guards a division goes": (
        ZERO + "@discard_if (%c);" + DIVIDE + "store a[0], %d",
        "@discard_if (false);" + DIVIDE + "store a[0], %d",
    ),
    "a division rises above a discard": (
        ZERO + "@terminate_if (%c);" + DIVIDE + "store a[0], %d",
        ZERO + DIVIDE + "@terminate_if (%c); store a[0], %d",
    ),
    "a demote that guards a store goes": (
        "%c = uge %y, 4; @demote_if (%c); store s[%y], 1; %z = load s[0]",
        "@demote_if (false); store s[%y], 1; %z = load s[0]",
    ),
    "a division rises above an operation that may not return": (
        "@mystery (%y);" + DIVIDE + "store a[0], %d",
        DIVIDE + "@mystery (%y); store a[0], %d",
    ),
    "a loop that a discard ends need not reach its exit": (
        "%w = ieq %x, 0; %k = b2i32 %w; store a[0], %k;"
        "loop {; %t = load v[0]; %c = ieq %t, 0; @terminate_if (%c); if %w {; break; }; }",
        "%w = ieq %x, 0; store a[0], 1;"
        "loop {; %t = load v[0]; %c = ieq %t, 0; @terminate_if (%c); if %w {; break; }; }",
    ),
    "a derivative sinks past a discard": (
        FLOAT + ZERO + "32 %z = @ddx (%f); @terminate_if (%c); store a[0], %z",
        FLOAT + ZERO + "@terminate_if (%c); 32 %z = @ddx (%f); store a[0], %z",
    ),
    "the guard against a quotient that overflows goes": (
        OVERFLOW + "%j = bcsel %c, 1, %k; %d = idiv %x, %j; %z = imul %d, 0; store a[0], %z",
        OVERFLOW + "%d = idiv %x, %k; %z = imul %d, 0; store a[0], %z",
    ),
    "a promise not to wrap spreads from a branch": (
        ZERO + "if %c {; %w = iadd.nsw %x, 9; store r[0], %w; }; %z = iadd %x, 9; store a[0], %z",
        ZERO + "%z = iadd.nsw %x, 9; if %c {; store r[0], %z; }; store a[0], %z",
    ),
    "a promise not to wrap spreads to a sum that was written in another way": (
        ZERO + "if %c {; %w = iadd.nsw %x, 9; store r[0], %w; }; %z = isub %x, -9; store a[0], %z",
        ZERO + "%z = iadd.nsw %x, 9; if %c {; store r[0], %z; }; store a[0], %z",
    ),
    "a load by address is speculated": (
        ZERO + "%at = u2u64 %x; if %c {; 32 %z = @load_global (%at); store a[0], %z; }",
        ZERO + "%at = u2u64 %x; 32 %z = @load_global (%at); if %c {; store a[0], %z; }",
    ),
    "those that skip a loop miss its vote": (
        VOTING,
        "%c = ult 0, %x; if %c {;" + VOTING + "}",
    ),
    "two undefined tests are taken for one": (
        "%g = load p[0]; %c = ult %g, 3; %w = bcsel %c, 1, 2; store a[1], %w; store a[0], 1",
        TWO_TESTS
        + "%w = bcsel %c, 1, 2; store a[1], %w;"
        + "%e = ixor %c, %d; %z = bcsel %e, 7, 1; store a[0], %z",
    ),
    "a load sinks past the end of a lifetime": (
        "%p = deref_var &p; store p[0], %x; %z = load p[0]; @lifetime_end (%p); store a[0], %z",
        "%p = deref_var &p; store p[0], %x; @lifetime_end (%p); %z = load p[0]; store a[0], %z",
    ),
}


def assert_told_apart(original, wrong):
    assert prove(original, wrong, trips=0).verdict in ("unknown", "different")
    assert prove(original, nirpy.clone(original)).verdict == "proved"


@pytest.mark.parametrize("name", PAIRS)
def test_is_not_proved(name):
    assert_told_apart(*map(parsed, PAIRS[name]))


@pytest.mark.parametrize(
    "pair",
    [
        (
            "%first = load r[0];" + IN_MEMORY,
            "%first = load r[0];" + IN_REGISTER.replace("FLAG", "false"),
        ),
        (
            f"store r[0], %x; {RELEASE}; %z = load r[0]; store a[0], %z",
            f"store r[0], %x; {RELEASE}; store a[0], %x",
        ),
        PAIRS["a derivative sinks past a discard"][::-1],
    ],
)
def test_harmless_neighbour_is_proved(pair):
    proof = prove(*map(parsed, pair))
    assert proof.verdict == "proved", proof.describe()


def test_a_call_may_keep_a_pointer():
    declared = "decl_function keep (ptr<function_temp uint[8]> at)\ndecl_function look ()\n"
    head = HEAD.replace("impl main", declared + "impl main")
    start = "%p = deref_var &p; call keep %p;"
    pair = [f"{start} {store} call look; store a[0], 1" for store in ("store p[0], 1;", "")]
    assert_told_apart(*[parsed(body, head) for body in pair])


FRAGMENT = """#version 460
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform sampler2D textures[];
layout(binding = 1, r32f) uniform coherent image2D image;
layout(location = 0) flat in int index;
layout(location = 1) in mat2 matrix;
layout(location = 0) out vec4 colour;
layout(location = 1) out uint label;
void main() {
    precise mat2 scaled = matrix * 3.0;
    colour = texture(textures[nonuniformEXT(index)], scaled[0]);
    imageStore(image, ivec2(index), vec4(1));
    gl_FragDepth = 0.5;
    label = 7;
}
"""


@pytest.fixture
def compiled(tmp_path, program):
    def compile(source, stage):
        command = [program("glslang", "glslangValidator"), "-V", "--target-env", "vulkan1.3"]
        command += ["--stdin", "-S", stage, "-o", tmp_path / "a.spv"]
        subprocess.run(command, input=source, text=True, check=True)
        return nirpy.load(tmp_path / "a.spv")

    return compile


def without_flag(flag):
    def edit(shader):
        for instr in shader.instructions():
            instr.flags &= ~flag

    return edit


def without_coherence(shader):
    for holder in [*shader.variables, *[i for i in shader.instructions() if hasattr(i, "access")]]:
        holder.access = 0


def without_depth_mode(shader):
    entry = shader.entry_points[0]
    entry.modes = [mode for mode in entry.modes if mode.name != "DepthReplacing"]


def with_signed_output(shader):
    next(v for v in shader.variables if v.name == "label").type = types.I32


@pytest.mark.parametrize(
    "edit",
    [
        without_flag(modes.NON_UNIFORM),
        without_flag(modes.EXACT),
        without_coherence,
        without_depth_mode,
        with_signed_output,
    ],
)
def test_what_the_driver_is_told_must_stay(compiled, edit):
    fragment = compiled(FRAGMENT, "frag")
    wrong = nirpy.clone(fragment)
    edit(wrong)
    assert_told_apart(fragment, wrong)


def test_aliased_must_stay():
    original = parsed("store a[0], 1")
    original.variables[0].decorations = (DECLARED_ALIASED,)
    assert_told_apart(original, parsed("store a[0], 1"))


def test_rounded_table_must_stay():
    table = "decl_var constant uint[2] t = {{ 1, {} }}\nimpl main {{"
    pair = [
        parsed("%z = load t[%x]; store a[0], %z", HEAD.replace("impl main {", table.format(n)))
        for n in (2, 3)
    ]
    for shader in pair:
        shader.variables[-1].inexact_initializer = True
    assert_told_apart(*pair)


MATRICES = """#version 450
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_NV_cooperative_matrix2 : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { float data[]; };
layout(push_constant) uniform Push { uint which; };
float bias;
float shifted(const in uint row, const in uint column, const in float x) { return x + bias; }
void main() {
    coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> tiles[2], result;
    coopMatLoad(tiles[0], data, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
    tiles[1] = tiles[0];
    tiles[which][3] = 8.0;
    bias = 2.0;
    coopMatPerElementNV(result, tiles[1], shifted);
    coopMatStore(result, data, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
}
"""


@pytest.mark.parametrize(
    "edit", [("x + bias", "x * bias"), ("= 2.0", "= 3.0"), ("[3]", "[2]"), ("[which]", "[0]")]
)
def test_callbacks_and_elements_of_matrices_are_compared(compiled, edit):
    assert_told_apart(compiled(MATRICES, "comp"), compiled(MATRICES.replace(*edit), "comp"))


GLSL = """#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_spirv_intrinsics : require
layout(location = 0) out uint result;
layout(location = 1) flat in float f;
layout(buffer_reference, buffer_reference_align = 4) buffer Far { uvec4 v; };
layout(binding = 0) buffer Near { Far one, other; uint n; };
"""
FLUSHES = "spirv_execution_mode(capabilities = [4465], 4460, 32);"
# A program, and what stands for `@` in the original and in the wrong result.
GLSL_PAIRS = {
    "per-sample shading ends": ("void main() { @ result = 1; }", "int i = gl_SampleID;", ""),
    "per-sample shading starts": ("void main() { @ result = 1; }", "", "int i = gl_SampleID;"),
    "an alignment grows": (
        "layout(buffer_reference, buffer_reference_align = @) buffer Wide { uvec4 v; };"
        "void main() { Wide(one).v = uvec4(1); }",
        "4",
        "16",
    ),
    "a pointer becomes restrict": (
        "void main() { @ Far a = one; a.v.x = 1; other.v.x = 2; result = a.v.x; }",
        "",
        "restrict",
    ),
    "a parameter becomes restrict": (
        "uint g(@ Far a) { other.v.x = 2; return a.v.x; } void main() { result = g(one); }",
        "",
        "restrict",
    ),
    "one member becomes restrict": (
        "layout(binding = 1) buffer More { @ uint k; uint m; };"
        "void main() { k = 1; n = 2; result = k; }",
        "",
        "restrict",
    ),
    "a buffer becomes readonly": (
        "layout(binding = 1) @ buffer More { uint k; }; void main() { result = k; }",
        "",
        "readonly",
    ),
    "a shift loses its mask": (
        "void main() { uint far = 33, bit = 1; result = bit << @; }",
        "(far & 31)",
        "far",
    ),
    "a flushed denormal is told from zero": (
        FLUSHES + "void main() { result = uint(@); }",
        "f == 0.0",
        "floatBitsToUint(f) << 1 == 0",
    ),
    "a test of a flushed denormal is folded": (
        FLUSHES + "void main() { uint least = 1; result = uint(@); }",
        "uintBitsToFloat(least) > 0.0",
        "true",
    ),
    "one late trip of an inner loop differs": (
        "void main() { uint s = 0; for (uint i = 0; i < n; i++)"
        "for (uint j = 0; j < i; j++) s += @; result = s; }",
        "j",
        "i == 99999 && j == 77777 ? 0 : j",
    ),
}


@pytest.mark.parametrize("name", GLSL_PAIRS)
def test_glsl_is_not_proved(compiled, name):
    source, *words = GLSL_PAIRS[name]
    assert_told_apart(*[compiled(GLSL + source.replace("@", word), "frag") for word in words])


STAGES = """
@fragment fn first(@location(0) @interpolate(flat) x: f32) -> @location(0) f32 { return x; }
@fragment fn second(@location(0) x: f32) -> @location(0) f32 { return x + 1.0; }
"""


@pytest.mark.parametrize(
    "edit",
    [
        (" @interpolate(flat)", ""),
        ("(0) x", "(0) @interpolate(flat) x"),
        ("1.0", "2.0"),
        ("second", "other"),
    ],
)
def test_each_entry_point_keeps_its_own_code_and_interface(edit):
    assert_told_apart(nirpy.loads(STAGES), nirpy.loads(STAGES.replace(*edit)))
