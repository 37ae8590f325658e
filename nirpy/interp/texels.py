"""Images as `execute` takes and gives them: packed row by row, with channels of 32 bits."""

from __future__ import annotations

import math

from nirpy.buffers import Buffer, bytes_of
from nirpy.errors import UsageError
from nirpy.interp.lanes import Lanes, grid
from nirpy.interp.memory import ENDLESS, Contents, Region, contents_of
from nirpy.interp.textures import texel_offset
from nirpy.ir.numbers import float_to_bits


def from_array(data: Buffer, what: str) -> tuple[Lanes, Contents]:
    """The size and the memory of an image. Missing channels read as 0, and alpha as 1."""
    words, view = contents_of(bytes_of(data, what)).words, memoryview(data)
    *outer, channels = view.shape or (0,)
    if view.itemsize != 4 or not 1 <= len(outer) <= 3 or not 1 <= channels <= 4:
        raise UsageError(
            f"{what} must be an array of 32-bit numbers shaped (height, width, channels), with up "
            f"to 4 channels, not of {view.itemsize * 8}-bit ones shaped {view.shape}"
        )
    size, contents = tuple(reversed(outer)), Contents(None, ENDLESS, 0)
    one = float_to_bits(1.0, 32) if view.format.endswith("f") else 1
    for texel, start in enumerate(_first_words(size)):
        contents.words[start + 3] = one
        for channel in range(channels):
            contents.words[start + channel] = words[texel * channels + channel]
    return size, contents


def packed(image: Region, size: Lanes) -> Region:
    contents = Contents(None, math.prod(size) * 16)
    words = [image.word(start + channel) for start in _first_words(size) for channel in range(4)]
    contents.words = dict(enumerate(words))
    return Region(image.key, image.mode, contents)


def _first_words(size: Lanes) -> list[int]:
    return [texel_offset(place) // 4 for place in grid(size)]
