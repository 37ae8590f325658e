"""One line about a value, a variable or a shader, for a prompt or a debugger.

It copes with IR that is half built or broken. The numbers are serials, not the printer's labels.
"""

from __future__ import annotations

from typing import Final

from nirpy.ir.control import Exit, Jump
from nirpy.ir.instructions import DEREF_STRUCT, Alu, Call, Deref, Instr, Intrinsic
from nirpy.ir.modes import MODE_NAMES, mask_text
from nirpy.ir.numbers import lane_number
from nirpy.ir.shader import Function, Shader
from nirpy.ir.types import BOOL, FLOAT, STRUCT, VOID, Type
from nirpy.ir.values import Const, Declaration, Undef, Value, Variable

_STEPS: Final = ("var", "array", "wildcard", "ptr_as_array", "struct", "cast")
_EXITS: Final = ("return", "halt", "unreachable")
_MAX_PARTS: Final = 8


def value_repr(value: Value) -> str:
    kind = type(value).__name__
    if isinstance(value, Undef):
        return f"<Undef {value.type!r}>"
    if isinstance(value, Declaration):
        return f"<{kind} {value.type!r} {_label(value)} = {value.op}>"
    if not isinstance(value, Instr):
        return f"<{kind} {value.type!r} {_label(value)}>"
    result = "" if value.type.kind == VOID else f"{value.type!r} {_label(value)} = "
    sources = ", ".join([_source(value, index) for index in range(len(value.srcs))])
    state = "" if value.body is not None else "(in no function)"
    words = [kind, result + _operation(value), sources, state]
    return f"<{' '.join([word for word in words if word])}>"


def variable_repr(variable: Variable) -> str:
    words = [mask_text(variable.mode, MODE_NAMES), repr(variable.type), variable.name]
    places = {
        "set": variable.descriptor_set,
        "binding": variable.binding,
        "location": variable.location,
    }
    words += [f"{name}={number}" for name, number in places.items() if number >= 0]
    return f"<Variable {' '.join(words)}>"


def function_repr(function: Function) -> str:
    params = ", ".join([f"{param.type!r} {_label(param)}" for param in function.params])
    result = "" if function.return_type.kind == VOID else f" -> {function.return_type!r}"
    return f"<Function {function.name}({params}){result}>"


def shader_repr(shader: Shader) -> str:
    entries = ", ".join([f"{entry.stage} {entry.name}" for entry in shader.entry_points])
    counts = {"variable": len(shader.variables), "instruction": shader.instruction_count()}
    sizes = [f"{count} {noun}{'' if count == 1 else 's'}" for noun, count in counts.items()]
    return f"<Shader {entries or 'without entry points'}: {', '.join(sizes)}>"


def _operation(instr: Instr) -> str:
    if isinstance(instr, Alu):
        return instr.op.name
    if isinstance(instr, Intrinsic):
        return f"@{instr.op.name}"
    if isinstance(instr, Call):
        return f"call {instr.callee.name}"
    if isinstance(instr, Exit):
        return _EXITS[instr.how]
    if isinstance(instr, Jump):
        place = "past" if instr.join.body is None else "within"
        return f"{place} its {type(instr.join.owner).__name__.lower()}"
    if isinstance(instr, Deref):
        variable = instr.variable
        return f"deref_{_STEPS[instr.step]}" + ("" if variable is None else f" &{variable.name}")
    return "" if instr.type.kind == VOID else "phi"


def _source(instr: Instr, index: int) -> str:
    source = instr.srcs[index]
    if isinstance(instr, Alu) and instr.swizzle(index):
        letters = "xyzw" if max(instr.swizzle(index)) < 4 else "abcdefghijklmnop"
        return f"{_label(source)}.{''.join([letters[lane % 16] for lane in instr.swizzle(index)])}"
    if isinstance(instr, Deref) and instr.step == DEREF_STRUCT:
        outer = source.type.element
        is_known = outer.kind == STRUCT and 0 <= instr.member < len(outer.members)
        name = outer.members[instr.member].name if is_known else ""
        return f"{_label(source)}->{name or instr.member}"
    return _label(source)


def _label(value: Value) -> str:
    if isinstance(value, Undef):
        return "undefined"
    if not isinstance(value, Const):
        return f"{'$' if isinstance(value, Declaration) else '%'}{value.name or value.serial}"
    if value.lanes:
        lanes = [_number(bits, value.type) for bits in value.lanes]
        return lanes[0] if len(lanes) == 1 else f"({', '.join(lanes)})"
    parts = ["..." if part.type.is_aggregate else _label(part) for part in value.parts[:_MAX_PARTS]]
    more = ", ..." if len(value.parts) > _MAX_PARTS else ""
    return "{" + ", ".join(parts) + more + "}" if parts else "null"


def _number(bits: int, type: Type) -> str:
    if bits < 0 or bits >> type.bit_size:
        return str(bits)
    if type.base == FLOAT:
        number = lane_number(bits, type)
        return repr(number if type.bit_size == 64 else float(f"{number:.7g}"))
    if type.base == BOOL:
        return "true" if bits else "false"
    return str(lane_number(bits, type))
