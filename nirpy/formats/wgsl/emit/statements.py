"""Emits statements. Each function says whether control goes on; dead code is left out."""

from __future__ import annotations

from nirpy.formats.wgsl.emit import memory
from nirpy.formats.wgsl.emit.context import Emitter, Reference
from nirpy.formats.wgsl.emit.expressions import is_place, place, value
from nirpy.formats.wgsl.tree import Stmt
from nirpy.ir.control import RETURN, UNREACHABLE, Body, Construct, If, Join
from nirpy.ir.instructions import Instr
from nirpy.ir.types import STRUCT, VOID, VOID_TYPE
from nirpy.ir.values import Value


def function_body(emitter: Emitter, body: list[Stmt]) -> None:
    if _block(emitter, body):
        # With a result, only a path that has discarded comes here.
        type = emitter.function.return_type
        emitter.builder.exit(RETURN, None if type.kind == VOID else emitter.shader.zero(type))


def _block(emitter: Emitter, block: list[Stmt]) -> bool:
    for stmt in block:
        emitter.move_to(stmt.at)
        if stmt.kind == "if":
            goes_on = _branches(emitter, stmt)
        elif stmt.kind == "loop":
            goes_on = _loop(emitter, stmt)
        elif stmt.kind == "switch":
            goes_on = _switch(emitter, stmt)
        else:
            goes_on = _simple(emitter, stmt)
        if not goes_on:
            return False
    return True


def _simple(emitter: Emitter, stmt: Stmt) -> bool:
    kind, args = stmt.kind, stmt.args
    if kind == "break" or kind == "continue":
        emitter.builder.jump(emitter.breaks[-1] if kind == "break" else emitter.continues[-1])
        return False
    if kind == "return":
        _return(emitter, value(emitter, args[0]) if args else None)
        return False
    if kind == "assign":
        memory.store(emitter, place(emitter, args[0]), value(emitter, args[1]))
    elif kind == "let" or kind == "var":
        _declare(emitter, stmt)
    elif kind == "discard":
        emitter.intrinsic("demote", VOID_TYPE, [])
    elif is_place(args[0].type):
        place(emitter, args[0])
    else:
        value(emitter, args[0])
    return True


def _declare(emitter: Emitter, stmt: Stmt) -> None:
    symbol, args = stmt.symbol, stmt.args
    assert symbol is not None
    if stmt.kind == "var":
        type = emitter.types.plain(symbol.type)
        first = value(emitter, args[0]) if args else emitter.shader.zero(type)
        local = Reference(emitter.function.add_local(symbol.name, type), "function", symbol.type)
        emitter.places[symbol] = local
        memory.store(emitter, local, first)
    elif is_place(args[0].type):
        emitter.places[symbol] = place(emitter, args[0])
    else:
        result = emitter.values[symbol] = value(emitter, args[0])
        if isinstance(result, Instr) and not result.name:
            result.name = symbol.name


def _return(emitter: Emitter, result: Value | None) -> None:
    builder = emitter.builder
    if result is None or not emitter.outputs:
        builder.exit(RETURN, result)
        return
    for index, output in enumerate(emitter.outputs):
        part = builder.extract(result, (index,)) if result.type.kind == STRUCT else result
        if output.builtin == "FragDepth":
            # Every viewport's range lies within 0 to 1, and past that Vulkan defines no result.
            part = emitter.op("fsat", part.type, part)
        deref = builder.deref_var(output)
        builder.store(
            builder.deref_part(deref, 0) if output.builtin == "SampleMask" else deref, part
        )
    builder.exit()


def _fill(emitter: Emitter, body: Body, block: list[Stmt], then: Join) -> None:
    emitter.builder.move_to_end(body)
    if body.entry is not None and not body.entry.edges:
        emitter.builder.exit(UNREACHABLE)
    elif _block(emitter, block):
        emitter.builder.jump(then)


def _go_past(emitter: Emitter, construct: Construct) -> bool:
    assert construct.body is not None
    emitter.builder.move_to_end(construct.body)
    if not construct.exit.edges:
        emitter.builder.exit(UNREACHABLE)
    return bool(construct.exit.edges)


def _branches(emitter: Emitter, stmt: Stmt) -> bool:
    builder = emitter.builder
    nested: list[If] = []
    for condition, block in zip(stmt.args, stmt.blocks):
        if nested:
            emitter.move_to(condition.at)
        branch = builder.add_if(value(emitter, condition))
        _fill(emitter, branch.bodies[0], block, branch.exit)
        builder.move_to_end(branch.bodies[1])
        nested.append(branch)
    goes_on = _block(emitter, stmt.blocks[-1])
    for branch in reversed(nested):
        if goes_on:
            builder.jump(branch.exit)
        goes_on = _go_past(emitter, branch)
    return goes_on


def _loop(emitter: Emitter, stmt: Stmt) -> bool:
    loop = emitter.builder.add_loop()
    emitter.breaks.append(loop.exit)
    emitter.continues.append(loop.latch)
    _fill(emitter, loop.bodies[0], stmt.blocks[0], loop.latch)
    _fill(emitter, loop.bodies[1], stmt.blocks[1], loop.head)
    emitter.breaks.pop()
    emitter.continues.pop()
    return _go_past(emitter, loop)


def _switch(emitter: Emitter, stmt: Stmt) -> bool:
    switch = emitter.builder.add_switch(value(emitter, stmt.args[0]))
    switch.default = stmt.default
    emitter.breaks.append(switch.exit)
    for literals, block in zip(stmt.cases, stmt.blocks):
        _fill(emitter, switch.add_case(emitter.function, literals), block, switch.exit)
    emitter.breaks.pop()
    return _go_past(emitter, switch)
