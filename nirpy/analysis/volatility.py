"""Which accesses are volatile or coherent.

A qualifier may stand on the access, on the variable, on a member along the way, on a member of
what is accessed, or on a parameter. A pointer whose origin is out of sight may lead to any such
memory. A volatile access must happen as written. A coherent one may go if nothing uses it, but
its memory can change with no store in sight. Both are called unstable.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.offsets import steps_after
from nirpy.ir import Deref, Function, Intrinsic, Param, Shader, Value, Variable
from nirpy.ir.decorations import has_decoration
from nirpy.ir.instructions import DEREF_CAST
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import COHERENT, IMAGE, OTHER, PRIVATE_MODES, UNIFORM, VOLATILE
from nirpy.ir.ops.index_table import ROUNDING_MODE, Rounding
from nirpy.ir.ops.known import CONVERT_ALU_TYPES, LOAD_DEREF, STORE_DEREF
from nirpy.ir.types import POINTER, TEXTURE

UNSTABLE: Final = VOLATILE | COHERENT

# Inputs that change while the invocation runs, by SPIR-V's name or Mesa's.
_CHANGING_INPUTS: Final = ("HelperInvocation", "gl_HelperInvocation", "RayTmaxKHR", "RayTmaxNV")


@final
class Volatility:
    """The answers for one function. Each is a mask of VOLATILE and COHERENT."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.chains: dict[Deref, int] = {}
        self.scopes: dict[tuple[int, bool], int] = {}

    def is_volatile(self, instr: Intrinsic) -> bool:
        return bool(self.of_instruction(instr) & VOLATILE)

    def is_unstable(self, instr: Intrinsic, index: int = 0) -> bool:
        """Must the access through deref source `index` stay as it is?"""
        return self.of_access(instr, index) != 0 or _rounds(instr)

    def of_instruction(self, instr: Intrinsic) -> int:
        """The qualifiers of all the memory that `instr` reads or writes."""
        found = (instr.access | instr.src_access) & UNSTABLE
        op = instr.op
        accessed, index = op.read_srcs | op.written_srcs, 0
        while accessed:
            if accessed & 1:
                found |= self.of_access(instr, index)
            accessed >>= 1
            index += 1
        if (op.reads | op.writes) & IMAGE:
            for src in instr.srcs:
                found |= self._of_image(src)
        return found

    def of_access(self, instr: Intrinsic, index: int) -> int:
        deref = instr.deref(index)
        own = instr.src_access if index else instr.access
        return (own | layout_of(deref.pointee).access) & UNSTABLE | self.of_address(deref)

    def of_address(self, deref: Deref) -> int:
        """The qualifiers that are met on the way to `deref`."""
        if deref.variable is not None:
            return _of_name(deref.variable)
        parent = deref.parent
        if parent is not None and parent.variable is not None and deref.step != DEREF_CAST:
            return _of_name(parent.variable) | deref.member_access & UNSTABLE
        found = self.chains.get(deref, -1)
        if found >= 0:
            return found
        chain = steps_after(self.chains, deref)
        parent = chain[0].parent
        found = 0 if parent is None else self.chains[parent]
        for link in chain:
            found |= self._of_step(link)
            self.chains[link] = found
        return found

    def _of_step(self, deref: Deref) -> int:
        if deref.variable is not None:
            return _of_name(deref.variable)
        parent = deref.srcs[0]
        if not isinstance(parent, Deref):
            return self._of_unknown_pointer(parent, deref.modes)
        if deref.step == DEREF_CAST and deref.pointee is not parent.pointee:
            return layout_of(parent.pointee).access & UNSTABLE  # the view may reach any member
        return deref.member_access & UNSTABLE

    def _of_image(self, handle: Value) -> int:
        """An image's texels have the qualifiers of the variable that holds its handle."""
        if isinstance(handle, Intrinsic) and handle.op is LOAD_DEREF:
            handle = handle.srcs[0]
        if isinstance(handle, Deref) and handle.pointee.kind == TEXTURE:
            return self.of_address(handle)
        if handle.type.kind == TEXTURE:  # a parameter, or a choice among images
            return self._of_unknown_pointer(handle, UNIFORM | IMAGE)
        return 0

    def _of_unknown_pointer(self, pointer: Value, modes: int) -> int:
        key = (modes, isinstance(pointer, Param))
        found = self.scopes.get(key, -1)
        if found < 0:
            found = self.scopes[key] = self._in_scope(*key)
        return found | pointer.access & UNSTABLE if isinstance(pointer, Param) else found

    def _in_scope(self, modes: int, is_from_caller: bool) -> int:
        function = self.function
        shader = function.shader
        found = VOLATILE if modes & OTHER else 0
        for variable in shader.variables:
            if variable.mode & modes:
                found |= of_variable(variable)
        if not is_from_caller:
            found |= _held_by(function, modes)
        lenders = _lenders(shader, modes)
        if lenders and not any(entry.function is function for entry in shader.entry_points):
            for lender, held in lenders.items():
                if lender is not function:
                    found |= held
        return found


def _rounds(store: Intrinsic) -> bool:
    """A shader may use a conversion that has a rounding mode only as the value of such a store."""
    if store.op is not STORE_DEREF:
        return False
    value = store.srcs[1]
    if isinstance(value, Intrinsic) and value.op is CONVERT_ALU_TYPES:
        has_mode = ROUNDING_MODE.of(value) is not Rounding.DEFAULT
    else:  # a conversion that is carried unread keeps its decoration
        has_mode = bool(value.decorations) and has_decoration(value.decorations, "FPRoundingMode")
    return has_mode and value.type.bit_size == 16 and not store.deref().modes & PRIVATE_MODES


def of_variable(variable: Variable) -> int:
    """The qualifiers of any part of the variable."""
    return _of_name(variable) | layout_of(variable.type).access & UNSTABLE


def of_parameters(function: Function) -> int:
    """The qualifiers that the function adds to its arguments, which need not have them."""
    found = 0
    for param in function.params:
        found |= param.access & UNSTABLE
    return found


def _of_name(variable: Variable) -> int:
    mode, declared = variable.mode, variable.access & UNSTABLE
    if mode & PRIVATE_MODES:
        return declared
    changing = mode == OTHER or (variable.builtin or variable.name) in _CHANGING_INPUTS
    return declared | VOLATILE if changing else declared


def _held_by(function: Function, modes: int) -> int:
    """The qualifiers of the function's own locals and pointer parameters."""
    found = 0
    for param in function.params:
        if param.type.kind == POINTER and param.type.space.modes & modes:
            found |= param.access & UNSTABLE
    for variable in function.locals:
        if variable.mode & modes:
            found |= of_variable(variable)
    return found


def _lenders(shader: Shader, modes: int) -> dict[Function, int]:
    """The functions that have unstable memory whose address they may hand to a callee."""
    kept = {} if shader.analyses is None else shader.analyses
    key = (_lenders, modes)  # no built-in function pass makes more memory unstable
    if key not in kept:
        kept[key] = {f: held for f in shader.functions if (held := _held_by(f, modes))}
    found: dict[Function, int] = kept[key]
    return found
