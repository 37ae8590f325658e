"""Values that belong to no function body, and the data that formats carry through the IR."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, TypeAlias, final

from nirpy.arguments import Mistaken, plain, wrong
from nirpy.ir.types import Space, Type, pointer

if TYPE_CHECKING:
    from nirpy.ir.instructions import Instr
    from nirpy.ir.watches import Watch
    from nirpy.machine import Small

# The kinds of value. Each is one bit, so `value.kind & END_KINDS` asks whether it is in a set.
CONST: Final = 1 << 0
UNDEF: Final = 1 << 1
DECLARATION: Final = 1 << 2
PARAM: Final = 1 << 3
PHI: Final = 1 << 4
ALU: Final = 1 << 5
DEREF: Final = 1 << 6
INTRINSIC: Final = 1 << 7
CALL: Final = 1 << 8
IF: Final = 1 << 9
LOOP: Final = 1 << 10
SWITCH: Final = 1 << 11
SCOPE: Final = 1 << 12
JUMP: Final = 1 << 13
EXIT: Final = 1 << 14

LITERAL_KINDS: Final = CONST | UNDEF
MODULE_KINDS: Final = LITERAL_KINDS | DECLARATION  # in no function, and their uses are not tracked
END_KINDS: Final = JUMP | EXIT  # the last instruction of a body
CONTROL_KINDS: Final = IF | LOOP | SWITCH | SCOPE | END_KINDS
TRANSFER_KINDS: Final = CALL | CONTROL_KINDS  # what runs next is not the next instruction
ACTION_KINDS: Final = INTRINSIC | TRANSFER_KINDS
INSTR_KINDS: Final = PHI | ALU | DEREF | ACTION_KINDS

_FEW_USERS: Final = 12  # comparing each with each is quicker than hashing them

Operand: TypeAlias = object
"""Part of something carried: an int, str, Type, Const, Undef, Declaration, Variable or Function.

