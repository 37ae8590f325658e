"""Constants, and specialization constants as Metal's function constants.

A function constant cannot give the length of an array. One that does becomes a macro,
`NIRPY_CONSTANT_<id>`, which the host sets when it compiles the source.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from nirpy.errors import LimitError
from nirpy.formats.msl.names import Namer
from nirpy.formats.msl.places import zero_value
from nirpy.formats.msl.storage import TypeTable
from nirpy.formats.msl.syntax import (
    OPERATORS,
    SHIFTS,
    SIMPLE,
    UNARY,
    Expr,
    convert,
    literal,
    operand_base,
    refuse,
    reinterpret,
    swizzle,
    unpromoted,
    value_type,
    vector_name,
    with_base,
)
from nirpy.ir.decorations import decorated_number
from nirpy.ir.layout import layout_of
from nirpy.ir.ops.alu import BASES
from nirpy.ir.ops.known import ALU_OPS
from nirpy.ir.specialization import dependencies, is_required
from nirpy.ir.types import ARRAY, BOOL, FLOAT, STRUCT, UINT, VECTOR, Type
from nirpy.ir.values import Const, Declaration, Value

MAX_INLINE_LEAVES: Final = 4
MAX_CONSTANT_TEXT: Final = 1 << 26
MAX_SPELLED_OUT: Final = 1 << 22
MAX_FUNCTION_CONSTANT: Final = 65535

# Operations on specialization constants. At program scope only operators and casts are allowed.
_TEMPLATES: Final = {
    **{name: f"{{0}} {operator} {{1}}" for name, (operator, _) in OPERATORS.items()},
    **{name: f"{{0}} {operator} {{1}}" for name, operator in SHIFTS.items()},
    **dict.fromkeys(("udiv", "idiv"), "{0} / {1}"),
    **dict.fromkeys(("ineg", "fneg"), "-{0}"),
    "imul": "1u * {0} * {1}",
    "umod": "{0} % {1}",
    "irem": "{0} - {0} / {1} * {1}",
    "imod": "{0} - ({0} / {1} - ({0} / {1} * {1} != {0} && ({0} < 0) != ({1} < 0))) * {1}",
    "inot": "~{0}",
}
_ON_BOOLS: Final = {"inot": "!{0}", "iand": "{0} && {1}", "ior": "{0} || {1}"}


@final
class Settable:
    """The specialization constants with one id. Their text waits until all uses are known."""

    def __init__(self, id: int, type: Type, given: str, position: int) -> None:
        self.id = id
        self.type = type
        self.given = given  # the name of the function constant itself
        self.position = position  # in the module's definitions
        self.user_name = ""
        self.is_required = False
        self.is_macro = False
        self.defaults: dict[str, Expr] = {}  # by the name that the code reads

    def text(self) -> str:
        type, given, macro = vector_name(self.type), self.given, f"NIRPY_CONSTANT_{self.id}"
        is_set = f"constant {type} {given} [[function_constant({self.id})]];"
        if not self.is_macro:
            test = f"is_function_constant_defined({given}) ? {given}"
            return "\n".join([is_set, *self._definitions(lambda default: f"{test} : {default}")])
        if_set = self._definitions(lambda default: macro)
        otherwise = self._definitions(lambda default: default)
        if self.is_required:
            if_set.insert(0, f"constant {type} {given} = {macro};")
            otherwise = [f'#error "define {macro}: this override has no default"']
        return "\n".join([f"#ifdef {macro}", *if_set, "#else", *otherwise, "#endif"])

    def _definitions(self, value: Callable[[str], str]) -> list[str]:
        return [
            f"constant {vector_name(default.type)} {name} = {value(default.text)};"
            for name, default in self.defaults.items()
        ]

    def describe(self) -> dict[str, object]:
        made: dict[str, object] = {"name": self.user_name, "id": self.id}
        made |= {"type": vector_name(self.type)} | ({"required": True} if self.is_required else {})
        return made | ({"macro": f"NIRPY_CONSTANT_{self.id}"} if self.is_macro else {})


@final
class Constants:
    """Gives the text of constants, and adds those that get a name to `definitions`."""

    def __init__(self, names: Namer, definitions: list[str]) -> None:
        self.names = names
        self.definitions = definitions
        self.table = TypeTable(names, definitions, self.length_name)
        self.known: dict[Value, Expr] = {}
        self.initializers: dict[Value, Expr] = {}
        self.settable: dict[int, Settable] = {}
        self.fixed: set[Declaration] = set()
        self.spelled_out = 0

    def expr(self, value: Value) -> Expr:
        found = self.known.get(value)
        if found is not None:
            return found
        if isinstance(value, Declaration):
            for needed in dependencies(value, self.known):
                self.known[needed] = self._declare(needed)
            return self.known[value]
        found = self._initializer(value)
        is_large = value.type.kind in (ARRAY, STRUCT) and not found.text.endswith("{}")
        is_large = is_large and layout_of(value.type).leaves > MAX_INLINE_LEAVES
        if is_large and "as_type" not in found.text:
            found = self._named(value.name or "table", found)
        self.known[value] = found
        return found

    def length_name(self, length: Declaration) -> str:
        for needed in dependencies(length, self.fixed):
            self.fixed.add(needed)
            self.expr(needed)
            settable = self.settable.get(decorated_number(needed.decorations, "SpecId"))
            if settable is not None:
                settable.is_macro = True
        return self.expr(length).text

    def finish(self) -> None:
        for settable in self.settable.values():
            self.definitions[settable.position] = settable.text()

    def composite(self, type: Type, parts: list[Expr]) -> Expr:
        name = self.table.name(type)
        texts: list[str] = []
        size = 0
        for index, part in enumerate(parts):
            texts.append(reinterpret(part, value_type(type.part(index)).base).text)
            size += len(texts[-1]) + len(", ")
            if size > MAX_CONSTANT_TEXT:
                raise LimitError(f"a constant takes more than {MAX_CONSTANT_TEXT} bytes of MSL")
        inside = ", ".join(texts)
        is_braced = type.kind in (ARRAY, STRUCT)
        made = Expr(f"{name}{{{inside}}}" if is_braced else f"{name}({inside})", type.value)
        made.parts = parts
        return made

    def replicated(self, type: Type, part: Expr) -> Expr:
        self._spell_out(type.part_count * (len(part.text) + len(", ")))
        return self.composite(type, [part] * type.part_count)

    def _spell_out(self, size: int) -> None:
        """C++ has no short way to write these, so a few words of input can ask for any amount."""
        self.spelled_out += size
        if self.spelled_out > MAX_SPELLED_OUT:
            raise LimitError(
                "composites that are replicated, or specialized part by part, take more than "
                f"{MAX_SPELLED_OUT} bytes of MSL"
            )

    def _initializer(self, value: Value) -> Expr:
        """The constant in full: Metal allows no copying of other constants at program scope."""
        type = value_type(value.type)
        found = self.initializers.get(value)
        if found is not None:
            return found
        if isinstance(value, Const) and value.parts:
            found = self.composite(type, [self._initializer(part) for part in value.parts])
        elif isinstance(value, Const) and type.kind == VECTOR:
            found = literal(type, value.lanes)
        else:
            found = zero_value(self.table, type)
        self.initializers[value] = found
        return found

    def _named(self, wish: str, expr: Expr) -> Expr:
        name = self.names.claim(wish, "spec")
        self.definitions.append(f"constant {self.table.name(expr.type)} {name} = {expr.text};")
        made = Expr(name, expr.type, SIMPLE)
        made.parts = expr.parts
        return made

    def _declare(self, declaration: Declaration) -> Expr:
        type = value_type(declaration.type)
        self.table.plain(type)
        if declaration.op == "spec_constant":
            return self._declare_settable(declaration)
        parts = [self.expr(part) for part in declaration.operands if isinstance(part, Value)]
        if declaration.op == "construct":
            made = self.composite(type, parts)
        elif declaration.op == "replicate":
            made = self.replicated(type, parts[0])
        elif declaration.op in ALU_OPS or declaration.op == "shuffle":
            numbers = [number for number in declaration.operands if isinstance(number, int)]
            made = self._operation(declaration.op, type, parts, numbers)
        else:
            refuse(f"the declaration {declaration.op}")
        return self._named(declaration.name, reinterpret(made, type.base))

    def _declare_settable(self, declaration: Declaration) -> Expr:
        type, id = declaration.type, decorated_number(declaration.decorations, "SpecId")
        bits = declaration.operands[0] if declaration.operands else 0
        assert isinstance(bits, int)
        default = literal(type, (bits & ((1 << type.bit_size) - 1),))
        if id < 0:
            return self._named(declaration.name, default)
        if id > MAX_FUNCTION_CONSTANT:
            refuse(f"constant id {id}: the largest is {MAX_FUNCTION_CONSTANT}")
        name = self.names.claim(declaration.name, f"spec{id}")
        shared = self.settable.get(id)
        if shared is None:
            given = name if is_required(declaration) else self.names.claim(f"{name}_given")
            shared = self.settable[id] = Settable(id, type, given, len(self.definitions))
            self.definitions.append("")
        elif shared.type is not type and (
            FLOAT in (type.base, shared.type.base) or shared.type.bit_size != type.bit_size
        ):
            refuse(f"specialization constants of two types with id {id}")
        shared.user_name = shared.user_name or declaration.name
        if is_required(declaration):
            # Metal makes no pipeline from a function that reads a constant which is not set.
            shared.is_required = True
            return reinterpret(Expr(shared.given, shared.type, SIMPLE), type.base)
        shared.defaults[name] = default
        return Expr(name, type, SIMPLE)

    def _operation(self, name: str, type: Type, parts: list[Expr], numbers: list[int]) -> Expr:
        if name == "extract":
            return self._extract(parts[0], numbers)
        if name == "insert":
            return self._insert(parts[0], parts[1], numbers)
        if name == "shuffle":
            lanes = [self._extract(v, [lane]) for v in parts for lane in range(v.type.components)]
            return self.composite(type, [lanes[n if n < len(lanes) else 0] for n in numbers])
        if type.kind == VECTOR and type.components > 1:
            each = [
                [
                    self._extract(part, [lane]) if part.type.components > 1 else part
                    for part in parts
                ]
                for lane in range(type.components)
            ]
            lanes = [self._named("lane", _scalar_operation(name, type.element, p)) for p in each]
            return self.composite(type, lanes)
        return _scalar_operation(name, type, parts)

    def _extract(self, whole: Expr, path: list[int]) -> Expr:
        """The part itself where it is known: a lane of a vector cannot be an array's length."""
        for index in path:
            if whole.parts:
                whole = whole.parts[index]
            elif whole.type.kind == VECTOR:
                whole = swizzle(whole, (index,))
            else:
                fields = self.table.plain(whole.type).fields
                step = f".{fields[index]}" if fields else f"[{index}]"
                whole = Expr(whole.text + step, value_type(whole.type.part(index)))
        return whole

    def _insert(self, whole: Expr, part: Expr, path: list[int]) -> Expr:
        if not path:
            return part
        parts: list[Expr] = []
        for index in range(whole.type.part_count):
            parts.append(self._extract(whole, [index]))
            self._spell_out(len(parts[-1].text) + len(", "))
        parts[path[0]] = self._insert(parts[path[0]], part, path[1:])
        return self.composite(whole.type, parts)


