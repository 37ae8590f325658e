"""Overrides, as specialization constants.

SPIR-V cannot give a settable constant a default that depends on another. So `override b = a * 2`
becomes two constants with b's id, whose defaults are 0 and 1. A host that sets the id makes them
equal, whatever value it chooses, and while they differ b is `a * 2`.

An entry point works that out as it starts. A computed constant is kept for where only a constant
will do, since in SPIR-V it has no float arithmetic, and wgpu refuses it.
"""

from __future__ import annotations

from typing import Final

from nirpy.errors import UnsupportedError
from nirpy.formats.wgsl import constants
from nirpy.formats.wgsl import types as wgsl
from nirpy.formats.wgsl.emit.context import Emitter, ModuleState
from nirpy.formats.wgsl.emit.expressions import value
from nirpy.formats.wgsl.source import Fault
from nirpy.formats.wgsl.tree import CONSTANT, Expr, Symbol
from nirpy.ir.instructions import Alu
from nirpy.ir.shader import Function
from nirpy.ir.types import B1, FLOAT, U32, Type
from nirpy.ir.values import Declaration, Decoration, Value

# Those that both SPIR-V and Metal compute on constants, and those that can be made of them.
_CONSTANT_OPS: Final = """
    iadd isub imul idiv udiv umod ineg inot iand ior ixor ishl ishr ushr ieq ine ilt ult ige uge
    bcsel
""".split()
_COMPOSED_OPS: Final = ("mov", "b2i32", "iabs", "imin", "imax", "umin", "umax")


def declare_override(module: ModuleState, symbol: Symbol, is_used: bool) -> None:
    initializer = symbol.value
    if initializer is None and not is_used:
        # WebGPU asks for no value then. Only code that no entry point reaches can read this one.
        module.overrides[symbol] = module.types.constant(symbol.type, 1)
    elif initializer is None:
        module.overrides[symbol] = _settable(module, symbol, None)
    elif symbol.is_fixed:
        module.overrides[symbol] = module.types.constant(symbol.type, initializer.data)
    elif initializer.kind == CONSTANT:
        module.overrides[symbol] = _settable(module, symbol, initializer.data)
    elif is_used:
        module.twins[symbol] = (_settable(module, symbol, 0), _settable(module, symbol, 1))
    else:
        module.overrides[symbol] = module.types.constant(symbol.type, 1)


def _settable(module: ModuleState, symbol: Symbol, default: float | None) -> Declaration:
    type = module.types.plain(symbol.type)
    made = Declaration("spec_constant", type)
    if default is not None:
        made.operands = (constants.to_bits(default, symbol.type),)
    made.name, made.decorations = symbol.name, (Decoration("SpecId", (symbol.id,)),)
    return module.declare(made)


def settled(emitter: Emitter, symbol: Symbol) -> Value:
    """The value of an override whose initializer depends on others."""
    assert symbol.value is not None
    given, twin = emitter.module.twins[symbol]
    is_unset = emitter.test("flt" if given.type.base == FLOAT else "ine", given, twin)
    return emitter.op("bcsel", given.type, is_unset, value(emitter, symbol.value), given)


def declare_derived(module: ModuleState, symbol: Symbol) -> bool:
    """Make a constant of such an override, if SPIR-V can. Those that it names come first."""
    assert symbol.value is not None
    if any([s in module.twins and s not in module.overrides for s in _named_in(symbol.value)]):
        return False
    emitter = _scratch(module, symbol.at)
    result = _specialize(emitter, settled(emitter, symbol))
    if result is not None:
        module.overrides[symbol], result.name = result, f"{symbol.name}_value"
    return result is not None


