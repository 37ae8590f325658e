"""Terms mean what the rows of the op table compute, in their normal forms and to the solver."""

from random import Random

import pytest

from nirpy.ir import ALU_OPS
from nirpy.ir.numbers import float_to_bits
from nirpy.ir.ops.alu import ANY_SIZE, SHARED_SIZE
from nirpy.prover.alu import apply
from nirpy.prover.budget import Budget
from nirpy.prover.memory import Algebra
from nirpy.prover.smt import Script, number
from nirpy.prover.solver import Solver
from nirpy.prover.substitution import Substitution

SOLVER = Solver()
SIZES = (8, 16, 32, 64)
MEANINGS = [name for name, op in ALU_OPS.items() if op.symbolic]
OTHER_TESTS = "ilt32 ine32 feq fneu flt fge fequ fneo fltu fgeu flt32 fisnan".split()


class Trial:
    """Unknowns with secret values. What is built from them must come to the expected values."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.t = Algebra(Budget(600, 2048))
        self.secrets = {}
        self.expected = {}

    def number(self, width, kind="u"):
        random = self.random
        if kind == "f":
            return float_to_bits(float(random.choice("0 -0 1 -1 2.5 inf -inf nan".split())), width)
        edges = [0, 1, 2, -1, width, width - 1, 1 << width - 1, 1 << random.randrange(width)]
        return random.choice([*edges, random.randrange(9), random.getrandbits(width)]) % 2**width

    def operand(self, width, kind="u"):
        value = self.number(width, kind)
        if self.random.random() < 0.3:
            return self.t.const(value, width), value
        unknown = self.t.variable(1, len(self.secrets), width, tainted=False)
        self.secrets[unknown] = value
        return unknown, value

    def run(self, op, pick):
        shared = self.random.choice(SIZES[op.inputs[0].kind == "f" or "16" in op.name :])
        free = {SHARED_SIZE: shared, ANY_SIZE: self.random.choice(SIZES)}
        *sizes, size = [free.get(port.bit_size, port.bit_size) for port in (*op.inputs, op.output)]
        terms, values = zip(*[pick(n, port.kind) for n, port in zip(sizes, op.inputs)])
        (result,) = op.evaluate([[value] for value in values], sizes, size)
        if result is not None:
            (term,) = apply(self.t, op, [(term,) for term in terms], size, 1)
            assert term.width == size
            assert self.expected.setdefault(term, result) == result

    def check(self):
        t, script = self.t, Script(self.t.budget, True)
        substitute = Substitution(t, {x: t.const(n, x.width) for x, n in self.secrets.items()})
        assert {term: substitute(term).data for term in self.expected} == self.expected
        script.names.update({x: number(n, x.width) for x, n in self.secrets.items()})
        wrong = [
            f"(distinct {script.value(x)} {number(n, x.width)})" for x, n in self.expected.items()
        ]
        script.require(f"(or false {' '.join(wrong)})")
        assert self.expected and SOLVER.solve(script, t.budget) is False


@pytest.mark.parametrize("name", [*MEANINGS, *OTHER_TESTS])
def test_meaning_is_the_value_of_the_row(name):
    trial = Trial(name)
    for _ in range(60):
        trial.run(ALU_OPS[name], trial.operand)
    trial.check()


@pytest.mark.parametrize("seed", range(12))
def test_normal_forms_keep_the_value(seed):
    trial = Trial(seed)
    random = trial.random

    def pick(width, kind):
        made = [item for item in trial.expected.items() if item[0].width == width][-6:]
        return random.choice(made) if made and random.random() < 0.7 else trial.operand(width)

    common = "iadd isub imul iand ior ixor inot ineg bcsel ieq ult ishl ushr ishr".split()
    for _ in range(400):
        trial.run(ALU_OPS[random.choice(random.choice([common, MEANINGS]))], pick)
    trial.check()


@pytest.mark.parametrize("seed", range(12))
def test_loads_find_the_bytes_that_were_stored(seed):
    trial = Trial(seed)
    t, random, root = trial.t, trial.random, trial.t.const(0, 64)
    bases = [(t.const(0, 32), 0)]
    for name in "ab":
        bases.append((t.variable(1, name, 32, tainted=False), random.randrange(8)))
        trial.secrets.update([bases[-1]])
    states = [(t.zeros(), bytes(32))]
    for _ in range(60):
        (base, start), offset = random.choice(bases), random.randrange(12)
        site, at = t.site(root, t.plus(base, offset)), start + offset
        (memory, data), size = random.choice(states[-2:]), random.choice([1, 2, 4, 8])
        found = int.from_bytes(data[at : at + size], "little")
        loaded = t.load(memory, site, size * 8)
        assert trial.expected.setdefault(loaded, found) == found
        term, value = random.choice([trial.operand(size * 8)] * 4 + [(loaded, found)])
        changed = data[:at] + value.to_bytes(size, "little") + data[at + size :]
        test, holds = trial.operand(1) if random.random() < 0.2 else (t.true, 1)
        stored = t.ite(test, t.store(memory, site, term), memory)
        states.append((stored, changed if holds else data))
    trial.check()
