"""One case for each rule that text can break. The line marked `>` is the one to blame."""

import pytest

import nirpy
from nirpy.errors import LimitError, ValidationError
from nirpy.limits import MAX_CONTROL_DEPTH
from nirpy.validate import validate_shader

FRAME = """
    struct Pair {{ uint a; uint b }}
    decl_var ubo uint fixed
    impl twice (uint n) -> uint {{
        return %n
    }}
    impl main (uint x, uint64_t w, uint8_t byte, uvec4 v, bool c, Pair pair, mat2x3 m) {{
        decl_var uint[4] a
        decl_var uint[3] b
        decl_var uvec2 u
        %a = deref_var &a
        %b = deref_var &b
        %u = deref_var &u
        %a0 = deref_array &(*%a)[0]
        %fixed = deref_var &fixed
        {}
    }}
"""


def rejection(text):
    """The error for text that is read but breaks a rule, which must point at the marked line."""
    lines = [line.strip() for line in text.splitlines()]
    shader = nirpy.loads("\n".join(line.removeprefix(">") for line in lines))
    with pytest.raises(ValidationError) as caught:
        nirpy.optimize(shader, "")
    marked = [number for number, line in enumerate(lines, 1) if line.startswith(">")]
    if marked:
        assert [caught.value.instr.line] == marked
    return caught.value


def test_the_wrong_output_of_2019():
    """Two words were read back as one 64-bit value, and stored under the mask of a uvec2."""
    error = rejection("""
        impl main (ptr<global uvec2, address=64> out, uint64_t forwarded) {
            %out#2 = deref_cast (uvec2 *)%out
          > @store_deref (%out#2, %forwarded) (wrmask=xy)
        }
    """)
    assert error.rule == (
        "write mask xy (0x3) needs 2 components, but the stored value has 1 component of 64 bits, "
        "and its deref has 2 components of 32 bits"
    )
    assert "in function main, at line 4" in str(error)
    (shown,) = [line for line in str(error).splitlines() if line.lstrip().startswith(">")]
    assert "@store_deref" in shown


def test_the_frame_of_the_cases_is_valid():
    assert not nirpy.optimize(nirpy.loads(FRAME.format("")), "").changed


MEMORY = {
    ">@store_deref (%a0, %w)": "stored value has 1 component of 64 bits, but its deref has 1 comp",
    ">@store_deref (%u, %v) (wrmask=xy)": "stored value has 4 components of 32 bits",
    ">@store_deref (%a0, %x) (wrmask=xz)": "write mask xz (0x5) needs 3 components",
    ">@store_deref (%fixed, %x)": "ubo memory is read-only",
    ">@copy_deref (%fixed, %a0)": "ubo memory is read-only",
    ">@memcpy_deref (%fixed, %a0, 4)": "ubo memory is read-only",
    ">32x2 %r = @load_deref (%a0)": "the load has 2 components of 32 bits, but its deref has 1",
    ">64 %r = @load_deref (%u)": "the load has 1 component of 64 bits, but its deref has 2",
    ">@copy_deref (%a, %b)": "a copy cannot turn uint[3] into uint[4]",
    ">@memcpy_deref (%a, %b, %v)": "the size must be one integer, not 4 components",
    ">32 %r = @deref_atomic (%a0, %w) (atomic_op=iadd)": "the atomic has 1 component of 64 bits",
    ">@store_shared (%x, 0) (wrmask=xy)": "write mask xy (0x3) needs 2 components",
    ">%p = deref_array &(*%a)[%v]": "an index must be one integer",
    ">%p = deref_array &(*%a)[%c]": "an index must be one integer",
    ">32 %p = deref_cast (uint *)%c (global uint)": "a cast needs an address",
    ">%p = deref_cast (uint *)%a (shared uint)": "mode shared, but its parent has function_temp",
    ">%p = deref_cast (uint *)%a (align_mul=6, align_offset=0)": "must be a power of two",
    ">%p = deref_cast (uint *)%a (align_mul=4, align_offset=4)": "align_offset less than it",
    "%p = deref_array &(*%a)[*]\n>%r = @load_deref (%p)": "only copy_deref may use a wildcard",
    "%p = deref_array &(*%a)[*]\n%q = deref_array &(*%b)[*]\n>@copy_deref (%p, %q)": (
        "must have matching wildcards"
    ),
}

