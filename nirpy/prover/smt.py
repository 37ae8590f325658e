"""Terms in SMT-LIB, as bit vectors and uninterpreted functions.

A tainted term also gets a mask of its undefined bits, which spreads as in the interpreter: bit by
bit where bits are only moved, and over the whole result in arithmetic. Memory has no sort of its
own: a load is expanded, byte by byte, through the stores below it.
"""

from __future__ import annotations

from functools import reduce
from typing import Final

from nirpy.ir.numbers import SIGNIFICAND_BITS
from nirpy.prover.bits import DIVISIONS, SHIFTS
from nirpy.prover.budget import Budget
from nirpy.prover.terms import MEMORY, Term

_ENTRIES_PER_DEFINITION: Final = 8  # its text, and what z3 makes of that, in terms
_FLOAT_TESTS: Final = ("feq", "flt", "fge", "fneo", "fisnan")


def is_sealed(term: Term) -> bool:
    """Is the term a mere name to the solver? Equal operands in this invocation do not make the
    results of a joint operation equal, and memory cannot be the operand of a function."""
    if term.op == "apply":
        return any([arg.width == MEMORY for arg in term.args])
    return term.op in ("event", "joint")


def is_hard(term: Term) -> bool:
    return term.op == "mul" or (term.op in DIVISIONS and term.args[1].op != "const")


def number(value: int, width: int) -> str:
    return f"(_ bv{value & (1 << width) - 1} {width})"


def _bit(formula: str) -> str:
    return f"(ite {formula} #b1 #b0)"


def _widened(text: str, width: int, new_width: int) -> str:
    return text if width == new_width else f"((_ zero_extend {new_width - width}) {text})"


