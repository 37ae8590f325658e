"""The checked program, which `check` builds and `emit` reads.

Every conversion and load is explicit here, and every const-expression is already a CONSTANT.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final, TypeAlias, final

from nirpy.formats.wgsl.types import NOTHING, Type

if TYPE_CHECKING:
    from nirpy.formats.wgsl.builtin_table import Overload

Data: TypeAlias = Any
"""A constant: a bool, int or float, or a tuple of parts. A zero array or struct may be `()`."""

# When the value of an expression is known.
AT_COMPILE: Final = 0
AT_PIPELINE: Final = 1
AT_RUN: Final = 2

# Kinds of expression.
CONSTANT: Final = 0
NAMED: Final = 1
LOAD: Final = 2
VIEW: Final = 3  # `&` and `*`, which change only the type
PART: Final = 4  # the member, element or lane `numbers[0]`
INDEX: Final = 5
SWIZZLE: Final = 6  # of the lanes `numbers`
CONSTRUCT: Final = 7
CONVERT: Final = 8
BITCAST: Final = 9
OPERATION: Final = 10  # an operator or a pure built-in function
LOGICAL: Final = 11  # `&&` and `||`
CALL: Final = 12
MEMORY_CALL: Final = 13
TEXTURE_CALL: Final = 14
SUBGROUP_CALL: Final = 15
BUFFER_VIEW: Final = 16  # a pointer to a buffer, an offset and perhaps a size
_RUN_TIME_KINDS: Final = (LOAD, CALL, MEMORY_CALL, TEXTURE_CALL, SUBGROUP_CALL)

NO_EXPRS: Final[list[Expr]] = []


@final
class Expr:
    def __init__(self, kind: int, type: Type, at: int, args: list[Expr] = NO_EXPRS) -> None:
        self.kind = kind
        self.type = type
        self.at = at
        self.args = args
        phase = AT_COMPILE
        for arg in args:
            phase = max(phase, arg.phase)
        self.phase: int = AT_RUN if kind in _RUN_TIME_KINDS else phase
        self.data: Data = None
        self.symbol: Symbol | None = None
        self.overload: Overload | None = None
        self.name = ""  # of the operator or built-in function
        self.numbers: tuple[int, ...] = ()
        self.roles: tuple[str, ...] = ()  # of a texture call's arguments


def constant(type: Type, data: Data, at: int) -> Expr:
    made = Expr(CONSTANT, type, at)
    made.data = data
    return made


@final
class Stmt:
    """`kind` is one of these, with its `args` and `blocks`.

    - let, var (perhaps an initializer), assign (reference, value), evaluate (expression);
    - if: the conditions, a block for each, and one for `else`;
    - switch: the selector and a block for each of `cases`;
    - loop: the body and the continuing block;
    - break, continue, discard, return (perhaps a value).
    """

    def __init__(self, kind: str, at: int, args: list[Expr] = NO_EXPRS) -> None:
        self.kind = kind
        self.at = at
        self.args = args
        self.blocks: list[list[Stmt]] = []
        self.symbol: Symbol | None = None
        self.cases: list[tuple[int, ...]] = []
        self.default = -1


@final
class Port:
    """How a value enters or leaves a stage."""

    def __init__(self, at: int) -> None:
        self.at = at
        self.builtin = ""
        self.location = -1
        self.blend_src = -1
        self.interpolation = ""
        self.sampling = ""
        self.invariant = False
        self.depth_mode = ""


@final
class Symbol:
    """Something declared. `kind` is its keyword, or `param`."""

    def __init__(self, kind: str, name: str, at: int) -> None:
        self.kind = kind
        self.name = name
        self.at = at
        self.type = NOTHING  # of a variable: what it stores; of a function: its result
        self.value: Expr | None = None  # a const, or the initializer of a module-level name
        self.space = ""
        self.access = ""
        self.group = -1
        self.binding = -1
        self.id = -1
        self.is_fixed = False  # an override that the user gave a value, which is in `value`
        self.port: Port | None = None  # of a parameter, or of a function's result
        self.routine: Routine | None = None
        self.order = -1  # at module scope, all that it mentions has a lower one
        self.mentions: list[Symbol] = []


@final
class Routine:
    """What a function has besides its Symbol."""

    def __init__(self) -> None:
        self.params: list[Symbol] = []
        self.body: list[Stmt] = []
        self.must_use = False
        self.stage = ""  # of an entry point
        self.workgroup_size: list[Expr] = []
        self.subgroup_size: Expr | None = None
        self.reaches: list[Symbol] = []  # what an entry point uses, less some functions, in order
        self.stage_needs: dict[str, tuple[str, int]] = {}  # the first thing needing each, and where


@final
class Module:
    def __init__(self) -> None:
        self.symbols: list[Symbol] = []  # in `order`
        self.extensions: set[str] = set()
        self.needs_standard_layout = False  # a uniform buffer is packed like a storage buffer
        self.f16_view_spaces: set[str] = set()  # where a view can store an f16 in a `buffer`
        self.barriers: set[str] = set()  # the barrier functions that it calls