ALU = {
    ">32 %r = iadd %x, %w": "source 1 of iadd has 1 component of 64 bits, but must have 1 comp",
    ">32x2 %r = iadd %v.xy, %v": "source 1 of iadd has 4 components of 32 bits, but must have 2",
    ">32 %r = ieq %x, %x": "the result of ieq has 1 component of 32 bits",
    ">32 %r = fdot3 %v, %v": "source 0 of fdot3 has 4 components",
    ">32 %r = bcsel %x, %x, %x": "source 0 of bcsel has 1 component of 32 bits",
    ">8 %r = fneg %byte": "is a float, which cannot have 8 bits",
    ">32 %r = ineg %pair": "source 0 of ineg must be a scalar or a vector",
    ">32 %r = mov %x.y": "a swizzle reads component 1 of source 0, which has 1 component",
    ">Pair %r = construct %x": "construct cannot make Pair from (uint)",
    ">Pair %r = construct %x, %w": "construct cannot make Pair from (uint, uint64)",
    ">64 %r = extract %pair [0]": "extract cannot make uint64 from (Pair)",
    ">%r = insert %pair, %w [0]": "insert cannot make Pair",
    ">uint[2] %r = copy_logical %pair": "copy_logical cannot make uint[2]",
    ">Pair %r = select %x, %pair, %pair": "select cannot make Pair",
    ">64 %r = bitcast %v": "bitcast cannot make",
    ">mat2x3 %r = transpose %m": "transpose cannot make",
    ">32 %r = fdeterminant %m": "fdeterminant cannot make",
    ">32x3 %r = fmat_mul %m, %v": "fmat_mul cannot make",
    ">mat2x3 %r = fmat_scale %m, %v": "fmat_scale cannot make",
    ">mat2x3 %r = fouter_product %v, %v": "fouter_product cannot make",
}

CONTROL = {
    ">if %v {\n}": "the condition must be one bool, but has 4 components",
    ">switch %c {\ndefault:\n}": "the selector must be one integer",
    ">switch %x {\ncase 1:\ncase 1:\ndefault:\n}": "two cases have the same value",
    "loop {\n}\n>%r = ineg %x": "no edge reaches this instruction",
    "out: if %c {\nif %c {\n>break out\n}\n}": "must stand directly in its arm",
    "loop {\n>repeat\n}": "only one jump, in the continue list, may go back",
    "if %c {\n%t = ineg %x\n}\n>%r = ineg %t": "does not dominate this use",
    "if %c {\n%t = ineg %x\n}\n>%r = phi %x, %t": "does not dominate this use",
    "if %c {\n}\n>%r = phi %x, %w": "the phi has 1 component of 32 bits, but a source has 1",
    ">%r = call twice %w": "argument 0 has 1 component of 64 bits, not 1 component of 32 bits",
    ">return %x": "a value is returned where none is expected",
}


@pytest.mark.parametrize(("body", "rule"), (MEMORY | ALU | CONTROL).items(), ids=str)
def test_rule(body, rule):
    assert rule in rejection(FRAME.format(body)).rule


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("impl f (uint64_t w) -> uint {\n>return %w\n}", "must return 1 component of 32 bits"),
        ("impl f {\ncall g\n}\nimpl g {\ncall f\n}", "is called recursively"),
        ("decl_var function_temp uint t\nimpl main {\n}", "t is outside a function"),
        ("impl main {\ndecl_var shared uint t\n}", "local t is not function_temp"),
    ],
)
def test_rule_about_the_module(text, rule):
    assert rule in rejection(text).rule


def test_nesting_past_the_limit():
    shader = nirpy.ir.Shader()
    builder = nirpy.ir.Builder(shader.add_function("main"))
    for _ in range(MAX_CONTROL_DEPTH + 1):
        scope = builder.add_scope()
        builder.exit(nirpy.ir.control.UNREACHABLE)
        builder.move_to_end(scope.bodies[0])
    builder.exit()
    with pytest.raises(LimitError, match="control flow nests deeper"):
        validate_shader(shader)
