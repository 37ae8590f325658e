"""Declarations and a counted loop, in NIR text, for the tests of the passes on loops."""

HEAD = """
    target: casts=false
    struct Words (block) { uint[8, stride=4] at (offset=0) }
    decl_var ssbo Words a (desc_set=0, binding=0)
    decl_var ssbo Words b (desc_set=0, binding=1)
    decl_var ssbo restrict Words apart (desc_set=0, binding=2)
    decl_var ssbo coherent Words flags (desc_set=0, binding=3)
    decl_var ubo Words table (desc_set=0, binding=4)
    decl_var push_const Words pushed
"""
SETUP = (
    "\n".join(
        f"%{name}_block = deref_var &{name}\n%{name}_at = deref_struct &%{name}_block->at\n"
        f"%{name} = deref_array &(*%{name}_at)[1]"
        for name in ("a", "b", "apart", "flags", "table", "pushed")
    )
    + "\n%n = iand %i, 3"
)


def loop(body, bound="%n", ahead="", after=""):
    return f"""
        {ahead}
        loop {{
            %k = phi 0, %next
            %more = ult %k, {bound}
            if %more {{
            }} else {{
                break
            }}
            {body}
        }} continue {{
            %next = iadd %k, 1
        }}
        {after}
    """
