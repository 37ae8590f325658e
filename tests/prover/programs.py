"""A short way to write the small programs that the tests of the prover compare."""

import re

import nirpy

HEAD = """
target: casts=false
decl_value $n: uint = spec_constant (4) #[SpecId(0)]
decl_var ssbo uint[stride=4] a (desc_set=0, binding=0)
decl_var ssbo uint[stride=4] b (desc_set=0, binding=1)
decl_var ssbo restrict uint[stride=4] r (desc_set=0, binding=2)
decl_var ssbo volatile uint[stride=4] v (desc_set=0, binding=3)
decl_var ubo uint[4, stride=4] u (desc_set=0, binding=4)
decl_var shared uint[4] s
impl main {
decl_var uint[8] p
decl_var uint[4] q
%x = load u[0]
%y = load u[1]
"""
BARRIER = (
    "@barrier () (execution_scope=WORKGROUP, memory_scope=WORKGROUP, mem_semantics=ACQ|REL, "
    "mem_modes=shared)"
)


def parsed(body, head=HEAD):
    """Statements end at `;`. `a[i]` stands for a deref, and `load` and `store` for the accesses."""
    lines = []
    for line in (head + body.replace(";", "\n")).splitlines():
        if found := re.search(r"\b(\w)\[([%\w]+)\]", line):
            name = f"%at{len(lines)}"
            lines += [
                f"{name}v = deref_var &{found[1]}",
                f"{name} = deref_array &(*{name}v)[{found[2]}]",
            ]
            line = line.replace(found[0], name)
        line = re.sub(r"\bload (.*)", r"@load_deref (\1)", line)
        lines.append(re.sub(r"\bstore (.*)", r"@store_deref (\1)", line))
    return nirpy.loads("\n".join([*lines, "}"]))


def loop(body, phis="", limit="%x", step=1):
    return (
        f"loop {{; %i = phi 0, %next; {phis}; %done = uge %i, {limit}; if %done {{; break; }};"
        f"{body}; }} continue {{; %next = iadd %i, {step}; }};"
    )
