"""Give each loop that may not end a counter that ends it.

    loop {                          =>  loop {
        if %done { break }                  %low = phi 0, %low + 1
    }                                       %high = phi 0, %high + carry
                                            if (ior %done, (ieq %high, -1)) { break }
                                        }

C++ and Vulkan let a compiler assume that every loop ends, and so drop a bounds check that only an
endless loop would have needed. With a counter the assumption is true. It has 64 bits, so no real
run sees it expire, and unlike a volatile read it stays in registers.

The counter joins a test that does nothing but break, if each trip has one. Otherwise it returns
from the function, since the code after the loop may rely on how the loop was left.
"""

from __future__ import annotations

from typing import Final

from nirpy.analysis.loops import is_in_continue_list, is_inside
from nirpy.analysis.termination import may_not_end
from nirpy.analysis.trips import runs_on_each_trip
from nirpy.ir import Builder, Function, If, Instr, Jump, Loop, Value
from nirpy.ir.control import RETURN, nested_instructions
from nirpy.ir.spills import Spills
from nirpy.ir.types import U32, VOID
from nirpy.manager.protocol import Context, function_pass

_HIGH: Final = "guard high"  # no source language can give a value this name


def guard_loops(function: Function, context: Context) -> bool:
    loops = [loop for loop in may_not_end(function) if not _is_guarded(loop)]
    breaks = [_plain_break(loop) for loop in loops]
    builder = Builder(function)
    progress = False
    for loop, way_out in zip(loops, breaks):
        if context.rewrite("count the trips of a loop that may not end", loop):
            count = _add_counter(builder, loop)
            if way_out is None:
                _add_test(builder, loop, count)
            else:
                _join_test(builder, way_out, count)
            progress = True
    return progress


def _is_guarded(loop: Loop) -> bool:
    return any(phi.name == _HIGH for phi in loop.head.phis())


def _plain_break(loop: Loop) -> Instr | None:
    for edge in loop.exit.edges:
        assert edge.body is not None
        test = edge.body.owner
        if edge.prev is None and isinstance(test, If) and runs_on_each_trip(test, loop):
            return edge
    return None


def _add_counter(builder: Builder, loop: Loop) -> Value:
    """Gives the upper half."""
    zero, head = builder.shader.zero(U32), loop.head
    high, low = head.add_phi(U32, []), head.add_phi(U32, [])
    high.name, low.name = _HIGH, "guard low"
    _move_past_phis(builder, loop, 1)
    next_low = builder.op("iadd", low, builder.shader.integer(1))
    next_high = builder.op("iadd", high, builder.op("b2i32", builder.op("ieq", next_low, zero)))
    for edge in head.edges:
        low.add_src(zero if edge is loop else next_low)
        high.add_src(zero if edge is loop else next_high)
    return high


def _move_past_phis(builder: Builder, loop: Loop, index: int) -> None:
    phis = loop.entry(index).phis()
    first = phis[-1].next if phis else loop.bodies[index].first
    assert first is not None
    builder.move_before(first)


def _join_test(builder: Builder, way_out: Instr, count: Value) -> None:
    assert way_out.body is not None and way_out.body.owner is not None
    test = way_out.body.owner
    condition = test.srcs[0]
    builder.move_before(test)
    if condition.type.bit_size != 1:
        condition = builder.op("ine", condition, builder.shader.zero(condition.type))
    compare, combine = ("ieq", "ior") if way_out.body is test.bodies[0] else ("ine", "iand")
    counted = builder.op(compare, count, builder.shader.integer(-1))
    test.set_src(0, builder.op(combine, condition, counted))


def _add_test(builder: Builder, loop: Loop, count: Value) -> None:
    shader, type = builder.shader, builder.function.return_type
    _move_past_phis(builder, loop, 0)
    builder.open_if(builder.op("ieq", count, shader.integer(-1)))
    if is_in_continue_list(loop):  # from which nothing may return
        _break(builder, loop)
    else:
        result = shader.undef(type) if type.is_handle else shader.zero(type)
        builder.exit(RETURN, None if type.kind == VOID else result)


def _break(builder: Builder, loop: Loop) -> None:
    arm, spills = builder.body, Spills(builder.function)
    spills.phis(loop.exit)
    arm.insert(Jump(loop.exit))
    for instr in nested_instructions(loop):
        outside = [user for user in instr.users() if not is_inside(user, loop)]
        if outside:
            spills.value(instr, outside)
    for variable in spills.locals:
        spills.store(variable, builder.shader.zero(variable.type), loop)
    spills.finish()


PASS = function_pass("guard_loops", "Add a counter to each loop that may not end", guard_loops)
