"""What a run reports."""

from __future__ import annotations

import attrs


@attrs.frozen
class Counts:
    """The size of a shader. Instructions include control flow, but no constants."""

    instructions: int
    loads: int
    stores: int
    copies: int
    temporaries: int
    functions: int


@attrs.frozen
class PassStatistics:
    """All runs of one pass. `growth` is in instructions, and negative where they were removed."""

    name: str
    runs: int
    changes: int
    rewrites: int
    growth: int
    seconds: float


@attrs.frozen
class Statistics:
    before: Counts
    after: Counts
    passes: tuple[PassStatistics, ...]
    validation_seconds: float


@attrs.frozen
class Remark:
    """What became of one load. `line` is 0 where the input gives none.

    `load` is its label in the dumps of the same run, and `variable` what it reads, if that has a
    name: `lights[].colour`.
    """

    function: str
    file: str
    line: int
    column: int
    load: str
    variable: str
    removed: bool
    pass_name: str
    reason: str

    def __str__(self) -> str:
        place = f"line {self.line}" if self.line else f"in {self.function}"
        if self.file and self.line:
            place = f"{self.file}:{self.line}" + (f":{self.column}" if self.column else "")
        outcome = f"removed by {self.pass_name}" if self.removed else "kept"
        subject = f"{self.load} of {self.variable}" if self.variable else self.load
        return f"{place}: load {subject} {outcome}: {self.reason}"


@attrs.frozen
class Verification:
    """How many runs of a pass changed the shader, by whether their behaviour could be compared."""

    compared: int
    not_compared: int


@attrs.frozen
class Result:
    """The last four fields are filled only if `optimize` was asked for them."""

    changed: bool
    rewrites: int
    notes: tuple[str, ...] = ()
    statistics: Statistics | None = None
    remarks: tuple[Remark, ...] = ()
    verification: Verification | None = None
    decisions: tuple[str, ...] = ()  # the remarks that are not about loads
