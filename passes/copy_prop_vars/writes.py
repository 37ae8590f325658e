"""A log of writes. When a load wants a fact, the log tells whether it was overwritten since."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.aliasing import Span, may_overlap, roots_may_alias
from nirpy.analysis.locations import Root
from nirpy.ir import Instr

LOOK_BACK: Final = 64


@final
class Write:
    """A write to `span`, or with no span, to all of `modes`. Immutable once it is logged."""

    def __init__(self, instr: Instr, span: Span | None, modes: int, key: object, time: int) -> None:
        self.instr = instr
        self.span = span
        self.modes = modes
        self.key = key  # writes with one key form a run, which a search can skip whole
        self.time = time
        self.earlier: Write | None = None
        self.before_run: Write | None = None

    def follow(self, earlier: Write | None) -> Write:
        self.earlier = earlier
        same_run = earlier is not None and earlier.key is self.key
        self.before_run = earlier.before_run if earlier is not None and same_run else earlier
        return self


@final
class Log:
    def __init__(self) -> None:
        self.latest: Write | None = None


def write_within_root(latest: Write | None, span: Span, since: int, exact: bool) -> Write | None:
    """A write in a root's own log that may have touched `span`. Runs are by frame.

    `exact` says that writes in the span's own frame have been accounted for.
    """
    write, steps = latest, 0
    while write is not None and write.time > since:
        written = write.span
        steps += 1
        if written is None or steps > LOOK_BACK:
            return write
        if exact and written.frame is span.frame:
            write = write.before_run
        elif may_overlap(written, span):
            return write
        else:
            write = write.earlier
    return None


def write_from_outside(latest: Write | None, root: Root, since: int) -> Write | None:
    """A write in a shared log that may have reached `root` by another name. Runs are by root."""
    write, steps = latest, 0
    while write is not None and write.time > since:
        written = write.span
        steps += 1
        if steps > LOOK_BACK:
            return write
        if written is None:
            if write.modes & root.modes:
                return write
            write = write.earlier
        elif written.frame.root is not root and roots_may_alias(written.frame.root, root):
            return write
        else:
            write = write.before_run
    return None


def merged(base: Write | None, branches: list[Write | None], time: int) -> Write | None:
    """`base` followed by the writes of all branches, one for each key."""
    by_key: dict[object, Write] = {}
    seen: set[Write] = set()
    for latest in branches:
        write = latest
        while write is not None and write is not base and write not in seen:
            seen.add(write)
            known = by_key.get(write.key)
            if known is None:
                by_key[write.key] = Write(write.instr, write.span, write.modes, write.key, time)
            else:
                known.modes |= write.modes
                known.span = _union(known.span, write.span)
            write = write.earlier
    writes = list(by_key.values())
    if len(writes) > LOOK_BACK:
        everything = Write(writes[0].instr, None, 0, None, time)
        for each in writes:
            everything.modes |= each.modes
        writes = [everything]
    for each in writes:
        base = each.follow(base)
    return base


def _union(one: Span | None, other: Span | None) -> Span | None:
    """Spans of one key share a frame; in a shared log only their root is looked at."""
    if one is None or other is None:
        return None
    start, end = min(one.start, other.start), max(one.end, other.end)
    return Span(one.frame, start, end, min(one.low, other.low), max(one.high, other.high))
