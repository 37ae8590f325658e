"""Runs the reader's three steps, and gives their errors a position."""

from __future__ import annotations

import math
from typing import Final

from nirpy.arguments import Mistaken, flag
from nirpy.errors import LimitError
from nirpy.formats.wgsl.check.module import check_module
from nirpy.formats.wgsl.constants import from_bits
from nirpy.formats.wgsl.emit.ir_types import IrTypes
from nirpy.formats.wgsl.emit.module import emit_module
from nirpy.formats.wgsl.parser import parse
from nirpy.formats.wgsl.source import Fault, SourceText
from nirpy.formats.wgsl.tree import Data, Module
from nirpy.ir.overrides import GivenValues, Overrides
from nirpy.ir.shader import Shader
from nirpy.limits import MAX_INPUT_BYTES

# A few lines of WGSL can ask for exponentially many copies of a function or parts of a struct.
_BASE_BUDGET: Final = 100_000
_BUDGET_PER_CHARACTER: Final = 8


def read_wgsl(
    text: str,
    bounds_checks: bool | Mistaken = True,
    file: str = "",
    overrides: GivenValues | Overrides | None = None,
    robust_access: bool | Mistaken = False,
) -> Shader:
    """Compile a WGSL module. `file` is named in errors and in source positions.

    Without `bounds_checks`, an index or a texel address out of range is undefined behaviour.
    `overrides` fixes overrides at these values, by name or id. `robust_access` leaves the checks
    on runtime-sized arrays to the device.
    """
    checks, is_robust = flag(bounds_checks, "bounds_checks"), flag(robust_access, "robust_access")
    if len(text) > MAX_INPUT_BYTES:
        raise LimitError(f"the input is larger than the limit of {MAX_INPUT_BYTES} bytes")
    source = SourceText(text.removeprefix("\ufeff"), file)
    budget = _BASE_BUDGET + _BUDGET_PER_CHARACTER * len(text)
    try:
        module = check_module(parse(source), budget, {})
        given = _given(
            module, overrides if isinstance(overrides, Overrides) else Overrides(overrides)
        )
        if given:  # The first check found their types, and refused what only constants may do.
            module = check_module(parse(source), budget, given)
        shader = emit_module(module, source, checks, is_robust, budget)
    except Fault as fault:
        raise source.explain(fault) from None
    except RecursionError:
        raise LimitError("statements, expressions and types together nest too deeply") from None
    for symbol in module.symbols:
        if symbol.routine is not None:
            symbol.routine.reaches.clear()  # a cycle, which would leave the tree to the collector
    return shader


def _given(module: Module, overrides: Overrides) -> dict[str, Data]:
    given: dict[str, Data] = {}
    types = IrTypes(Shader())
    for symbol in module.symbols:
        if symbol.kind == "override":
            bits = overrides.bits_for(symbol.name, symbol.id, types.plain(symbol.type))
            if bits is not None:
                given[symbol.name] = from_bits(bits, symbol.type)
                if not math.isfinite(given[symbol.name]):
                    raise Fault(symbol.at, f"the override `{symbol.name}` must be a finite number")
    overrides.finish()
    return given
