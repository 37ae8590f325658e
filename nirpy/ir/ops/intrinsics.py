"""The row that describes an intrinsic: its operands and, above all, its effects."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Final, final

from nirpy.arguments import Mistaken, wrong
from nirpy.errors import UsageError
from nirpy.ir.modes import ALL_MODES, MAX_MASK_BITS, READ_ONLY_MODES
from nirpy.ir.ops.alu import parse_signature
from nirpy.ir.ops.indices import Index

if TYPE_CHECKING:
    from nirpy.machine import Small

CAN_ELIMINATE: Final = 1  # may go if its result is unused
CAN_REORDER: Final = 2  # equal sources give an equal result, anywhere
PURE: Final = CAN_ELIMINATE | CAN_REORDER
MAY_EXIT: Final = 4  # the invocation, or its right to write memory, may end here
FENCE: Final = 8  # orders memory as its `mem_semantics` and `mem_modes` indices say
ATOMIC: Final = 16
TEXTURE_OP: Final = 32
CONVERGENT: Final = 64  # depends on which other invocations run it
CAN_SPECULATE: Final = 128  # may run where the program would not have run it

CARRIED: Final = "spv."  # starts the name of an instruction that nirpy carries without a meaning

FLAG_NAMES: Final = {
    CAN_ELIMINATE: "can_eliminate",
    CAN_REORDER: "can_reorder",
    MAY_EXIT: "may_exit",
    FENCE: "fence",
    ATOMIC: "atomic",
    TEXTURE_OP: "texture",
    CONVERGENT: "convergent",
    CAN_SPECULATE: "can_speculate",
}


@final
class IntrinsicOp:
    """`srcs` has a letter for each source, or is None where their number varies.

    `v` is a value. `r`, `w` and `m` are derefs whose target is read, written or both, and `a` is
    one whose address alone is used; none of these four lets the address escape, as `v` does.
    `reads` and `writes` are the modes touched besides: a private mode there means only the
    variables whose address has escaped. `evaluate`, on a custom op, takes each source's lanes
    and returns the result's. One that touches memory has a `model` instead, as in `interp.models`.

    `signature` gives the shapes of the sources and the result, as an ALU operation's does.
    `indices` are those that the op understands, and `implied` has the values that its name stands
    for. Any other index is kept and never read.
    """

    def __init__(
        self,
        name: str | Mistaken,
        srcs: str | Mistaken | None = None,
        flags: int | Mistaken = 0,
        reads: int | Mistaken = 0,
        writes: int | Mistaken = 0,
        has_result: bool | Mistaken | None = None,
        evaluate: Callable[..., Any] | None = None,
        signature: str = "",
        indices: tuple[Index[Any], ...] = (),
        implied: dict[str, str] | None = None,
        model: Callable[..., Any] | None = None,
    ) -> None:
        if not isinstance(name, str):
            raise wrong("the first argument of IntrinsicOp", "a name", name)
        if srcs is not None and (not isinstance(srcs, str) or srcs.strip("vrwma")):
            raise wrong(f"the srcs of {name}", "a letter of v, r, w, m or a for each source", srcs)
        if not isinstance(flags, int) or flags.bit_length() > MAX_MASK_BITS:
            raise wrong(f"the flags of {name}", "a mask from nirpy.ir, such as PURE", flags)
        if has_result is not None and not isinstance(has_result, bool):
            raise wrong(f"has_result of {name}", "True, False or None", has_result)
        _check_meaning(name, evaluate, model)
        inputs, output = parse_signature(signature)
        if signature and srcs is None:
            srcs = "v" * len(inputs)
        self.name: str = name
        self.srcs: str | None = srcs
        self.flags: Small = flags
        self.reads = _modes(reads, "reads", name)
        self.writes = _modes(writes, "writes", name)
        self.has_result: bool | None = has_result  # None if either will do
        self.evaluate = evaluate
        self.model = model
        self.signature = signature
        self.inputs = inputs
        self.output = output
        self.indices = indices
        self.implied = implied or {}
        self.needs_index = any(index.default is None for index in indices)
        self.is_carried = name.startswith(CARRIED)
        self.can_speculate = bool(flags & CAN_SPECULATE)
        self.read_srcs = _positions(srcs, "rm")
        self.written_srcs = _positions(srcs, "wm")
        self.deref_srcs = _positions(srcs, "rwma")

    def __repr__(self) -> str:
        return f"<IntrinsicOp {self.name}>"


def _modes(mask: int | Mistaken, what: str, name: str) -> int:
    if not isinstance(mask, int) or mask.bit_length() > MAX_MASK_BITS:
        raise wrong(
            f"the {what} of {name}", "a mask from nirpy.ir.modes, such as SSBO | SHARED", mask
        )
    return mask


def _check_meaning(name: str, evaluate: object, model: object) -> None:
    if evaluate is not None and model is not None:
        raise UsageError(f"{name} takes `evaluate` or `model`, not both")
    given = model if evaluate is None else evaluate
    if given is not None and not callable(given):
        raise wrong(f"the meaning of {name}", "a function", given)


def unknown_intrinsic(name: str) -> IntrinsicOp:
    """A row with the worst effects."""
    return IntrinsicOp(name, None, MAY_EXIT | CONVERGENT, ALL_MODES, ALL_MODES & ~READ_ONLY_MODES)


def _positions(srcs: str | None, letters: str) -> int:
    mask = 0
    for index, letter in enumerate(srcs or ""):
        if letter != "v" and letter in letters:
            mask |= 1 << index
    return mask
