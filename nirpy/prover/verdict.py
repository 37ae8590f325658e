"""What a proof comes to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Final

VERDICTS: Final = ("different", "unknown", "bounded", "proved")  # the worst first


@dataclass(frozen=True)
class Proof:
    """`verdict` is "proved", "bounded", "different" or "unknown"."""

    verdict: str
    reason: str = ""  # what stood in the way of a whole proof
    trips: int = 0  # of each loop, that a bounded proof covers
    counterexample: str = ""  # as the interpreter replayed it
    blame: str = ""  # the pass and the rewrite that made the difference
    excused: tuple[str, ...] = ()  # the passes and flags that the proof leaves out

    def describe(self) -> str:
        text = {
            "proved": "proved: the result behaves like the original for all inputs",
            "bounded": f"bounded: proved only where no loop takes more than {self.trips} trips",
            "different": f"different: {self.counterexample}",
            "unknown": f"unknown: {self.reason}",
        }[self.verdict]
        if self.excused and self.verdict in ("proved", "bounded"):
            text += f", apart from what these change on purpose: {', '.join(self.excused)}"
        if self.verdict == "bounded":
            text += f"\n  beyond that: {self.reason}"
        return f"{text}\n{self.blame}" if self.blame else text


def worst(proofs: list[Proof]) -> Proof:
    return min(proofs, key=lambda proof: (VERDICTS.index(proof.verdict), proof.trips))
