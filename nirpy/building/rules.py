"""What `ShaderBuilder` demands beyond the validator, which takes scalar kinds for mere hints."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from nirpy.analysis.references import variables_reached
from nirpy.arguments import one_of, op_advice, plain, whole_number, wrong
from nirpy.errors import LimitError, UsageError
from nirpy.ir import (
    ALU_OPS,
    INTRINSICS,
    AluOp,
    Const,
    Decoration,
    IntrinsicOp,
    Shader,
    Type,
    Value,
    Variable,
    modes,
    types,
)
from nirpy.ir.numbers import float_to_bits
from nirpy.ir.ops.alu import SHARED_SIZE
from nirpy.ir.ops.library_table import LIBRARY_ROWS
from nirpy.ir.types import (
    ARRAY,
    B1,
    BOOL,
    F32,
    FLOAT,
    I32,
    INT,
    MATRIX,
    STRUCT,
    U32,
    UINT,
    UNSIZED,
    VECTOR,
)
from nirpy.ir.values import constant_int
from nirpy.limits import MAX_CONTROL_DEPTH

LAYOUTS = {modes.SSBO: "std430", modes.UBO: "std140", modes.PUSH_CONST: "std430"}

_STAGES = ("compute", "vertex", "fragment")
_LOGICAL = ("iand", "ior", "ixor", "inot", "ieq", "ine")  # they serve bools too
_DERIVATIVES = [a + b for a in ("ddx", "ddy", "fwidth") for b in ("", "_fine", "_coarse")]
_UVEC3, _VEC4 = types.resized(U32, 3), types.resized(F32, 4)
_BUILTINS = {
    "GlobalInvocationId": (_UVEC3, modes.SHADER_IN, "compute"),
    "LocalInvocationId": (_UVEC3, modes.SHADER_IN, "compute"),
    "LocalInvocationIndex": (U32, modes.SHADER_IN, "compute"),
    "WorkgroupId": (_UVEC3, modes.SHADER_IN, "compute"),
    "NumWorkgroups": (_UVEC3, modes.SHADER_IN, "compute"),
    "SubgroupSize": (U32, modes.SHADER_IN, "compute"),
    "SubgroupLocalInvocationId": (U32, modes.SHADER_IN, "compute"),
    "SubgroupId": (U32, modes.SHADER_IN, "compute"),
    "NumSubgroups": (U32, modes.SHADER_IN, "compute"),
    "VertexIndex": (I32, modes.SHADER_IN, "vertex"),
    "InstanceIndex": (I32, modes.SHADER_IN, "vertex"),
    "Position": (_VEC4, modes.SHADER_OUT, "vertex"),
    "FragCoord": (_VEC4, modes.SHADER_IN, "fragment"),
    "FrontFacing": (B1, modes.SHADER_IN, "fragment"),
}

# Declarations


def name(given: object) -> str:
    if not isinstance(given, str):
        raise wrong("the first argument", "a name", given)
    return given


def builtin(name: str) -> tuple[Type, int, str]:
    return _BUILTINS[one_of(name, _BUILTINS, "built-in")]


def sized(type: Type, owner: str) -> Type:
    if any(part.length == UNSIZED for part in _parts(type, owner)):
        raise UsageError(f"{owner} cannot hold an array without a length")
    return type


def check_block(type: Type, name: str, may_be_unsized: bool) -> None:
    owner = f"buffer {name}"
    if any(part.kind == VECTOR and part.base == BOOL for part in _parts(type, owner)):
        raise UsageError(f"{owner} cannot hold a bool: use an integer")
    if any(part.length_spec is not None for part in _parts(type, owner)):
        raise UsageError(f"{owner} has a fixed layout: its lengths cannot be specialized")
    *others, last = [member.type for member in type.members] if type.kind == STRUCT else [type]
    for member in [*others, last.element if may_be_unsized and last.kind == ARRAY else last]:
        sized(member, f"{owner}, but for the end of a storage buffer,")


def _parts(type: Type, owner: str) -> set[Type]:
    """`type` and all the types in it, each of which Vulkan must have."""
    found: set[Type] = set()
    pending = [type]
    while pending:
        part = pending.pop()
        if not isinstance(part, Type):
            raise UsageError(f"{owner} needs a type from nirpy.ir.types, not {part!r}")
        if (
            part.kind not in (VECTOR, MATRIX, ARRAY, STRUCT)
            or part.part_count == 0
            or part.length < UNSIZED
        ):
            raise UsageError(f"{owner} cannot hold {part!r}")
        column = part.element
        is_regular = column.is_float and column.components > 1 and 2 <= part.length <= 4
        if part.kind == MATRIX and not is_regular:
            raise UsageError(f"{owner} needs a matrix of 2 to 4 float vectors, not {part!r}")
        if part.components > 4:
            raise UsageError(f"{owner} cannot hold {part!r}: a vector has at most 4 components")
        if part not in found:
            found.add(part)
            pending += [member.type for member in part.members] or [part.element]
    return found


def free_binding(shader: Shader, binding: int, set: int) -> tuple[int, int]:
    """The set and the binding, as Python integers."""
    binding, set = whole_number(binding, "a binding"), whole_number(set, "a set")
    for variable in shader.variables:
        if (variable.descriptor_set, variable.binding) == (set, binding):
            raise UsageError(f"binding {binding} of set {set} is taken by {variable.name}")
    return set, binding


def check_varying(type: Type, name: str) -> None:
    if sized(type, name).kind != VECTOR or type.bit_size != 32:
        raise UsageError(f"{name} must be a scalar or vector of 32 bits, not {type!r}")


def workgroup_extents(stage: str, size: object) -> list[Any]:
    extents = plain(size)
    if one_of(stage, _STAGES, "stage") != "compute":
        if extents:
            raise UsageError(f"a {stage} shader has no workgroup size")
        return []
    if not isinstance(extents, Sequence) or len(extents) > 3:
        raise UsageError("a workgroup size is up to three positive numbers, such as (64,)")
    return [*extents, 1, 1, 1][:3]


def stages_of(variable: Variable) -> tuple[str, ...]:
    if variable.builtin:
        return (_BUILTINS[variable.builtin][2],)
    if variable.mode == modes.SHARED:
        return ("compute",)
    return _STAGES if variable.location < 0 else ("vertex", "fragment")


def settle_interfaces(shader: Shader) -> None:
    """Check the locations that each entry point reaches, and make its integer inputs flat."""
    for entry in shader.entry_points:
        located: dict[tuple[int, int], Variable] = {}
        for variable in variables_reached(entry.function):
            if variable.location < 0:
                continue
            other = located.setdefault((variable.mode, variable.location), variable)
            if other is not variable:
                raise UsageError(f"{other.name} and {variable.name} have the same location")
            is_interpolated = entry.stage == "fragment" and variable.mode == modes.SHADER_IN
            if is_interpolated and variable.type.base != FLOAT:
                variable.decorations = (Decoration("Flat"),)


def check_depth(depth: int) -> None:
    if depth > MAX_CONTROL_DEPTH:
        raise LimitError(f"control flow nests deeper than the limit of {MAX_CONTROL_DEPTH}")


# Values


def constant(shader: Shader, value: object, type: Type) -> Value:
    if type.kind == VECTOR:
        return shader.constant(type, lanes(value, type))
    parts = plain(value)
    if type.length_spec is not None:
        raise UsageError("a constant cannot have a specialized length")
    if not isinstance(parts, Sequence) or isinstance(parts, str):
        raise wrong(f"a constant of {type!r}", "a sequence of its parts", value)
    if len(parts) != type.part_count:
        raise UsageError(f"{type!r} needs {type.part_count} parts, not {len(parts)}")
    made = [constant(shader, part, type.part(index).value) for index, part in enumerate(parts)]
    return shader.aggregate(type, tuple(made))


def interned(shader: Shader, value: Value) -> Value:
    """A constant as `shader` has it, whichever builder made it."""
    assert isinstance(value, Const)
    if not value.parts:
        return shader.constant(value.type, value.lanes)
    return shader.aggregate(value.type, tuple(interned(shader, part) for part in value.parts))


def lanes(given: object, type: Type) -> tuple[int, ...]:
    value = plain(given)
    numbers = list(value) if isinstance(value, Sequence) else [value] * type.components
    if len(numbers) != type.components:
        raise UsageError(f"{type!r} needs {type.components} numbers, not {len(numbers)}")
    return tuple(_bits(plain(number), type.element) for number in numbers)


def _bits(number: float, type: Type) -> int:
    size = type.bit_size
    if isinstance(number, Value):
        raise wrong("a part of a constant", "a number", number, "`op` joins values, as in vec2")
    if isinstance(number, bool) == (type.base == BOOL):
        if type.base == FLOAT and isinstance(number, int | float):
            return float_to_bits(float(number), size)
        lowest = -(1 << size - 1) if type.base == INT else 0
        if isinstance(number, int) and lowest <= number < lowest + (1 << size):
            return number & (1 << size) - 1
    raise UsageError(f"{number!r} is not a value of type {type!r}")


def alu_op(name: str, count: int) -> AluOp:
    op = ALU_OPS.get(name) if isinstance(name, str) else None
    if op is None or op.is_structural:
        hint = op_advice(name, [n for n, o in ALU_OPS.items() if not o.is_structural])
        raise UsageError(f"there is no operation '{name}' on scalars and vectors{hint}")
    if op in LIBRARY_ROWS and name != "fround":
        raise UsageError(f"{name} is an operation that only OpenCL or an extension has")
    if count != len(op.inputs):
        raise UsageError(f"{name} takes {len(op.inputs)} operands, not {count}")
    return op


def typed_operands(shader: Shader, op: AluOp, operands: Sequence[Value | float]) -> list[Value]:
    values = [
        each if isinstance(each, Value) else constant(shader, each, _number_type(op, at, operands))
        for at, each in enumerate(operands)
    ]
    _check_kinds(op, values)
    return values


def _number_type(op: AluOp, index: int, operands: Sequence[Value | float]) -> Type:
    """The type of a Python number among the operands of `op`."""
    port = op.inputs[index]
    if port.bit_size == SHARED_SIZE:
        for other, operand in zip(op.inputs, operands):
            if other.bit_size == SHARED_SIZE and isinstance(operand, Value):
                return operand.type.element
    if port.kind == "b" or isinstance(operands[index], bool):
        return B1
    is_float = port.kind == "f" or (port.kind == "x" and float in map(type, operands))
    base = FLOAT if is_float else UINT if port.kind == "u" and port.bit_size else INT
    return types.vector(base, max(port.bit_size, 0) or 32)


def _check_kinds(op: AluOp, values: list[Value]) -> None:
    shared: set[str] = set()
    for index, (port, value) in enumerate(zip(op.inputs, values)):
        kind = _kind(value.type)
        wanted = {"f": "a float", "b": "a bool", "x": kind}.get(port.kind, "an integer")
        if kind != wanted and not (kind == "a bool" and op.name in _LOGICAL):
            raise UsageError(f"operand {index} of {op.name} must be {wanted}, not {value.type!r}")
        if value.type.kind != VECTOR:
            raise UsageError(f"operand {index} of {op.name} must be a scalar or a vector")
        if port.bit_size == SHARED_SIZE:
            shared.add(kind)
    if len(shared) > 1:
        raise UsageError(f"{op.name} cannot mix {' and '.join(sorted(shared))}")
    if op.output.width > 4:
        raise UsageError("a vector has at most 4 components")
    if op.name in ("vector_extract", "vector_insert") and values[0].type.components == 1:
        raise UsageError(f"operand 0 of {op.name} must be a vector, not {values[0].type!r}")


def derivative(name: str, type: Type) -> IntrinsicOp:
    one_of(name, _DERIVATIVES, "derivative")
    if type.kind != VECTOR or type.element is not F32:
        raise UsageError(f"{name} takes floats of 32 bits, not {type!r}")
    return INTRINSICS[name]


def _kind(type: Type) -> str:
    if type.kind != VECTOR:
        return "an aggregate"
    return {BOOL: "a bool", FLOAT: "a float"}.get(type.base, "an integer")


def fits(given: Type, wanted: Type) -> bool:
    """Layouts may differ, and signed and unsigned integers mix, as in NIR."""
    if not types.same_structure(given, wanted) or given.length_spec is not wanted.length_spec:
        return False
    if given is wanted or not given.is_aggregate:
        return _kind(given) == _kind(wanted)
    distinct = given.part_count if given.kind == STRUCT else 1
    return all(fits(given.part(index), wanted.part(index)) for index in range(distinct))


def swizzle(type: Type, letters: str) -> tuple[int, ...]:
    known = "xyzw"[: type.components]
    if not isinstance(letters, str):
        raise wrong("a swizzle", 'letters, such as "xy"', letters)
    if not 1 <= len(letters) <= 4 or not set(letters) <= set(known):
        raise UsageError(f"'{letters}' is not a swizzle of {type!r}")
    return tuple(known.index(letter) for letter in letters)


def check_bitcast(old: Type, new: Type) -> None:
    sized(new, "a bitcast")
    same_size = old.bit_size * old.components == new.bit_size * new.components
    if not same_size or min(old.bit_size, new.bit_size) < 8:
        raise UsageError(f"the bits of {old!r} cannot be read as {new!r}")


# Memory


def member(type: Type, step: object) -> int:
    names = [member.name for member in type.members]
    if isinstance(step, str) and step in names:
        return names.index(step)
    given = repr(step) if isinstance(step, str | int) else "a value"
    raise UsageError(f"a step into {type!r} is one of {', '.join(names)}, not {given}")


def index(shader: Shader, type: Type, step: str | float | Value) -> Value:
    if type.components == 1:
        raise UsageError(f"{type!r} has no parts")
    if not isinstance(step, int | Value) or isinstance(step, bool):
        raise UsageError(f"a step into {type!r} is an index, not {step!r}")
    if isinstance(step, Value) and (_kind(step.type) != "an integer" or step.type.components != 1):
        raise UsageError(f"an index must be one integer, not {step.type!r}")
    if isinstance(step, Value):
        # It may stand in code that never runs, but SPIR-V has no negative constant index.
        if (constant_int(step) or 0) < 0:
            raise UsageError(f"index {constant_int(step)} is negative")
        return step
    is_open = type.length == UNSIZED or type.length_spec is not None
    if not 0 <= step < (1 << 31 if is_open else type.part_count):
        raise UsageError(f"index {step} is outside {type!r}")
    return shader.integer(step)
