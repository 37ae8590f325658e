"""What a user can choose about the MSL."""

from __future__ import annotations

from collections.abc import Mapping

from nirpy.arguments import Mistaken, flag, wrong


# A plain class: importing attrs would add half again to the time of `nirpy opt --emit msl`.
class MslOptions:
    """`bindings` is parsed JSON, shaped like the result of `binding_map`: the slots that it names
    are kept, and the rest are assigned around them. `entry_point` leaves out all others.
    `point_size` is for drawing points: a vertex function that writes no size then writes 1.
    """

    def __init__(
        self,
        *,
        argument_buffers: bool | Mistaken = False,
        entry_point: str | Mistaken | None = None,
        bindings: Mapping[str, object] | None = None,
        point_size: bool | Mistaken = False,
    ) -> None:
        self.argument_buffers = flag(argument_buffers, "argument_buffers")
        if entry_point is not None and not isinstance(entry_point, str):
            raise wrong("entry_point", "a name", entry_point)
        self.entry_point: str | None = entry_point
        self.bindings = bindings
        self.point_size = flag(point_size, "point_size")
