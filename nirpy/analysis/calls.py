"""The call graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, TypeVar

from nirpy.errors import ValidationError
from nirpy.ir import Call, Function, Instr, Intrinsic, Shader

_T = TypeVar("_T")
_FEW_MENTIONS: Final = 16


def calls_in(function: Function) -> list[Call]:
    return [instr for instr in function.actions() if isinstance(instr, Call)]


def runs_function(instr: Instr) -> bool:
    """Is it a call, or an instruction with a function operand, such as a callback?"""
    if not isinstance(instr, Intrinsic):
        return isinstance(instr, Call)
    return bool(instr.operands) and any(isinstance(each, Function) for each in instr.operands)


def functions_run_by(function: Function) -> list[Function]:
    """The functions that it calls or names as operands, each as often as it does."""
    found: list[Function] = []
    for instr in function.actions():
        if isinstance(instr, Call):
            found.append(instr.callee)
        elif isinstance(instr, Intrinsic) and instr.operands:
            found.extend([operand for operand in instr.operands if isinstance(operand, Function)])
    return found


def called_functions(functions: list[Function]) -> set[Function]:
    return {callee for function in functions for callee in functions_run_by(function)}


def reached_from(roots: list[Function]) -> list[Function]:
    """`roots`, and all that they may run."""
    reached = dict.fromkeys(roots)
    pending = list(reached)
    while pending:
        for callee in functions_run_by(pending.pop()):
            if callee not in reached:
                reached[callee] = None
                pending.append(callee)
    return list(reached)


def callees_first(shader: Shader) -> list[Function]:
    """Each function after all that it calls. Recursion, which no GPU language has, is refused."""
    unfinished = {function: calls_in(function) for function in shader.functions}
    is_ordered: dict[Function, bool] = {}  # or else it is in the chain
    ordered: list[Function] = []
    for root in shader.functions:
        chain = [] if root in is_ordered else [root]
        while chain:
            caller = chain[-1]
            calls = unfinished[caller]
            is_ordered[caller] = not calls
            if not calls:
                ordered.append(chain.pop())
                continue
            call = calls.pop()
            name = call.callee.name or "(unnamed)"
            if call.callee not in unfinished:
                raise ValidationError(f"function {name} is not in the shader", call, caller)
            if call.callee not in is_ordered:
                chain.append(call.callee)
            elif not is_ordered[call.callee]:
                raise ValidationError(f"function {name} is called recursively", call, caller)
    return ordered


def looked_through(mentions: list[_T], mentions_of: Callable[[_T], list[_T] | None]) -> list[_T]:
    """Replace each callee that mentions little by what it mentions. What gives None stays.

    Many entry points may share one long chain of calls, which each would otherwise walk.
    """
    found: dict[_T, None] = {}
    for each in mentions:
        inner = mentions_of(each)
        for kept in inner if inner is not None and len(inner) <= _FEW_MENTIONS else [each]:
            found[kept] = None
    return list(found)
