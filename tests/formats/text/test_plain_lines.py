"""The shortcuts for a dump's commonest lines agree with the expressions that they stand for."""

import random
import re

from nirpy.formats.text.mesa import plain_lines
from nirpy.formats.text.mesa.framing import _STATEMENT
from nirpy.formats.text.mesa.respelling import _DEFINITION

STARTS = ["", "vec1 32 %", "vec4 1 %7", "vec12 ", "32x4 %5", "con 16 %", "8 %12 = "]
PIECES = [
    "vec",
    "1",
    "32",
    "x",
    " ",
    "  ",
    "\t",
    "%",
    " = ",
    "@",
    "a",
    "}",
    "ssa_",
    "ssa_3",
    ".",
    "(",
]


def test_they_agree_on_random_lines():
    chooser, defined = random.Random(1), 0
    for _ in range(5000):
        line = chooser.choice(STARTS) + "".join(chooser.choices(PIECES, k=chooser.randrange(6)))
        assert plain_lines.single_spaced(line) == " ".join(line.split())
        assert not plain_lines.is_plain_statement(line) or _STATEMENT.match(line), line
        expected = re.sub(r"(?<![\w>.])ssa_(?=\d)", "%", line, count=2)
        assert plain_lines.with_new_labels(line, 2) == expected
        if (found := plain_lines.plain_definition(line))[1]:
            width, size, label, *_, right = _DEFINITION.match(line).groups("")
            assert found == (size + f"x{width}" * (width not in ("", "1")), label, right), line
            defined += 1
    assert defined > 500
