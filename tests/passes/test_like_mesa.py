"""The situations that Mesa's unit tests describe for its passes over variables.

A case is a list of steps in a small notation, and the steps that are left after the pass.
`a=x` stores, `a.xy=v` under a mask, `_=a` loads, `a<b` copies, and `!` makes the access volatile.
"""

import re

import pytest

import nirpy
import nirpy.analysis
from nirpy.ir import Intrinsic
from nirpy.testing import run_checked

HEAD = """
    shader: MESA_SHADER_GEOMETRY
    target: casts=false
    struct B (block) { uint x (offset=0) }
    decl_var global uint a
    decl_var global uint b
    decl_var global uint c
    decl_var global uvec4 u
    decl_var global uvec4 w
    decl_var global uint[8] t
    decl_var shared uint s
    decl_var shader_temp uint p
    decl_var shader_temp uint q
    decl_var shader_in uint[4] src (location=0)
    decl_var shader_out uint[4] dst (location=0)
    decl_var shader_out uvec4 o (location=4)
    decl_var ssbo B m (desc_set=0, binding=0)
    decl_var ssbo B n (desc_set=0, binding=1)
    decl_var ssbo restrict B rm (desc_set=0, binding=2)
    decl_var ssbo restrict B rn (desc_set=0, binding=3)
    decl_var ssbo B[2] ms (desc_set=0, binding=4)
    decl_var ssbo restrict B[2] rs (desc_set=0, binding=5)
    decl_intrinsic use (flags=none, reads=none, writes=none)
    impl test (uint x, uint y, uint i, uvec4 v, uvec4 k, bool f) {
        decl_var uint[4] l
        decl_var uint[4] e
        decl_var uint[4][4] g
        decl_var uvec4 h
"""
BLOCKS = {"m", "n", "rm", "rn", "ms", "rs"}
FENCE = "execution_scope=NONE, memory_scope=DEVICE, mem_modes=global"
WORDS = {
    "if": "if %f {",
    "else": "} else {",
    "end": "}",
    "loop": "loop {\nif %f {\nbreak\n}",
    "emit": "@emit_vertex ()",
    **{
        word: f"@barrier ({FENCE}, mem_semantics={order})"
        for word, order in {"acquire": "ACQ", "release": "REL", "fence": "ACQ|REL"}.items()
    },
}


def program(steps):
    lines = []

    def address(place):
        name, *indices = re.findall(r"[\w*]+", place)
        lines.append(f"%{len(lines)} = deref_var &{name}")
        for index in indices:
            index = f"%{index}" if index.isalpha() else index
            lines.append(f"%{len(lines)} = deref_array &(*%{len(lines) - 1})[{index}]")
        if name in BLOCKS:
            lines.append(f"%{len(lines)} = deref_struct &%{len(lines) - 1}->x")
        return f"%{len(lines) - 1}"

    for step in steps.split():
        if step in WORDS:
            lines.append(WORDS[step])
            continue
        left, how, right = re.split("([=<])", step)
        mine, theirs = ["volatile" if "!" in side else "none" for side in (left, right)]
        if how == "<":
            sides = f"{address(left)}, {address(right)}"
            lines.append(f"@copy_deref ({sides}) (dst_access={mine}, src_access={theirs})")
        elif left == "_":
            source = address(right)
            lines.append(f"%{len(lines)} = @load_deref ({source}) (access={theirs})")
            lines.append(f"@use (%{len(lines) - 1})")
        else:
            place, _, mask = left.strip("!").partition(".")
            options = f"access={mine}" + (f", wrmask={mask}" if mask else "")
            target = address(place)
            lines.append(f"@store_deref ({target}, %{right}) ({options})")
    return HEAD + "\n".join(lines) + "\n}"


def accesses(text):
    """Each access as its kind and variables: `load a`, `store u.xy`, `copy a b`."""
    found = []
    for instr in nirpy.loads(text).instructions():
        if isinstance(instr, Intrinsic) and instr.op.name.endswith("_deref"):
            kind = instr.op.name.removesuffix("_deref")
            derefs = instr.srcs if kind == "copy" else instr.srcs[:1]
            names = [nirpy.analysis.chain_of(deref)[0].variable.name for deref in derefs]
            if kind == "store" and instr.srcs[1].type.components > 1 and instr.write_mask != 15:
                names[0] += "." + "".join(
                    c for n, c in enumerate("xyzw") if instr.write_mask >> n & 1
                )
            found.append(" ".join([kind, *names]))
    return ", ".join(found)


def cases(table):
    rows = [[cell.strip() for cell in row.split("|")] for row in table.strip().split("\n")]
    return pytest.mark.parametrize(
        ("steps", "left"), [r[1:] for r in rows], ids=[r[0] for r in rows]
    )


def check(pipeline, steps, left):
    text = program(steps)
    assert accesses(run_checked(pipeline, text)) == (accesses(text) if left == "all" else left)


