"""The values of specialization constants, once the host has chosen which defaults to override.

A `spec_constant` without an operand has no default. Several constants may share an id: each has
its own default, and the host sets them all at once.
"""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import Any, Final, final

from nirpy.errors import InputError, LimitError, UnsupportedError
from nirpy.ir.decorations import decorated_number
from nirpy.ir.ops.known import ALU_OPS
from nirpy.ir.shader import EntryPoint, Shader
from nirpy.ir.types import U32, Type, resized
from nirpy.ir.values import Const, Declaration, Decoration, Operand, Undef, Value

_MAX_PARTS: Final = 1 << 20

STAGES_WITH_WORKGROUPS: Final = ("compute", "task", "mesh", "kernel")
WORKGROUP_SIZE: Final = Decoration("BuiltIn", ("WorkgroupSize",))


def spec_id(declaration: Declaration) -> int | None:
    """The number by which the host overrides this constant, if it has one."""
    id = decorated_number(declaration.decorations, "SpecId")
    return None if id < 0 else id


def is_required(declaration: Declaration) -> bool:
    """Is this a constant without a default, which the host must set?"""
    return declaration.op == "spec_constant" and not declaration.operands


def require_defaults(shader: Shader) -> None:
    """For a format in which every constant has a default."""
    missing = [declaration for declaration in shader.declarations if is_required(declaration)]
    if missing:
        raise _no_value(missing)


def _no_value(constants: list[Declaration]) -> InputError:
    names = [_label(constant) for constant in constants]
    listed = ", ".join([f"`{name}`" for name in names])
    flags = " ".join([f"--override {name}=VALUE" for name in names])
    subject = f"overrides {listed} have" if names[1:] else f"override {listed} has"
    return InputError(f"the {subject} no default: give {flags}")


def _label(constant: Declaration) -> str:
    return constant.name or str(spec_id(constant))


def describe_inputs(root: Declaration) -> str:
    """For messages: the settable constants that `root` is computed from."""
    names = [f"`{_label(d)}`" for d in dependencies(root, ()) if spec_id(d) is not None]
    return "the value of " + (" and ".join(dict.fromkeys(names)) or "a constant")


def set_workgroup_size(
    shader: Shader, entry: EntryPoint, sizes: list[Value], is_sole_compute: bool
) -> None:
    """Give an entry point three sizes, each a Const or a Declaration."""
    fixed = [size.lanes[0] for size in sizes if isinstance(size, Const)]
    if len(fixed) == 3:
        entry.workgroup_size = tuple(fixed)
    elif is_sole_compute:
        # This governs the whole module, but unlike LocalSizeId it needs no Vulkan 1.3.
        whole = Declaration("construct", resized(U32, 3), tuple(sizes))
        whole.decorations = (WORKGROUP_SIZE,)
        shader.add_declaration(whole)
    else:
        entry.modes.append(Decoration("LocalSizeId", tuple(sizes)))


def dependencies(root: Declaration, done: Container[Value]) -> list[Declaration]:
    """What `root` is computed from, then itself, leaving out those that are `done`."""
    ordered: dict[Declaration, None] = {}
    pending = [(root, False)]
    while pending:
        declaration, is_ready = pending.pop()
        if is_ready:
            ordered[declaration] = None
        elif declaration not in ordered and declaration not in done:
            pending.append((declaration, True))
            for operand in reversed(declaration.operands):
                if isinstance(operand, Declaration):
                    pending.append((operand, False))
    return list(ordered)


def formula(root: Operand) -> list[dict[str, object]]:
    """How a host computes a size, as steps that are ready for `json.dumps`. The last gives it."""
    steps: list[dict[str, object]] = []
    places: dict[Operand, int] = {}
    for declaration in dependencies(root, ()) if isinstance(root, Declaration) else []:
        operands, id = declaration.operands, spec_id(declaration)
        sources = [operand for operand in operands if isinstance(operand, Value)]
        for source in sources:
            if source not in places:
                places[source] = len(steps)
                steps.append({"value": _literal(source)})
        step: dict[str, object]
        if not sources:
            default = operands[0] if operands else 0
            step = {"value": default} if id is None else {"constant": id}
            if id is not None and not is_required(declaration):
                step["default"] = default
        else:
            step = {"op": declaration.op, "steps": [places[source] for source in sources]}
            literals = [operand for operand in operands if isinstance(operand, int)]
            if literals:
                step["literals"] = literals
        places[declaration] = len(steps)
        steps.append(step)
    return steps or [{"value": _literal(root)}]


def _literal(operand: Operand) -> object:
    if not isinstance(operand, Const):
        return operand if isinstance(operand, int) else 0
    if operand.parts:
        return [_literal(part) for part in operand.parts]
    return operand.lanes[0] if len(operand.lanes) == 1 else list(operand.lanes)


