"""The builder's addresses, loads, stores, atomics and barriers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from nirpy.arguments import one_of
from nirpy.building import rules
from nirpy.building.core import Address, Core, Operand
from nirpy.errors import UsageError
from nirpy.ir import (
    INTRINSICS,
    Deref,
    Value,
    modes,
    types,
)
from nirpy.ir.ops.known import MOV
from nirpy.ir.types import ARRAY, STRUCT, U32, UNSIZED

_ATOMICS = "iadd isub imin umin imax umax iand ior ixor xchg fadd fmin fmax".split()


class Memory(Core):
    def at(self, start: Address, *steps: str | Operand) -> Deref:
        """The address of a part: each step is a member's name or an index."""
        code, deref = self._code(), self._address(start)
        for step in steps:
            type = deref.pointee
            if type.kind == STRUCT:
                deref = code.deref_struct(deref, rules.member(type, step))
            else:
                index = step if isinstance(step, str) else self._operand(step)
                deref = code.deref_array(deref, rules.index(self._shader, type, index))
        return deref

    def load(self, address: Address) -> Value:
        deref = self._address(address)
        rules.sized(deref.pointee, "a loaded value")
        return self._code().load(deref)

    def store(self, address: Address, value: Operand | Sequence[Any]) -> None:
        deref = self._writable(address)
        self._code().store(deref, self._fitted(value, deref.pointee.value, "the address"))

    def length(self, address: Address) -> Value:
        """The number of elements of an array, as an unsigned integer."""
        deref = self._address(address)
        if deref.pointee.kind != ARRAY:
            raise UsageError(f"only an array has a length, not {deref.pointee!r}")
        if deref.pointee.length_spec is not None:
            return self._code().alu(MOV, U32, [deref.pointee.length_spec])
        if deref.pointee.length != UNSIZED:
            return self._shader.integer(deref.pointee.length)
        return self._code().intrinsic(INTRINSICS["deref_buffer_array_length"], U32, [deref])

    def atomic(self, operation: str, address: Address, value: Operand) -> Value:
        """Update a number in a buffer or in shared memory, and give what it was before."""
        if operation == "cmpxchg":
            raise UsageError("cmpxchg has two operands: call compare_exchange")
        return self._atomic(one_of(operation, _ATOMICS, "atomic"), address, [value])

    def compare_exchange(self, address: Address, expected: Operand, value: Operand) -> Value:
        """Atomically store `value` if the integer there is `expected`. Give what it was before."""
        return self._atomic("cmpxchg", address, [expected, value])

    def barrier(self, scope: str = "workgroup") -> None:
        """Wait for the others in `scope`, and see what they wrote to shared memory and buffers."""
        one_of(scope, ("workgroup", "subgroup"), "scope")
        self._need(("compute",), "a barrier")
        self._code().barrier("ssbo|shared", scope.upper())

    def _atomic(self, operation: str, address: Address, operands: list[Operand]) -> Value:
        deref = self._writable(address)
        type, is_float = deref.pointee, operation.startswith("f")
        if operation == "xchg":
            is_float = type.is_float
        allowed = (types.F32,) if is_float else (U32, types.I32)
        if type not in allowed or deref.modes not in (modes.SSBO, modes.SHARED):
            raise UsageError(
                f"an atomic needs a 32-bit {'float' if is_float else 'integer'} in a buffer or in "
                f"shared memory for {operation}, not {type!r} in {modes.MODE_NAMES[deref.modes]}"
            )
        values = [self._fitted(operand, type, "the address") for operand in operands]
        return self._code().atomic(operation, deref, values)
