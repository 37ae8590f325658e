"""What `ShaderBuilder` demands beyond the validator, which takes scalar kinds for mere hints."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import get_close_matches

from nirpy.analysis.references import variables_reached
from nirpy.errors import LimitError, UsageError
from nirpy.ir import (
    ALU_OPS,
    INTRINSICS,
    AluOp,
    Decoration,
    Deref,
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

LAYOUTS = {modes.SSBO: "std430", modes.UBO: "std140"}

_STAGES = ("compute", "vertex", "fragment")
_ATOMICS = ("iadd", "isub", "imin", "umin", "imax", "umax", "iand", "ior", "ixor", "xchg")
_LOGICAL = ("iand", "ior", "ixor", "inot", "ieq", "ine")  # they serve bools too
_DERIVATIVES = [a + b for a in ("ddx", "ddy", "fwidth") for b in ("", "_fine", "_coarse")]
_UVEC3, _VEC4 = types.resized(U32, 3), types.resized(F32, 4)
_BUILTINS = {
    "GlobalInvocationId": (_UVEC3, modes.SHADER_IN, "compute"),
    "LocalInvocationId": (_UVEC3, modes.SHADER_IN, "compute"),
    "LocalInvocationIndex": (U32, modes.SHADER_IN, "compute"),
    "WorkgroupId": (_UVEC3, modes.SHADER_IN, "compute"),
    "NumWorkgroups": (_UVEC3, modes.SHADER_IN, "compute"),
    "VertexIndex": (I32, modes.SHADER_IN, "vertex"),
    "InstanceIndex": (I32, modes.SHADER_IN, "vertex"),
    "Position": (_VEC4, modes.SHADER_OUT, "vertex"),
    "FragCoord": (_VEC4, modes.SHADER_IN, "fragment"),
    "FrontFacing": (B1, modes.SHADER_IN, "fragment"),
}

# Declarations


def builtin(name: str) -> tuple[Type, int, str]:
    if name not in _BUILTINS:
        raise UsageError(f"there is no built-in '{name}': choose from {', '.join(_BUILTINS)}")
    return _BUILTINS[name]


def sized(type: Type, owner: str) -> Type:
    if any(part.length == UNSIZED for part in _parts(type, owner)):
        raise UsageError(f"{owner} cannot hold an array without a length")
    return type


def check_block(type: Type, name: str, may_be_unsized: bool) -> None:
    owner = f"buffer {name}"
    if any(part.kind == VECTOR and part.base == BOOL for part in _parts(type, owner)):
        raise UsageError(f"{owner} cannot hold a bool: use an integer")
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
        if part.kind not in (VECTOR, MATRIX, ARRAY, STRUCT) or part.part_count == 0:
            raise UsageError(f"{owner} cannot hold {part!r}")
        if part.components > 4:
            raise UsageError(f"{owner} cannot hold {part!r}: a vector has at most 4 components")
        if part not in found:
            found.add(part)
            pending += [member.type for member in part.members] or [part.element]
    return found


def check_binding(shader: Shader, binding: int, set: int) -> None:
    if binding < 0 or set < 0:
        raise UsageError("a binding or a set cannot be negative")
    for variable in shader.variables:
        if (variable.descriptor_set, variable.binding) == (set, binding):
            raise UsageError(f"binding {binding} of set {set} is taken by {variable.name}")


def check_varying(type: Type, name: str, location: int) -> None:
    if sized(type, name).kind != VECTOR or type.bit_size != 32:
        raise UsageError(f"{name} must be a scalar or vector of 32 bits, not {type!r}")
    if location < 0:
        raise UsageError("a location cannot be negative")


def workgroup_size(stage: str, size: Sequence[int]) -> tuple[int, ...]:
    if stage not in _STAGES:
        raise UsageError(f"there is no stage '{stage}': choose from {', '.join(_STAGES)}")
    if stage != "compute":
        if size:
            raise UsageError(f"a {stage} shader has no workgroup size")
        return ()
    if isinstance(size, int) or len(size) > 3 or any(extent < 1 for extent in size):
        raise UsageError("a workgroup size is up to three positive numbers, such as (64,)")
    return (*size, 1, 1, 1)[:3]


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


def lanes(value: float | Sequence[float], type: Type) -> tuple[int, ...]:
    if sized(type, "a constant").kind != VECTOR:
        raise UsageError(f"a number cannot stand for {type!r}")
    numbers = list(value) if isinstance(value, Sequence) else [value] * type.components
    if len(numbers) != type.components:
        raise UsageError(f"{type!r} needs {type.components} numbers, not {len(numbers)}")
    return tuple(_bits(number, type.element) for number in numbers)


def _bits(number: float, type: Type) -> int:
    size = type.bit_size
    if isinstance(number, bool) == (type.base == BOOL):
        if type.base == FLOAT and isinstance(number, int | float):
            return float_to_bits(float(number), size)
        lowest = -(1 << size - 1) if type.base == INT else 0
        if isinstance(number, int) and lowest <= number < lowest + (1 << size):
            return number & (1 << size) - 1
    raise UsageError(f"{number!r} is no value of type {type!r}")


def alu_op(name: str, count: int) -> AluOp:
    op = ALU_OPS.get(name)
    if op is None or op.is_structural:
        close = get_close_matches(name, [n for n, o in ALU_OPS.items() if not o.is_structural], 1)
        hint = f": did you mean {close[0]}?" if close else ""
        raise UsageError(f"there is no operation '{name}' on scalars and vectors{hint}")
    if op in LIBRARY_ROWS and name != "fround":
        raise UsageError(f"{name} is an operation that only OpenCL or an extension has")
    if count != len(op.inputs):
        raise UsageError(f"{name} takes {len(op.inputs)} operands, not {count}")
    return op


def number_type(op: AluOp, index: int, operands: Sequence[Value | float]) -> Type:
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


def check_kinds(op: AluOp, values: list[Value]) -> None:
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
    if name not in _DERIVATIVES:
        raise UsageError(f"there is no derivative '{name}': choose from {', '.join(_DERIVATIVES)}")
    if type.kind != VECTOR or type.element is not F32:
        raise UsageError(f"{name} takes floats of 32 bits, not {type!r}")
    return INTRINSICS[name]


def _kind(type: Type) -> str:
    if type.kind != VECTOR:
        return "an aggregate"
    return {BOOL: "a bool", FLOAT: "a float"}.get(type.base, "an integer")


def fits(given: Type, wanted: Type) -> bool:
    """Layouts may differ, and signed and unsigned integers mix, as in NIR."""
    if not types.same_structure(given, wanted):
        return False
    if given is wanted or not given.is_aggregate:
        return _kind(given) == _kind(wanted)
    distinct = given.part_count if given.kind == STRUCT else 1
    return all(fits(given.part(index), wanted.part(index)) for index in range(distinct))


def swizzle(type: Type, letters: str) -> tuple[int, ...]:
    known = "xyzw"[: type.components]
    if not 1 <= len(letters) <= 4 or not set(letters) <= set(known):
        raise UsageError(f"'{letters}' is no swizzle of {type!r}")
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


def index(shader: Shader, type: Type, step: str | int | Value) -> Value:
    if type.components == 1:
        raise UsageError(f"{type!r} has no parts")
    if not isinstance(step, int | Value):
        raise UsageError(f"a step into {type!r} is an index, not {step!r}")
    if isinstance(step, Value) and (_kind(step.type) != "an integer" or step.type.components != 1):
        raise UsageError(f"an index must be one integer, not {step.type!r}")
    if isinstance(step, Value):
        # It may stand in code that never runs, but SPIR-V has no negative constant index.
        if (constant_int(step) or 0) < 0:
            raise UsageError(f"index {constant_int(step)} is negative")
        return step
    if not 0 <= step < (1 << 31 if type.length == UNSIZED else type.part_count):
        raise UsageError(f"index {step} is outside {type!r}")
    return shader.integer(step)


def check_atomic(operation: str, deref: Deref) -> None:
    if operation not in _ATOMICS:
        raise UsageError(f"there is no atomic '{operation}': choose from {', '.join(_ATOMICS)}")
    if deref.pointee not in (U32, I32) or deref.modes not in (modes.SSBO, modes.SHARED):
        raise UsageError("an atomic needs a 32-bit integer in a buffer or in shared memory")
