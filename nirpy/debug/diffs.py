"""Dumps that can be compared: a value keeps its number through all passes."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from difflib import Match, SequenceMatcher

from nirpy.formats.text import write_text
from nirpy.ir import Shader


def snapshot(shader: Shader) -> str:
    """The shader's text, even if a pass has just broken it."""
    try:
        return write_text(shader, True)
    except Exception as error:  # the failure that matters is the pass's, which comes next
        return f"// too broken to print: {type(error).__name__}: {error}\n"


class LineMatcher(SequenceMatcher[str]):
    """Pairs the lines that are unique, as most of a dump's are, and searches only between them.

    The search alone takes time that grows with the square of the shader's size.
    """

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self.old, self.new = old, new

    def get_matching_blocks(self) -> list[Match]:
        ends = len(self.old), len(self.new)
        blocks: list[Match] = []
        old_start = start = 0
        for old_at, at in [*_unique_pairs(self.old, self.new), ends]:
            if old_start < old_at and start < at:
                gap = SequenceMatcher(None, self.old[old_start:old_at], self.new[start:at])
                for a, b, size in gap.get_matching_blocks()[:-1]:
                    _extend(blocks, old_start + a, start + b, size)
            if (old_at, at) != ends:
                _extend(blocks, old_at, at, 1)
            old_start, start = old_at + 1, at + 1
        return [*blocks, Match(*ends, 0)]


def _extend(blocks: list[Match], old_at: int, at: int, size: int) -> None:
    if blocks and (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size) == (old_at, at):
        old_at, at, size = blocks[-1].a, blocks[-1].b, blocks.pop().size + size
    blocks.append(Match(old_at, at, size))


def _unique_pairs(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The places of as many lines as stand once on each side, and in the same order."""
    old_counts, counts = Counter(old), Counter(new)
    old_places = {line: at for at, line in enumerate(old)}
    tails: list[int] = []  # the lowest old place at which a run of each length can end
    found: list[tuple[int, int, int]] = []
    for at, line in enumerate(new):
        if old_counts[line] == counts[line] == 1:
            length = bisect_left(tails, old_places[line])
            tails[length : length + 1] = [old_places[line]]
            found.append((length, old_places[line], at))
    pairs: list[tuple[int, int]] = []
    for length, old_at, at in reversed(found):
        if length == len(tails) - 1 - len(pairs):
            pairs.append((old_at, at))
    return pairs[::-1]


def unified_diff(old: str, new: str, old_title: str, new_title: str, context: int = 3) -> str:
    matcher = LineMatcher(old.splitlines(), new.splitlines())
    lines = []
    for hunk in matcher.get_grouped_opcodes(context):
        (_, old_start, _, start, _), (_, _, old_end, _, end) = hunk[0], hunk[-1]
        lines.append(f"@@ -{old_start + 1},{old_end - old_start} +{start + 1},{end - start} @@")
        for kind, old_start, old_end, start, end in hunk:
            if kind != "equal":
                lines += [f"-{line}" for line in matcher.old[old_start:old_end]]
            lines += [f"{' ' if kind == 'equal' else '+'}{line}" for line in matcher.new[start:end]]
    return "\n".join([f"--- {old_title}", f"+++ {new_title}", *lines]) if lines else ""
