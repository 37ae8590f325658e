"""The row that describes an ALU operation, and evaluation by that row.

A signature such as `f,f->f` gives each operand as `[width]kind[bit size]`:

- kind: `f` float, `i` signed, `u` unsigned, `b` bool, `x` raw bits under any hint;
- no width: the operation works lane by lane; `N`: any width, the same wherever `N` stands;
  `M`: any width, whatever the others are;
- no bit size: the same for all such operands; `*`: any.

An empty signature marks a structural operation, whose typing rule is in the validator.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Final, final

from nirpy.ir.numbers import bits_to_float, float_to_bits, round_exactly, to_signed
from nirpy.ir.types import FLOAT, INT, UINT

if TYPE_CHECKING:
    from nirpy.machine import Small

COMMUTATIVE: Final = 1  # in the first two sources
ASSOCIATIVE: Final = 2  # exactly so
INEXACT: Final = 4  # devices may differ from `evaluate` in the last bits
REPACK: Final = 8  # the same bits, cut into other lanes
GATHER: Final = 16  # vecN
MAY_FAULT: Final = 32  # some operands are undefined behaviour, not only an undefined result
BOUNDED_IN_KERNELS: Final = 64  # OpenCL bounds its error for all operands
HARMLESS: Final = 128  # it has no function, but is known not to fault

BASES: Final = {"f": FLOAT, "i": INT, "u": UINT}  # by the kind in a signature
PER_LANE: Final = 0
ANY_WIDTH: Final = -1
OWN_WIDTH: Final = -2
SHARED_SIZE: Final = 0
ANY_SIZE: Final = -1


@final
class Port:
    """One operand or the result of a signature."""

    def __init__(self, text: str) -> None:
        rest = text.lstrip("MN0123456789")
        width, size = text[: len(text) - len(rest)], rest[1:]
        self.kind = rest[0]
        self.width = ANY_WIDTH if width == "N" else OWN_WIDTH if width == "M" else int(width or 0)
        self.shares_width = self.width in (PER_LANE, ANY_WIDTH)
        self.bit_size = ANY_SIZE if size == "*" else int(size or SHARED_SIZE)
        if self.kind == "b" and not size:
            self.bit_size = 1
        self.min_bit_size = 16 if self.kind == "f" else 1


_PORTS: Final[dict[str, Port]] = {}
_SIGNATURES: Final[dict[str, tuple[list[Port], Port]]] = {}


def parse_signature(signature: str) -> tuple[list[Port], Port]:
    """The operands and the result. Many rows have one signature, and share these."""
    found = _SIGNATURES.get(signature)
    if found is None:
        inputs, _, output = signature.partition("->")
        ports = [_port(text) for text in inputs.split(",") if text]
        found = _SIGNATURES[signature] = (ports, _port(output or "Nx*"))
    return found


def _least_common_size(inputs: list[Port], output: Port) -> int:
    least = 0
    for port in inputs + [output]:
        if port.width != PER_LANE or port.bit_size != SHARED_SIZE:
            return 0
        least = max(least, port.min_bit_size)
    return least


def _port(text: str) -> Port:
    if text not in _PORTS:
        _PORTS[text] = Port(text)
    return _PORTS[text]


@final
class AluOp:
    """`function(bit_size, *operands)` takes numbers, or lists of them for operands with a width.

    `bit_size` is that of the operands with a shared size, else the result's. It returns None
    where the result is undefined. An op without a function is pure but opaque.
    `precise_for(bit_size, operands)` says whether devices give that result too, for the numbers in
    each operand's lanes. Without it they always do.
    `symbolic(t, result_size, *terms)` builds one lane of the result from the prover's terms, with
    the methods of `t`. Without it, a proof takes the op for an unknown function of its operands.
    """

    def __init__(
        self,
        name: str,
        signature: str = "",
        function: Callable[..., Any] | None = None,
        flags: int = 0,
        precise_for: Callable[[int, list[list[Any]]], bool] | None = None,
        symbolic: Callable[..., Any] | None = None,
    ) -> None:
        inputs, output = parse_signature(signature)
        self.name = name
        self.signature = signature
        self.function = function
        self.flags: Small = flags
        self.is_structural = not signature
        self.inputs = inputs
        self.output = output
        self.is_per_lane = output.width == PER_LANE
        # Do all its operands have the result's width and bit size? Then this is the least size.
        self.least_common_size = _least_common_size(inputs, output)
        self.precise_for = precise_for
        self.symbolic = symbolic
        # May it run where the program would not have run it? An unknown op might fault there.
        is_known = function is not None or bool(flags & (REPACK | HARMLESS))
        self.can_speculate = is_known and not flags & MAY_FAULT
        # The source whose bit size it computes in, or -1 if it only moves or converts bits.
        self.arithmetic_src = -1
        if output.bit_size <= 0 or output.kind == "b":
            for index in range(len(inputs) - 1, -1, -1):
                if inputs[index].bit_size == SHARED_SIZE and inputs[index].kind != "x":
                    self.arithmetic_src = index

    def evaluate(
        self, operands: list[list[int]], operand_sizes: list[int], result_size: int
    ) -> list[int | None]:
        """Compute the result's lanes from those of the swizzled operands, all as unsigned bits."""
        if self.flags & REPACK:
            return list(repack(operands[0], operand_sizes[0], result_size))
        function = self.function
        assert function is not None
        size, numbers = result_size, self.numbers(operands, operand_sizes)
        for port, lane_size in zip(self.inputs, operand_sizes):
            if port.bit_size == SHARED_SIZE:
                size = lane_size
        if self.is_per_lane:
            results = [function(size, *lane) for lane in zip(*numbers)]
        else:
            whole = [n[0] if port.width == 1 else n for port, n in zip(self.inputs, numbers)]
            result = function(size, *whole)
            results = [result] if self.output.width == 1 else result
        return [_encode(self.output.kind, result, result_size) for result in results]

    def numbers(self, operands: list[list[int]], operand_sizes: list[int]) -> list[list[Any]]:
        """What the bits of each operand's lanes mean to this operation."""
        numbers: list[list[Any]] = []
        for port, lanes, size in zip(self.inputs, operands, operand_sizes):
            numbers.append([_decode(port.kind, bits, size) for bits in lanes])
        return numbers

    @property
    def can_evaluate(self) -> bool:
        return self.function is not None or bool(self.flags & REPACK)


def repack(lanes: list[int], bit_size: int, new_size: int) -> list[int]:
    whole = 0
    for index, bits in enumerate(lanes):
        whole |= bits << (index * bit_size)
    mask = (1 << new_size) - 1
    return [(whole >> shift) & mask for shift in range(0, len(lanes) * bit_size, new_size)]


def _decode(kind: str, bits: int, bit_size: int) -> object:
    if kind == "f":
        return bits_to_float(bits, bit_size)
    return to_signed(bits, bit_size) if kind == "i" else bits


def _encode(kind: str, number: Any, bit_size: int) -> int | None:
    if number is None:
        return None
    if kind == "f":
        rounded = number if isinstance(number, float) else round_exactly(number, bit_size)
        return float_to_bits(rounded, bit_size)
    if kind == "b":
        return (1 << bit_size) - 1 if number else 0
    return int(number) & ((1 << bit_size) - 1)
