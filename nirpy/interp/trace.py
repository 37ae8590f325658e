"""What a run lets the outside see, and where two such records differ."""

from __future__ import annotations

from collections import Counter
from typing import Final, TypeAlias, final

from nirpy.interp.lanes import BITS, BOTH_HALVES, Lanes, refines
from nirpy.interp.memory import UNDEFINED_WORD, Contents, Region
from nirpy.ir import modes

Word: TypeAlias = tuple[str, str, int]  # kind of access, region, word
Site: TypeAlias = tuple[str, str, int]  # when, where, byte offset
END: Final = "the end"


@final
class Change:
    """The words of one region that were written since the previous point."""

    def __init__(self, key: str, contents: Contents, words: dict[int, int]) -> None:
        self.key = key
        self.contents = contents
        self.words = words
        self.epoch = 0
        self.is_shared = False


@final
class Point:
    """A barrier, an emit, an unknown operation with effects, or the end."""

    def __init__(self, name: str, operands: Lanes, changes: list[Change]) -> None:
        self.name = name
        self.operands = operands
        self.changes = changes


@final
class Trace:
    def __init__(self, private_volatile: bool) -> None:
        self.private_volatile = private_volatile
        self.points: list[Point] = []
        # For each volatile or atomic instruction in turn: the bits touched, and those written.
        self.ordered: list[dict[Word, tuple[int, int]]] = [{}]
        self.shared_reads: set[str] = set()
        self.has_strayed = False  # a load was out of bounds
        self.stray_read = ""  # a buffer from which one was

    def log(self, kind: str, region: Region, offset: int, count: int, lane: int) -> None:
        """Add bytes to the latest ordered access."""
        key = region.key if region.is_visible else modes.mask_text(region.mode, modes.MODE_NAMES)
        if region.mode & modes.PRIVATE_MODES:
            if not self.private_volatile:
                return
            key = "private memory"
        access = self.ordered[-1]
        for byte in range(count):
            place, shift = (kind, key, offset + byte >> 2), (offset + byte & 3) * 8
            mask, word = access.get(place, (0, 0))
            bits = lane >> byte * 8 & 0xFF * BOTH_HALVES
            access[place] = mask | 0xFF << shift, word | bits << shift


@final
class Cell:
    """Eight aligned bytes, or one operand, on which two runs disagree."""

    def __init__(self, original: int, candidate: int, contents: Contents | None = None) -> None:
        self.original = original
        self.candidate = candidate
        self.contents = contents


@final
class Differences:
    """`cells` holds the values that differ, and `divergence` says how the steps do."""

    def __init__(self, original: Trace, candidate: Trace) -> None:
        self.cells: dict[Site, Cell] = {}
        self.divergence = ""
        self.compared = 0  # defined words, operands and events
        self._shared = candidate.shared_reads
        self._memory: dict[tuple[str, int], tuple[Change, Change]] = {}
        self._compare_points(original.points, candidate.points)
        if not self.divergence:
            self._compare_ordered(original, candidate)

    def _compare_points(self, original: list[Point], candidate: list[Point]) -> None:
        for number, (one, other) in enumerate(zip(original, candidate), 1):
            if one.name != other.name or len(one.operands) != len(other.operands):
                self.divergence = f"A reaches {one.name} where B reaches {other.name}"
                return
            is_last = number == len(original)
            when = f"at {one.name}" if is_last else f"at {one.name} (event {number})"
            self.compared += one.name != END and not one.name.startswith("a barrier")
            for index, (left, right) in enumerate(zip(one.operands, other.operands)):
                self.compared += left <= BITS
                if not refines(left, right):
                    self.cells[when, f"operand lane {index}", 0] = Cell(left, right)
            self._compare_memory(when, one.changes, other.changes)

    def _compare_memory(self, when: str, original: list[Change], candidate: list[Change]) -> None:
        touched: dict[tuple[str, int], set[int]] = {}
        for side, changes in enumerate((original, candidate)):
            for change in changes:
                if change.is_shared and change.key not in self._shared:
                    continue  # stores that nobody reads may go
                name = change.key, change.epoch
                if name not in self._memory:
                    blank = [Change(change.key, change.contents, {}) for _ in range(2)]
                    self._memory[name] = blank[0], blank[1]
                state = self._memory[name][side]
                state.contents = change.contents
                state.words.update(change.words)
                touched.setdefault(name, set()).update(change.words)
                if side == 0 and not change.is_shared:
                    self.compared += sum([w != UNDEFINED_WORD for w in change.words.values()])
        for name, indices in touched.items():
            one, other = self._memory[name]
            for index in sorted(indices):
                if not refines(_word(one, index), _word(other, index)):
                    low = index & ~1
                    left, right = [_word(s, low) | _word(s, low + 1) << 32 for s in (one, other)]
                    self.cells[when, name[0], low * 4] = Cell(left, right, one.contents)

    def _compare_ordered(self, original: Trace, candidate: Trace) -> None:
        """Each of A's accesses must recur in B once, in order, though perhaps cut into pieces."""
        rest = iter(candidate.ordered)
        for number, access in enumerate(original.ordered, 1):
            missing = {place: mask for place, (mask, _) in access.items()}
            found = dict.fromkeys(access, 0)
            while missing:
                piece = next(rest, None)
                if piece is None:
                    kind, key, index = next(iter(missing))
                    self.divergence = f"B lacks A's {kind} of {key} at byte {index * 4}"
                    self.divergence += f" (ordered access {number})"
                    return
                for place, (mask, word) in piece.items():
                    wanted = missing.pop(place, 0)
                    if wanted & mask:
                        found[place] |= word & (wanted & mask) * BOTH_HALVES
                    if wanted & ~mask:
                        missing[place] = wanted & ~mask
            self.compared += 1
            for (kind, key, index), (_, word) in access.items():
                if not refines(word, found[kind, key, index]):
                    cell = Cell(word, found[kind, key, index])
                    self.cells[f"in a {kind} (ordered access {number})", key, index * 4] = cell
        allowed = _accesses_by_byte(original)
        for (kind, key, byte), count in _accesses_by_byte(candidate).items():
            if count > allowed.get((kind, key, byte), count):
                self.divergence = f"B repeats A's {kind} of {key} at byte {byte}"
                return


def _accesses_by_byte(trace: Trace) -> Counter[tuple[str, str, int]]:
    return Counter(
        (kind, key, index * 4 + byte)
        for access in trace.ordered
        for (kind, key, index), (mask, _) in access.items()
        for byte in range(4)
        if mask >> byte * 8 & 1
    )


def _word(state: Change, index: int) -> int:
    found = state.words.get(index)
    return state.contents.word(index) if found is None else found
