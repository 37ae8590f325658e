"""Check a claim about ALU operations with z3 alone, floats in IEEE arithmetic.

Each operation is applied to fresh unknowns, so none of the prover's normal forms has a say.
"""

from nirpy.ir.numbers import SIGNIFICAND_BITS
from nirpy.prover.alu import apply
from nirpy.prover.budget import Budget
from nirpy.prover.memory import Algebra
from nirpy.prover.smt import Script
from nirpy.prover.solver import Solver


class FloatSolver(Solver):
    def __init__(self, *tactics):
        super().__init__()
        self.tactics = ("simplify", "fpa2bv", "simplify", *tactics)

    def engine(self, z3):
        return z3.Then(*self.tactics, ctx=self.context).solver()


# The first is quick where both sides share a circuit, and the second on literals and conversions.
SOLVER, BIT_SOLVER = FloatSolver("smt"), FloatSolver("bit-blast", "sat")
ARITHMETIC = {
    "fadd": "(fp.add RNE {} {})",
    "fsub": "(fp.sub RNE {} {})",
    "fmul": "(fp.mul RNE {} {})",
    "fdiv": "(fp.div RNE {} {})",
    "ffma": "(fp.fma RNE {} {} {})",
    "fneg": "(fp.neg {})",
    "fabs": "(fp.abs {})",
    "fmin": "(ite (or (fp.isNaN {1}) (fp.lt {0} {1}) (and (fp.eq {0} {1}) (fp.isNegative {0}))) "
    "{0} {1})",
    "fmax": "(ite (or (fp.isNaN {1}) (fp.gt {0} {1}) (and (fp.eq {0} {1}) (fp.isPositive {0}))) "
    "{0} {1})",
}
TESTS = {
    "feq": "(fp.eq {} {})",
    "fneu": "(not (fp.eq {} {}))",
    "flt": "(fp.lt {} {})",
    "fge": "(fp.geq {} {})",
    "fltu": "(not (fp.geq {} {}))",
    "fgeu": "(not (fp.lt {} {}))",
    "fneo": "(or (fp.lt {0} {1}) (fp.gt {0} {1}))",
    "fequ": "(not (or (fp.lt {0} {1}) (fp.gt {0} {1})))",
    "fisnan": "(fp.isNaN {})",
}


def to_float(width):
    return f"(_ to_fp {width - SIGNIFICAND_BITS[width]} {SIGNIFICAND_BITS[width]})"


class IeeeScript(Script):
    def __init__(self, budget):
        super().__init__(budget, True)
        self.floats = {}

    def float(self, term):
        if term in self.floats:
            return self.float(self.floats[term])
        if term.op != "row":
            return f"({to_float(term.width)} {self.value(term)})"
        name, args = term.data[0].name, [self.float(arg) for arg in term.args]
        if name.startswith("f2f"):
            return f"({to_float(term.width)} RNE {args[0]})"
        return ARITHMETIC[name].format(*args)

    def _row(self, term, a, b):
        name = term.data[0].name
        if name in TESTS:
            return f"(ite {TESTS[name].format(*map(self.float, term.args))} #b1 #b0)"
        return f"(fp.to_ieee_bv {self.float(term)})" if name[0] == "f" else self._applied(term)


class Literal(Algebra):
    def _identity(self, *arguments):
        return None


class Claim:
    def __init__(self, t=None):
        self.t = t or Literal(Budget(600, 2048))
        self.script = IeeeScript(self.t.budget)

    def unknown(self, name, width):
        return self.t.apply(name, width)

    def hidden(self, term):
        """An unknown that z3 is told to equal the term."""
        made = self.unknown(term, term.width)
        self.script.names[made] = self.script.value(term)
        self.script.floats[made] = term
        return made

    def apply(self, op, operands, width):
        return apply(self.t, op, [(self.hidden(x),) for x in operands], width, 1)[0]

    def are_equal(self, one, other, is_float):
        """Floats are equal if they have the same bits, or are both NaN."""
        spell = self.script.float if is_float else self.script.value
        self.script.require(f"(distinct {spell(one)} {spell(other)})")
        operands = self.script.floats.values()
        is_plain = all(term.op != "const" and term.width == one.width for term in operands)
        solver = SOLVER if is_plain or not is_float else BIT_SOLVER
        answer = solver.solve(self.script, self.t.budget)
        assert answer is not True, "z3 gave up"
        return answer is False