@final
class Specialization:
    """A shader's constants under `overrides`, which maps a SpecId to unsigned bits.

    A value is a tuple: of lanes for a vector, each its unsigned bits or None if undefined, and of
    such values for an aggregate. The shader is not changed.
    """

    def __init__(self, shader: Shader, overrides: Mapping[int, int] | None = None) -> None:
        self.shader = shader
        self.overrides: Mapping[int, int] = overrides or {}
        self._values: dict[Value, tuple[Any, ...]] = {}
        self._lacks: dict[Operand, Declaration] = {}  # a required constant that is not given
        # In definition order, so that a long chain of operations needs no recursion.
        for declaration in shader.declarations:
            if declaration.op != "record" and not declaration.is_debug:
                self.add(declaration)

    def add(self, declaration: Declaration) -> None:
        """Evaluate one more declaration, after those that it is computed from."""
        lacking = [self._lacks[o] for o in declaration.operands if o in self._lacks]
        if is_required(declaration) and spec_id(declaration) not in self.overrides:
            lacking = [declaration]
        if lacking:
            self._lacks[declaration] = lacking[0]
            return
        try:
            self._values[declaration] = self._declared(declaration)
        except (UnsupportedError, LimitError):
            return  # reported if someone asks for it

    def value(self, value: Operand) -> tuple[Any, ...]:
        """Evaluate a Const, Undef or Declaration. Raises UnsupportedError for an opaque one,
        and InputError if it needs a required constant that was not given.
        """
        if isinstance(value, Const):
            if value.parts:
                return tuple([self.value(part) for part in value.parts])
            return value.lanes or self._filled(value.type, 0)
        if isinstance(value, Undef):
            return self._filled(value.type, None)
        if isinstance(value, Declaration) and value in self._values:
            return self._values[value]
        if value in self._lacks:
            raise _no_value([self._lacks[value]])
        what = value.op if isinstance(value, Declaration) else "such an operand"
        raise UnsupportedError(f"the value of {what} is not known before the shader runs")

    def integer(self, value: Operand) -> int:
        """The unsigned bits of a scalar, or a literal as it is."""
        bits = value if isinstance(value, int) else self.value(value)[0]
        if not isinstance(bits, int):
            raise UnsupportedError("a specialization constant is undefined")
        return bits

    def length(self, array: Type) -> int:
        return array.length if array.length_spec is None else self.integer(array.length_spec)

    def workgroup_extents(self, entry: EntryPoint) -> tuple[Operand, ...]:
        """What gives each dimension: a literal, a Const or a Declaration."""
        for declaration in self.shader.declarations:
            if WORKGROUP_SIZE in declaration.decorations:
                if declaration.op == "construct":
                    return declaration.operands
                return tuple([self._lane(declaration, axis) for axis in range(3)])
        for mode in entry.modes:
            if mode.name in ("LocalSizeId", "LocalSize"):
                return mode.operands
        return entry.workgroup_size

    def workgroup_size(self, entry: EntryPoint) -> tuple[int, ...]:
        """The three dimensions, or () where the shader leaves them to the host."""
        return tuple([self.integer(extent) for extent in self.workgroup_extents(entry)])

    def is_known(self, value: Operand) -> bool:
        """Has every required constant behind it been given?"""
        return value not in self._lacks

    def _lane(self, vector: Declaration, index: int) -> Declaration:
        made = Declaration("extract", vector.type.element, (vector, index))
        self._values[made] = self._declared(made)
        return made

    def _filled(self, type: Type, lane: int | None) -> tuple[Any, ...]:
        if not type.is_aggregate:
            return (lane,) * (type.components or 1)
        if type.members:
            return tuple([self._filled(member.type, lane) for member in type.members])
        return self._repeated(self._filled(type.element, lane), type) if type.length else ()

    def _repeated(self, part: object, type: Type) -> tuple[Any, ...]:
        count = type.part_count if type.length_spec is None else self.length(type)
        if count > _MAX_PARTS:
            raise LimitError(f"a constant of {count} elements is too large to evaluate")
        return (part,) * count

    def _declared(self, declaration: Declaration) -> tuple[Any, ...]:
        op, type, operands = declaration.op, declaration.type, declaration.operands
        number = spec_id(declaration)
        chosen = None if number is None else self.overrides.get(number)
        if op == "spec_constant" and type.components:
            bits = self.integer(operands[0]) if chosen is None else chosen
            return (int(bits != 0) if type.bit_size == 1 else bits & ((1 << type.bit_size) - 1),)
        sources = [operand for operand in operands if isinstance(operand, Value)]
        literals = [operand for operand in operands if isinstance(operand, int)]
        if len(sources) + len(literals) != len(operands):
            raise UnsupportedError(op)  # such as an operation on a variable's address
        return self._operation(op, type, sources, literals)

    def _operation(
        self, name: str, type: Type, sources: list[Value], literals: list[int]
    ) -> tuple[Any, ...]:
        values = [self.value(source) for source in sources]
        if name == "construct":
            return tuple([part[0] for part in values] if type.components else values)
        if name == "replicate" and (type.components or type.is_aggregate):
            return self._repeated(values[0][0] if type.components else values[0], type)
        if name == "shuffle":
            both = values[0] + values[1]
            return tuple([both[index] if 0 <= index < len(both) else None for index in literals])
        if name == "extract":
            part: Any = values[0]
            for index in literals:
                if index >= len(part):
                    return self._filled(type, None)
                part = part[index]
            return part if isinstance(part, tuple) else (part,)
        if name == "insert":
            return tuple(inserted(values[0], values[1], tuple(literals)))
        if name == "bcsel":
            if len(values[0]) == 1:
                return values[1] if values[0][0] else values[2]
            return tuple([a if choice else b for choice, a, b in zip(*values)])
        row = ALU_OPS.get(name)
        if row is None or not row.can_evaluate or not type.components:
            raise UnsupportedError(name)
        if any(None in value for value in values):
            return self._filled(type, None)
        lanes = [list(value) for value in values]
        sizes = [source.type.bit_size for source in sources]
        return tuple(row.evaluate(lanes, sizes, type.bit_size))


def inserted(whole: Any, part: Any, path: tuple[int, ...]) -> Any:
    """Nested tuples, with the part or the lane at `path` replaced if there is one."""
    if not path:
        return part[0] if whole is None or isinstance(whole, int) else part
    index = path[0]
    if index >= len(whole):
        return whole
    return (*whole[:index], inserted(whole[index], part, path[1:]), *whole[index + 1 :])