@cases("""
    load twice | _=a _=a | load a
    volatile load between | _=a _=a! _=a | load a, load a
    load in a later block | _=a if end _=a | load a
    untouched by an arm | _=p _=a if p=x end _=a | load p, load a, store p
    written later in the loop | _=a loop _=a a=x end | all
    copy of a copy | l<src dst<l | copy l src, copy dst src
    copy of part of a copy | l<src a<l[2] | copy l src, copy a src
    copy whose source changed | a<b b=x c<a | all
    copy that could overlap | p<m n<p | all
    copy to itself | a<a |
    volatile copies to itself | a<a a<a! a!<a a<a | copy a a, copy a a
    store then load | h=v _=h | store h
    the later store wins | h=v h=k _=h | store h, store h
    lanes of two stores | h.y=v h.xzw=k _=h | store h.y, store h.xzw
    lanes across blocks | h.y=v if end h.xzw=k if end _=h | store h.y, store h.xzw
    store after a volatile one | h=v h!=k h=v _=h | store h, store h, store h
    store in an earlier block | h=v if end _=h | store h
    fence | a=x b=y if end _=a fence _=b | store a, store b, load b
    acquire between loads | _=a _=b acquire _=a _=b | all
    acquire of other memory | _=a _=s acquire _=a _=s | load a, load s, load a
    release between loads | _=a _=b _=s release _=a _=b _=s | load a, load b, load s
    acquire after stores | a=x b=y acquire _=a _=b | all
    acquire after other stores | a=x s=y acquire _=a _=s | store a, store s, load a
    release after stores | a=x b=y s=x release _=a _=b _=s | store a, store b, store s
    acquire between copies | b<a acquire c<b | all
    acquire and a copy in other memory | s<a acquire c<s | all
    lane of a masked store | u.x=v u.y=k _=u[1] | store u.x, store u.y
    lane of a copy | u<w _=u[1] | copy u w, load w
    loaded lane is reused | _=u[1] u.xzw=v _=u | load u, store u.xzw
    stored lanes | u[1]=x u[0]=y u.zw=v _=u[1] _=u | store u, store u, store u.zw
    lane by a run-time index | u[i]=x _=u[i] | store u
    run-time lane twice | u=v _=u[i] _=u[i] | store u, load u
    element by a run-time index | t[i]=x _=t[i] | store t
    restrict bindings | rm=x rn=y _=rm | store rm, store rn
    bindings that may alias | m=x n=y _=m | all
    run-time element of bindings | rs[0]=x rs[i]=y _=rs[0] | all
    elements of restrict bindings | rs[0]=x rs[1]=y _=rs[0] | store rs, store rs
    elements of bindings that may alias | ms[0]=x ms[1]=y _=ms[0] | all
""")
def test_copy_prop_vars(steps, left):
    check("copy_prop_vars", steps, left)


@pytest.mark.parametrize("steps", ["b<a release c<b", "s<a release c<s"])
def test_unlike_mesa_no_read_moves_past_a_release(steps):
    check("copy_prop_vars", steps, "all")


@cases("""
    one store | a=x | all
    different lanes | u.x=v u.y=k | all
    volatile store between | a=x a!=y a=x | all
    volatile copy between | a<b a!<b a<b | all
    overwritten in one arm | a=x b=x if a=y else b=y end | all
    overwritten in a loop | a=x loop a=y end | all
    overwritten | a=x _=b a=y | load b, store a
    lane overwritten | u.x=v u.x=k | store u.x
    overwritten in a later block | a=x if end a=y | store a
    lane overwritten in a later block | u.x=v if end u.x=k | store u.x
    overwritten in both arms | a=x if a=y else a=i end | store a, store a
    fence | a=x b=x if end a=y fence b=y | store b, store a, store b
    emit | o=v a=x if end emit o=k a=y | store o, store o, store a
""")
def test_dead_write_vars(steps, left):
    check("dead_write_vars", steps, left)


@cases("""
    four lanes | o.x=v _=u o.y=k o.z=v o.w=k | load u, store o
    overlapping masks | o.xy=v o.yz=k o.zw=v | store o
    global memory | u.x=v _=w u.yz=k u[2]=x _=a u[3]=y | load w, load a, store u
    around a volatile store | o.x=v o.y=k o!=v o.z=v o.w=k | store o.xy, store o, store o.zw
    read between | u.x=v _=u[0] u.y=k | all
    run-time lane between | u.x=v u[i]=x u.y=k | all
    release between | u.x=v release u.y=k | all
    branch between | u.x=v if end u.y=k | all
    emit between | o.x=v emit o.y=k | all
    volatile lanes | u.x!=v u.y!=k | all
""")
def test_combine_stores(steps, left):
    check("combine_stores", steps, left)


@cases("""
    constant indices | l[0]=x l[1]=y l[2]=x l[3]=y _=l[1] |
    never read | l[0]=x l[1]=y a=x | store a
    two levels | g[0][1]=x g[3][2]=y _=g[3][2] |
    two arrays | l[0]=x e[0]=y _=l[0] _=e[0] |
    copied by element | l[1]=x e[1]<l[1] _=e[1] |
    copied by wildcard | l[0]=x l[1]=y e[*]<l[*] _=e[1] |
    unlike Mesa, past the end | l[0]=x l[5]=y _=l[0] | all
    run-time index | l[i]=x _=l[0] | all
    run-time outer index | g[i][0]=x _=g[1][0] | all
    run-time inner index | g[0][i]=x _=g[0][1] | all
""")
def test_arrays_become_values(steps, left):
    """Where Mesa splits an array into variables, nirpy goes straight to SSA values."""
    check("lower_var_copies,vars_to_ssa,copy_prop_vars,dead_write_vars", steps, left)


def test_a_variable_that_an_initializer_points_to_lives_as_long_as_the_pointer():
    text = """
        decl_var shader_temp uint target
        decl_value $address: ptr<shader_temp uint> = address_of (&target)
        decl_var shader_temp ptr<shader_temp uint> holder = $address
        decl_intrinsic use (flags=none, reads=none, writes=none)
        impl main {{
            {}
        }}
    """
    used = nirpy.loads(text.format("%h = deref_var &holder\n%p = @load_deref (%h)\n@use (%p)"))
    unused = nirpy.loads(text.format(""))
    for shader in (used, unused):
        nirpy.optimize(shader, "remove_dead_variables")
    assert [variable.name for variable in used.variables] == ["target", "holder"]
    assert "holder" not in [variable.name for variable in unused.variables]
