"""Shrink a local array to the elements that its indices can reach.

    decl_var uint[128] a                =>  decl_var uint[4] a
    %k = iand %x, 3                         %k = iand %x, 3
    %y = @load_deref (&a[%k])               %y = @load_deref (&a[%k])

No access can reach the elements that go. A device keeps a small array in registers and a large one
in slow memory. Each dimension is cut by itself, to the range of all its indices. Unused elements at
the start cost a subtraction at each access, so they go only if that halves the dimension.

An array stays whole if its address escapes or is cast, if it is volatile, or if it is loaded or
copied whole. A constant that is stored to it whole, or that initializes it, is cut to match.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.cache import cached
from nirpy.analysis.ranges import Ranges
from nirpy.analysis.references import Uses, variable_derefs
from nirpy.analysis.volatility import of_variable
from nirpy.ir import (
    Builder,
    Const,
    Deref,
    Function,
    Instr,
    Intrinsic,
    Shader,
    Type,
    Value,
    Variable,
)
from nirpy.ir.instructions import DEREF_ARRAY, DEREF_STRUCT, DEREF_VAR
from nirpy.ir.layout import layout_of
from nirpy.ir.ops.known import (
    COPY_DEREF,
    LIFETIME_END,
    LIFETIME_START,
    LOAD_DEREF,
    STORE_DEREF,
)
from nirpy.ir.types import ARRAY, array, pointer
from nirpy.ir.values import CONST, LITERAL_KINDS, constant_int
from nirpy.manager.protocol import Context, function_pass

_TYPED_ACCESSES: Final = (LOAD_DEREF, STORE_DEREF, COPY_DEREF, LIFETIME_START, LIFETIME_END)


@final
class _Dimension:
    """The elements from `first` to `last` of an array type, and the steps into it."""

    def __init__(self, type: Type, steps: list[Deref], first: int, last: int) -> None:
        self.type = type
        self.steps = steps
        self.first = first
        self.last = last
        self.shrunk = type

    @property
    def length(self) -> int:
        return self.last - self.first + 1


def shrink_arrays(function: Function, context: Context) -> bool:
    arrays = [variable for variable in function.locals if _may_shrink(variable)]
    if not arrays:
        return False
    roots, ranges = cached(function, variable_derefs), cached(function, Ranges)
    progress = False
    for variable in arrays:
        uses = Uses(roots.get(variable, []))
        if not uses.is_read or not _is_plain(uses, ranges, function.shader.target.casts):
            continue
        dimensions = _dimensions(variable.type, roots[variable], ranges)
        if all(each.length == each.type.length for each in dimensions):
            continue
        if context.rewrite("shrink an array", uses.derefs[0]):
            _shrink(function, variable, roots[variable], dimensions)
            progress = True
            align = layout_of(dimensions[-1].type.element).align
            for access in uses.accesses:
                access.align = min(access.align, align)  # the elements may have moved
                if access.op is LOAD_DEREF:
                    context.remark(access, False, "its array is cut to the part that is indexed")
    return progress


def _may_shrink(variable: Variable) -> bool:
    if variable.type.kind != ARRAY or of_variable(variable) or variable.inexact_initializer:
        return False
    return variable.initializer is None or bool(variable.initializer.kind & LITERAL_KINDS)


def _is_plain(uses: Uses, ranges: Ranges, is_c: bool) -> bool:
    """Does each access stay in the element that it names? In C an inner index may run on."""
    if uses.escapes or any(a.op not in _TYPED_ACCESSES or a.access for a in uses.accesses):
        return False
    for deref in uses.derefs:
        if deref.step not in (DEREF_VAR, DEREF_STRUCT, DEREF_ARRAY):
            return False
        if is_c and deref.step == DEREF_ARRAY:
            index = ranges.of(deref.srcs[1], deref).read_as(True)
            if index.low < 0 or index.high >= deref.srcs[0].type.element.part_count:
                return False
    return True


def _dimensions(type: Type, wholes: list[Deref], ranges: Ranges) -> list[_Dimension]:
    """From the outside in, as far as the arrays are only indexed and overwritten."""
    found: list[_Dimension] = []
    while type.kind == ARRAY and type.length_spec is None:
        users = [user for whole in wholes for user in whole.users()]
        steps = [user for user in users if isinstance(user, Deref)]
        if not steps or not all(_can_follow(user) for user in users):
            break
        first, last = _reach(steps, type.length, ranges)
        found.append(_Dimension(type, steps, first, last))
        type, wholes = type.element, steps
    return found


def _can_follow(user: Instr) -> bool:
    if not isinstance(user, Intrinsic) or user.op is LIFETIME_START or user.op is LIFETIME_END:
        return True
    return user.op is STORE_DEREF and bool(user.srcs[1].kind & LITERAL_KINDS)


def _reach(steps: list[Deref], length: int, ranges: Ranges) -> tuple[int, int]:
    first, last = length, 0
    if all(step.srcs[1].kind == CONST for step in steps):
        return 0, length - 1  # a device already leaves out the others
    for step in steps:
        index = ranges.of(step.srcs[1], step).read_as(True)
        if index.low < 0 or index.high >= length:
            return 0, length - 1
        first, last = min(first, index.low), max(last, index.high)
    return first if 2 * first > last else 0, last


def _shrink(
    function: Function, variable: Variable, roots: list[Deref], dimensions: list[_Dimension]
) -> None:
    """The result is another variable, as debug records describe the old one by its old type."""
    shader, builder = function.shader, Builder(function)
    type = dimensions[-1].type.element
    for dimension in reversed(dimensions):
        type = dimension.shrunk = array(type, dimension.length, dimension.type.stride)
    smaller = variable.copy()
    smaller.type = type
    if variable.initializer is not None:
        smaller.initializer = _cut(shader, variable.initializer, dimensions)
    function.locals[function.locals.index(variable)] = smaller
    for root in roots:
        root.variable = smaller
    wholes = roots
    for depth, dimension in enumerate(dimensions):
        for whole in wholes:
            whole.type = pointer(dimension.shrunk, whole.type.space)
            whole.touch()
            for user in whole.users():
                if isinstance(user, Intrinsic) and user.op is STORE_DEREF:
                    user.set_src(1, _cut(shader, user.srcs[1], dimensions[depth:]))
        for step in dimension.steps if dimension.first else []:
            builder.move_before(step)
            step.set_src(1, _lowered(builder, step.srcs[1], dimension.first))
        wholes = dimension.steps


def _lowered(builder: Builder, index: Value, by: int) -> Value:
    number = constant_int(index)
    if number is not None:
        return builder.shader.integer(number - by, index.type)
    return builder.op("isub", index, builder.shader.integer(by, index.type))


def _cut(shader: Shader, constant: Value, dimensions: list[_Dimension]) -> Value:
    if not dimensions:
        return constant
    outer = dimensions[0]
    if not isinstance(constant, Const):
        return shader.undef(outer.shrunk.value)
    kept = constant.parts[outer.first : outer.last + 1]
    parts = [_cut(shader, part, dimensions[1:]) for part in kept]
    return shader.aggregate(outer.shrunk.value, tuple(parts))


PASS = function_pass(
    "shrink_arrays", "Shrink local arrays to the part that can be indexed", shrink_arrays
)
