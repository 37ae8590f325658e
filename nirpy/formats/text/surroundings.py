"""Tells whether a file of one shader holds anything that writing the shader back would lose."""

from __future__ import annotations

import re
from typing import Final

from nirpy.errors import InputError
from nirpy.formats.text.reader import find_shaders

_STRING_OR_COMMENT: Final = r'(?s)"(?:[^"\\\n]|\\.)*"|//([^\n]*)|/\*(.*?)\*/'
# What Mesa puts in comments: edges, addresses, numbers, indices, and hints on control flow.
_GENERATED: Final = (
    r"\s*(?:(?:preds|succs):[\w\s,]*|[&(*].*|\w+=\S.*|-?(?:\d\S*|nan|inf)"
    r"|(?:(?:exact|no-\w+|preserve:\S+|don't|flatten|unroll|divergent|always|taken|\{),? ?)*)\s*"
)


def has_other_text(text: str) -> bool:
    """Is there a log around the shader or between its lines, or a comment by a person?"""
    found = find_shaders(text)
    if len(found) != 1 or isinstance(lines := found[0], InputError):
        return True
    if "".join("".join(lines.texts).split()) != "".join(text.split()):
        return True
    comments = [match[1] or match[2] or "" for match in re.finditer(_STRING_OR_COMMENT, text)]
    return not all([re.fullmatch(_GENERATED, comment) for comment in comments])
