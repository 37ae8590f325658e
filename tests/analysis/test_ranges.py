"""Ranges and termination, against running random loops. Eight bits make wrapping common."""

from random import Random

import pytest

import nirpy
from nirpy.analysis import Ranges, may_not_end
from nirpy.ir import ALU_OPS

STEPS = "iadd iadd iadd isub isub imul ishl ushr ishr ior iand ixor umin imax".split()
TESTS = "ult uge ilt ige ieq ine".split()
NUMBERS = (0, 0, 1, 1, 2, 3, 4, 7, 8, 16, 100, 126, 127, 128, 129, 250, 254, 255)


def draw(random):
    """Each line is (name, op, source, source). The loop goes on while `go` is true."""

    def operand():
        return random.choice(["x", "y", *random.choices(NUMBERS, k=4)])

    sides = [random.choice(["k", "k", "next"]), operand()]
    random.shuffle(sides)
    return [
        ("y", random.choice(["iand", "ior", "ushr", "ishr"]), "x", random.choice(NUMBERS)),
        ("first", "iadd", operand(), 0),
        ("next", random.choice(STEPS), "k", random.choice([1, 1, 2, 255, operand()])),
        ("go", random.choice(TESTS), *sides),
        ("late", random.choice(STEPS), random.choice(["k", "next"]), operand()),
    ]


def text_of(lines):
    def spelled(source):
        return f"%{source}" if isinstance(source, str) else f"%c{source}"

    constants = "".join(f"8 %c{number} = load_const ({number})\n" for number in set(NUMBERS))
    y, first, step, go, late = [
        f"%{name} = {op} {spelled(a)}, {spelled(b)}" for name, op, a, b in lines
    ]
    return f"""impl main (uint8_t x) {{
        {constants}{y}\n{first}
        loop {{
            8 %k = phi %first, %next
            {step}\n{go}
            if %go {{\n}} else {{\nbreak\n}}
            {late}
        }}
    }}"""


def trips(lines, x):
    """The values of each trip that goes on, and then None if the loop never ends."""
    values = {"x": x}

    def run(name, op, *sources):
        operands = [[values.get(source, source)] for source in sources]
        values[name] = ALU_OPS[op].evaluate(operands, [8, 8], 1 if name == "go" else 8)[0]

    for line in lines[:2]:
        run(*line)
    values["k"], seen = values["first"], set()
    while values["k"] not in seen:
        seen.add(values["k"])
        for line in lines[2:]:
            run(*line)
        if not values["go"]:
            return
        yield values
        values["k"] = values["next"]
    yield None


def check(seed):
    """Says whether the analysis bounded the counter, and whether it saw the loop end."""
    random = Random(seed)
    lines = draw(random)
    main = nirpy.loads(text_of(lines)).functions[0]
    named = {instr.name: instr for instr in main.instructions()}
    ranges, ends = Ranges(main), not may_not_end(main)
    found = {name: ranges.of(named[name], named["late"]) for name in ("late", "k", "next", "y")}
    for x in random.sample(NUMBERS, 4):
        for values in trips(lines, x):
            assert values is not None or not ends, (lines, x)
            for name, known in found.items() if values else []:
                bits = values[name]
                assert bits - known.low & 255 <= known.high - known.low, (lines, x, name)
                assert known.ones & ~bits == bits & ~known.maybe == 0, (lines, x, name)
    return found["k"].high - found["k"].low < 255, ends


@pytest.mark.parametrize("batch", range(3))
def test_random_loops(batch):
    bounded, ending = zip(*[check(100 * batch + number) for number in range(100)])
    assert sum(bounded) > 50
    assert sum(ending) > 15