def size(module: ModuleState, expr: Expr) -> Value:
    """An array length or a workgroup size, as a u32 Const or Declaration."""
    derived: dict[Symbol, Expr] = {}
    pending = _named_in(expr)
    while pending:
        symbol = pending.pop()
        if symbol not in module.overrides and symbol not in derived:
            assert symbol.value is not None
            derived[symbol] = symbol.value
            pending += _named_in(symbol.value)
    for symbol in sorted(derived, key=lambda symbol: symbol.order):
        if not declare_derived(module, symbol):
            raise _inexpressible(expr.at, _named_in(derived[symbol]), symbol)
    emitter = _scratch(module, expr.at)
    result = value(emitter, expr)
    found = _specialize(emitter, result if result.type is U32 else emitter.op("mov", U32, result))
    if found is None:
        raise _inexpressible(expr.at, _named_in(expr), None)
    return found


def quotient(module: ModuleState, dividend: Value, divisor: int) -> Value:
    """Of a result of `size`, rounded up."""
    shader = module.shader
    raised = _declare_op(module, "iadd", U32, [dividend, shader.integer(divisor - 1, U32)])
    return _declare_op(module, "udiv", U32, [raised, shader.integer(divisor, U32)])


def fixed_size(expr: Expr) -> int:
    """A subgroup size, which is pipeline state and so cannot follow a specialization constant."""
    if expr.kind != CONSTANT:
        message = f"a subgroup size must be known now: give {_flags(_named_in(expr))}"
        raise Fault(expr.at, message, UnsupportedError)
    return int(expr.data)


def _flags(symbols: list[Symbol]) -> str:
    return " ".join([f"--override {symbol.name}=VALUE" for symbol in symbols])


def _inexpressible(at: int, inputs: list[Symbol], through: Symbol | None) -> Fault:
    if through is not None and wgsl.is_float(through.type):
        inputs = [through]
    return Fault(
        at,
        "SPIR-V and Metal cannot compute this size from overrides, since it needs more than "
        f"arithmetic on scalar integers and bools: give {_flags(inputs)}",
        UnsupportedError,
    )


def _named_in(expr: Expr) -> list[Symbol]:
    found: dict[Symbol, None] = {}
    pending = [expr]
    while pending:
        part = pending.pop()
        pending += part.args[::-1]
        if part.symbol is not None and part.symbol.kind == "override":
            found[part.symbol] = None
    return list(found)


def _scratch(module: ModuleState, at: int) -> Emitter:
    """Here a derived override reads as its constant, and not as its variable."""
    emitter = Emitter(module, Function(module.shader, ""), at)
    emitter.values = module.overrides
    return emitter


def _specialize(emitter: Emitter, result: Value) -> Value | None:
    """Turn the code emitted so far into declarations, if SPIR-V has all its operations."""
    code: list[Alu] = []
    for instr in emitter.function.body.instructions():
        if not isinstance(instr, Alu) or instr.type.components != 1 or instr.type.base == FLOAT:
            return None
        name = instr.op.name
        if name not in _CONSTANT_OPS and name not in _COMPOSED_OPS:
            return None
        if any([src.type.base == FLOAT or src.type.components != 1 for src in instr.srcs]):
            return None
        code.append(instr)
    made: dict[Value, Value] = {}
    for alu in code:
        srcs = [made.get(src, src) for src in alu.srcs]
        made[alu] = _declare_op(emitter.module, alu.op.name, alu.type, srcs)
    return made.get(result, result)


def _declare_op(module: ModuleState, name: str, type: Type, srcs: list[Value]) -> Value:
    shader, first = module.shader, srcs[0]
    if name == "mov":
        name, srcs = "iadd", [first, shader.integer(0, type)]
    elif name == "b2i32":
        name, srcs = "bcsel", [first, shader.integer(1, type), shader.integer(0, type)]
    elif name == "iabs":
        return _declare_op(module, "imax", type, [first, _declare_op(module, "ineg", type, srcs)])
    elif name in _COMPOSED_OPS:
        is_less = _declare_op(module, name[0] + "lt", B1, srcs)
        name, srcs = "bcsel", [is_less] + (srcs if name.endswith("min") else srcs[::-1])
    return module.declare(Declaration(name, type, tuple(srcs)))
