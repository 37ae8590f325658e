"""A pass with a fault in it, for trying the debugging tools. See docs/from-bug-to-test.md.

It forwards a stored value to a later load of the same address, and looks through casts without
asking whether they change the size. With `pad`, it repeats the value to fill the load's lanes: the
IR is then valid, and only its behaviour is wrong.
"""

import nirpy
from nirpy.analysis import uncast
from nirpy.ir import Builder, Intrinsic


def forward(function, context):
    progress = False
    stored = {}
    for instr in function.instructions():
        if not isinstance(instr, Intrinsic):
            continue
        if instr.op.name == "store_deref":
            stored[uncast(instr.deref())] = instr.srcs[1]
        elif instr.op.name == "load_deref":
            value = stored.get(uncast(instr.deref()))
            if value is not None and context.rewrite("forward a store to a load", instr):
                if context.options["pad"]:
                    builder = Builder(function)
                    builder.move_before(instr)
                    value = builder.swizzle(value, (0,) * instr.type.components)
                instr.replace_with(value)
                progress = True
    return progress


PASS = nirpy.function_pass("forward_2019", "Forward stores, wrongly.", forward, {"pad": False})