class Script:
    """Unless it `is_exact`, products and quotients of unknowns are uninterpreted too. If the
    device `may_flush` denormals, so are signs and tests of floats."""

    def __init__(self, budget: Budget, is_exact: bool, may_flush: bool = False) -> None:
        self.may_flush = may_flush
        self.budget = budget
        self.is_exact = is_exact
        self.lines: list[str] = []
        self.names: dict[object, str] = {}
        self.probes: list[tuple[str, int]] = []

    def text(self) -> str:
        return "\n".join(self.lines)

    def require(self, formula: str) -> None:
        self.lines.append(f"(assert {formula})")

    def holds(self, condition: Term) -> str:
        return f"(= {self.value(condition)} #b1)"

    def is_defined(self, term: Term) -> str:
        return f"(= {self.mask(term)} {number(0, term.width)})"

    def refines(self, a: Term, b: Term) -> str:
        if not a.tainted and not b.tainted:
            return f"(= {self.value(a)} {self.value(b)})"
        wrong = f"(bvor (bvxor {self.value(a)} {self.value(b)}) {self.mask(b)})"
        return f"(= (bvand {wrong} (bvnot {self.mask(a)})) {number(0, a.width)})"

    def probe(self, term: Term) -> str:
        """A constant that shows the term's value in a model."""
        name = self._function(("probe", term), [], term.width)
        self.require(f"(= {name} {self.value(term)})")
        self.probes.append((name, term.width))
        return name

    def _define(self, key: object, width: int, text: str) -> str:
        name = self.names[key] = f"t{len(self.names)}"
        self.lines.append(f"(define-fun {name} () (_ BitVec {width}) {text})")
        if not len(self.names) & 255:
            self.budget.check(len(self.names) * _ENTRIES_PER_DEFINITION)
        return name

    def _function(self, what: object, args: list[tuple[str, int]], width: int) -> str:
        key = "function", what, width, tuple([size for _, size in args])
        if key not in self.names:
            self.names[key] = f"f{len(self.names)}"
            sorts = " ".join([f"(_ BitVec {size})" for _, size in args])
            self.lines.append(f"(declare-fun {self.names[key]} ({sorts}) (_ BitVec {width}))")
        return f"({self.names[key]} {' '.join([a for a, _ in args])})" if args else self.names[key]

    def _applied(self, term: Term) -> str:
        args = [(self.value(arg), arg.width) for arg in term.args]
        return self._function((term.op, term.data), args, term.width)

    # Values

    def value(self, term: Term) -> str:
        if term.op == "const":
            return number(term.data, term.width)
        return self.names.get(term) or self._define(term, term.width, self._value(term))

    def _value(self, term: Term) -> str:
        op, width = term.op, term.width
        if is_sealed(term) or not term.args:
            return self._function(term, [], width)
        if op == "load":
            return self._load(term, False)
        if op == "apply" or (is_hard(term) and not self.is_exact):
            return self._applied(term)
        args = [self.value(arg) for arg in term.args]
        a, b = args[0], args[-1]
        if op == "row":
            return self._applied(term) if self.may_flush else self._row(term, a, b)
        if op == "ite":
            return f"(ite (= {a} #b1) {args[1]} {b})"
        if op == "sum":
            scaled = zip(args, term.data[1])
            parts = [x if n == 1 else f"(bvmul {number(n, width)} {x})" for x, n in scaled]
            return f"(bvadd {number(term.data[0], width)} {' '.join(parts)})"
        if op == "eq":
            return _bit(f"(= {a} {b})")
        if op in ("ult", "slt"):
            return _bit(f"(bv{op} {a} {b})")
        if op[1:] in ("min", "max"):
            return f"(ite (bv{op[0]}{'lt' if op[1:] == 'min' else 'gt'} {a} {b}) {a} {b})"
        if op in DIVISIONS:
            return f"(ite (= {b} {number(0, width)}) {self._applied(term)} (bv{op} {a} {b}))"
        return _moved(term, args)

    def _row(self, term: Term, a: str, b: str) -> str:
        """Tests on floats are exact, so that a counterexample takes the branches that it needs."""
        name, width = term.data[0].name, term.args[0].width
        sign = number(1 << width - 1, width)
        if name in ("fneg", "fabs"):
            return f"(bvxor {a} {sign})" if name == "fneg" else f"(bvand {a} (bvnot {sign}))"
        if name not in _FLOAT_TESTS:
            return self._applied(term)
        infinity = number((1 << width - 1) - (1 << SIGNIFICAND_BITS[width] - 1), width)
        sizes = [f"(bvand {x} (bvnot {sign}))" for x in (a, b)]
        is_nan = f"(or (bvugt {sizes[0]} {infinity}) (bvugt {sizes[1]} {infinity}))"
        if name == "fisnan":
            return _bit(is_nan)
        x, y = [f"(ite (= {x} {size}) {x} (bvneg {size}))" for x, size in zip((a, b), sizes)]
        test = {"feq": "=", "flt": "bvslt", "fge": "bvsge", "fneo": "distinct"}[name]
        return _bit(f"(and (not {is_nan}) ({test} {x} {y}))")

    # Undefined bits

    def mask(self, term: Term) -> str:
        if not term.tainted:
            return number(0, term.width)
        key = "mask", term
        return self.names.get(key) or self._define(key, term.width, self._mask(term))

    def _mask(self, term: Term) -> str:
        op, width, args = term.op, term.width, term.args
        if op == "undef":
            return number(-1, width)
        if is_sealed(term) or not args:
            return self._function(("mask", term), [], width)
        if op == "load":
            return self._unless_undefined(args[1:], self._load(term, True), width)
        if op in SHIFTS:
            moved = f"(bv{op} {self.mask(args[0])} {self.value(args[1])})"
            return self._unless_undefined(args[1:], moved, width)
        if op == "ite":
            arms = [(self.value(arm), self.mask(arm)) for arm in args[1:]]
            return self._chosen_mask(args[0], *arms)
        if op in ("slice", "concat", "sext"):
            return _moved(term, [self.mask(arg) for arg in args])
        if op not in ("and", "or", "xor"):
            return self._unless_undefined(args, number(0, width), width)
        some = f"(bvor {' '.join([self.mask(arg) for arg in args])})"
        for arg in args if op != "xor" else ():  # one defined bit can decide the result
            value = self.value(arg) if op == "and" else f"(bvnot {self.value(arg)})"
            some = f"(bvand {some} (bvor {value} {self.mask(arg)}))"
        return some

    def _chosen_mask(self, test: Term, then: tuple[str, str], otherwise: tuple[str, str]) -> str:
        plain = f"(ite {self.holds(test)} {then[1]} {otherwise[1]})"
        if not test.tainted:
            return plain
        either = f"(bvor (bvxor {then[0]} {otherwise[0]}) {then[1]} {otherwise[1]})"
        return f"(ite {self.is_defined(test)} {plain} {either})"

    def _unless_undefined(self, needed: tuple[Term, ...], mask: str, width: int) -> str:
        tests = [self.is_defined(term) for term in needed if term.tainted]
        return f"(ite (and true {' '.join(tests)}) {mask} {number(-1, width)})"

    # Memory

    def _address(self, access: Term, byte: int = 0) -> tuple[str, int]:
        _, root, offset = access.args[:3]
        width, key = max(root.width, offset.width), ("address", root, offset, byte)
        if key not in self.names:
            parts = [_widened(self.value(part), part.width, width) for part in (root, offset)]
            self._define(key, width, f"(bvadd {parts[0]} {parts[1]} {number(byte, width)})")
        return self.names[key], width

    def _load(self, load: Term, is_mask: bool) -> str:
        addresses = [self._address(load, byte) for byte in range(load.width >> 3)]
        found = [self._byte(load.args[0], address, is_mask) for address in addresses]
        return reduce(lambda low, high: f"(concat {high} {low})", found)

    def _byte(self, memory: Term, address: tuple[str, int], is_mask: bool) -> str:
        if memory.op == "zeros" or (is_mask and not memory.tainted):
            return "#x00"
        key = "byte", memory, address, is_mask
        return self.names.get(key) or self._define(key, 8, self._found(memory, address, is_mask))

    def _found(self, memory: Term, address: tuple[str, int], is_mask: bool) -> str:
        if memory.op == "ite":
            test, arms = memory.args[0], memory.args[1:]
            values = [self._byte(arm, address, False) for arm in arms]
            if not is_mask:
                return f"(ite {self.holds(test)} {values[0]} {values[1]})"
            masks = [self._byte(arm, address, True) for arm in arms]
            return self._chosen_mask(test, *zip(values, masks))
        if memory.op == "store":
            value, (start, _) = memory.args[3], self._address(memory)
            bits = self.mask(value) if is_mask else self.value(value)
            result = self._byte(memory.args[0], address, is_mask)
            for byte in range(value.width >> 3):
                hit = f"(= {address[0]} (bvadd {start} {number(byte, address[1])}))"
                result = f"(ite {hit} ((_ extract {byte * 8 + 7} {byte * 8}) {bits}) {result})"
            return result
        if memory.op == "undef" and is_mask:
            return "#xff"
        args = [(self.value(arg), arg.width) for arg in memory.args]
        return self._function((memory.op, memory.data, is_mask), [*args, address], 8)


def _moved(term: Term, args: list[str]) -> str:
    if term.op == "slice":
        return f"((_ extract {term.data + term.width - 1} {term.data}) {args[0]})"
    if term.op == "sext":
        return f"((_ sign_extend {term.width - term.args[0].width}) {args[0]})"
    if term.op == "concat":
        return f"(concat {' '.join(reversed(args))})"
    return f"(bv{term.op} {' '.join(args)})"