In `Intrinsic.operands`, None stands for the instruction's next source.
"""


@final
class Decoration:
    """A named fact that nirpy carries: a decoration, an execution mode, a capability."""

    def __init__(self, name: str, operands: tuple[Operand, ...] = ()) -> None:
        self.name = name
        self.operands = operands

    def __repr__(self) -> str:
        return f"Decoration({self.name!r}, {self.operands!r})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Decoration):
            return False
        return self.name == other.name and self.operands == other.operands

    def __hash__(self) -> int:
        return hash((self.name, self.operands))


@final
class Source:
    """A position in the program that the shader was compiled from."""

    def __init__(
        self, file: str, line: int, column: int = 0, debug: tuple[Decoration, ...] = ()
    ) -> None:
        self.file = file
        self.line = line
        self.column = column
        self.debug = debug  # a format's own scope and line records

    def __repr__(self) -> str:
        return f"<Source {self.file}:{self.line}:{self.column}>"


class Value:
    """Anything that an instruction can read.

    The use list is lazy: dropping a use only lowers `use_count`, which is always exact, and
    `users` weeds out the stale entries. That keeps every edit constant in time.
    """

    def __init__(self, kind: int, type: Type) -> None:
        self.kind: Small = kind
        self.type = type
        self.serial = 0  # unique in the shader, and kept through passes and clones
        self.name = ""
        self.flags: Small = 0
        self.decorations: tuple[Decoration, ...] = ()
        self.use_count: Small = 0
        self.first_user: Instr | None = None
        self.more_users: list[Instr] | None = None
        self.mark: Small = 0  # scratch for one walk, on parameters and instructions only
        self.watch: Watch | None = None  # set if a debugger shows the value

    def __repr__(self) -> str:
        from nirpy.ir.reprs import value_repr

        return value_repr(self)

    def add_use(self, user: Instr) -> None:
        if self.kind & MODULE_KINDS:
            return
        if self.use_count == 0:
            self.first_user, self.more_users = user, None
        elif self.more_users is None:
            self.more_users = [user]
        else:
            self.more_users.append(user)
        self.use_count += 1

    def drop_use(self) -> None:
        if not self.kind & MODULE_KINDS:
            self.use_count -= 1
            if self.use_count == 0:  # which frees the removed instructions among them now
                self.first_user = self.more_users = None

    def users(self) -> list[Instr]:
        """Each instruction that reads this parameter or instruction, once."""
        first, more = self.first_user, self.more_users
        if first is None or self.use_count == 0:
            return []
        if more is None:
            return [first]
        live = [user for user in _distinct(first, more) if user.reads(self)]
        if live and len(live) <= len(more):
            self.first_user, self.more_users = live[0], live[1:]
        return live

    def replace_uses(self, new: Value) -> None:
        if new is self:
            return
        if self.watch is not None:
            self.watch.follow(new)
            self.watch = None
        first, more = self.first_user, self.more_users
        if first is None:
            return
        first.replace_src(self, new)
        if more is not None:
            for user in more:
                user.replace_src(self, new)
        self.first_user = self.more_users = None


@final
class Const(Value):
    """A constant, interned by `Shader.constant` and its siblings.

    A vector or pointer has `lanes` of unsigned bits. An aggregate has `parts`, each a Const or an
    Undef. A constant with neither is all zero, however large its type.
    """

    def __init__(self, type: Type, lanes: tuple[int, ...], parts: tuple[Value, ...]) -> None:
        super().__init__(CONST, type)
        self.lanes = lanes
        self.parts = parts


@final
class Undef(Value):
    """Any value at all, interned by `Shader.undef`."""

    def __init__(self, type: Type) -> None:
        super().__init__(UNDEF, type)


@final
class Declaration(Value):
    """A module-level value that passes must not look into, such as a specialization constant.

    `op` says what it is, and `is_debug` marks debug records, which keep nothing alive:

    - `spec_constant`, with its default's bits if it has one;
    - the name of an ALU row, with its sources, for a value computed from such constants;
    - `construct` or `replicate` of parts; `extract`, `insert` or `shuffle`, whose numbers follow
      their sources and may name lanes;
    - `address_of` a Variable; a literal `sampler`; a `record`, which may point forward;
    - anything else is carried, under the name that its format gave it.
    """

    def __init__(
        self, op: str, type: Type, operands: tuple[Operand, ...] = (), is_debug: bool = False
    ) -> None:
        super().__init__(DECLARATION, type)
        self.op = op
        self.operands = operands
        self.is_debug = is_debug
        self.sized_arrays: dict[object, Type] = {}


@final
class Param(Value):
    def __init__(self, type: Type, access: int = 0) -> None:
        super().__init__(PARAM, type)
        self.access = access


@final
class Variable:
    """Storage. A function's local is fresh, and initialized anew, on each call."""

    def __init__(self, name: str, type: Type, space: Space) -> None:
        self.name = name
        self.type = type
        self.space = space
        self.access = 0
        self.flags = 0
        self.initializer: Value | None = None
        # A dump rounded the initializer's digits: nothing may be folded from it.
        self.inexact_initializer = False
        self.descriptor_set = -1
        self.binding = -1
        self.location = -1
        self.builtin = ""  # a SPIR-V BuiltIn name, such as GlobalInvocationId
        self.label_number = 0  # kept by the printer, so that dumps of one shader diff well
        self.decorations: tuple[Decoration, ...] = ()

    def __repr__(self) -> str:
        from nirpy.ir.reprs import variable_repr

        return variable_repr(self)

    @property
    def mode(self) -> int:
        return self.space.modes

    @property
    def pointer_type(self) -> Type:
        return pointer(self.type, self.space)

    def copy(self) -> Variable:
        twin = Variable(self.name, self.type, self.space)
        twin.access, twin.flags, twin.decorations = self.access, self.flags, self.decorations
        twin.initializer, twin.inexact_initializer = self.initializer, self.inexact_initializer
        twin.descriptor_set, twin.binding = self.descriptor_set, self.binding
        twin.location, twin.builtin = self.location, self.builtin
        twin.label_number = self.label_number
        return twin


def _distinct(first: Instr, more: list[Instr]) -> list[Instr]:
    if len(more) > _FEW_USERS:
        return list(dict.fromkeys([first, *more]))
    found = [first]
    for user in more:
        if not any(user is other for other in found):
            found.append(user)
    return found


def constant_int(value: Value) -> int | None:
    """The signed reading of a scalar constant, or None for any other value."""
    if not isinstance(value, Const) or value.type.components != 1:
        return None
    bits: int = value.lanes[0]
    size = value.type.bit_size
    return bits - (1 << size) if size > 1 and bits >> (size - 1) else bits


def checked_value(value: Value | Mistaken, what: str) -> Value:
    if isinstance(value, Value):
        return value
    advice = ""
    if isinstance(value, Variable):
        advice = "`build.load(build.deref_var(variable))` reads a variable"
    elif isinstance(plain(value), (int, float)):
        advice = "`shader.integer(n, type)` and `shader.constant(type, lanes)` make constants"
    raise wrong(what, "a Value", value, advice)