def _scalar_operation(name: str, type: Type, parts: list[Expr]) -> Expr:
    if name == "bcsel":
        chosen, other = [reinterpret(part, type.base).text for part in parts[1:]]
        return Expr(f"({parts[0].text} ? {chosen} : {other})", type)
    if name == "bitcast":
        return reinterpret(parts[0], type.base)
    if name == "fquantize2f16":
        return Expr(f"float(half({parts[0].text}))", type)
    if name[0] in BASES and name[1] == "2":
        old, new = BASES[name[0]], BASES[name[2]]
        return convert(reinterpret(parts[0], old), with_base(type, new))
    template = _TEMPLATES.get(name) or refuse(f"the specialization operation {name}")
    base = UINT if name == "ineg" else operand_base(name)  # so that it wraps
    if parts[0].type.base == BOOL:
        base, template = BOOL, _ON_BOOLS.get(name, template)
    text = template.format(*[reinterpret(part, base).within(UNARY - 1) for part in parts])
    return unpromoted(Expr(f"({text})", type if type.base == BOOL else with_base(type, base)))


def ids_behind(declaration: Declaration) -> list[int]:
    """The ids of the constants that a value depends on."""
    ids = [decorated_number(d.decorations, "SpecId") for d in dependencies(declaration, ())]
    return sorted({id for id in ids if id >= 0})
