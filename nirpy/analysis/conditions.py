"""The comparisons that are known to hold at each point, from the branches that lead there.

Nothing is learned from undefined behaviour. What a test in a loop shows is forgotten after the
loop, which a compiler may remove even if it never ends. Nor does an arm that is `unreachable` say
anything about the code after its `if`.
"""

from __future__ import annotations

from typing import Final, TypeAlias, final

from nirpy.analysis.dominance import DominatorWalk
from nirpy.analysis.lanes import lane_origin
from nirpy.ir import Alu, Const, Construct, Exit, Function, If, Instr, Loop, Phi, Value
from nirpy.ir.control import UNREACHABLE
from nirpy.ir.modes import RELAXED_PRECISION
from nirpy.ir.numbers import count_up_to
from nirpy.ir.values import CONST, CONTROL_KINDS, UNDEF

Lane: TypeAlias = tuple[Value, int]

# Each comparison's relation, and whether it is signed.
RELATIONS: Final = {
    "ult": ("<", False),
    "uge": (">=", False),
    "ilt": ("<", True),
    "ige": (">=", True),
    "ieq": ("==", False),
    "ine": ("!=", False),
}
NEGATED: Final = {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "==": "!=", "!=": "=="}
_MIRRORED: Final = {"<": ">", ">=": "<=", "==": "==", "!=": "!="}

# These bound the work for each branch and for each question.
_MAX_TERMS: Final = 16
_MAX_FACTS: Final = 12


@final
class Fact:
    """`subject relation other`, in the blocks up to `last` that `block` dominates."""

    def __init__(self, subject: Lane, relation: str, is_signed: bool, other: Lane) -> None:
        self.subject = subject
        self.relation = relation
        self.is_signed = is_signed
        self.other = other
        self.block = 0
        self.last = 0


def lane_key(subject: Lane) -> object:
    """What stands for a lane in a dict. Most are scalars, and a value is quicker than a tuple."""
    return subject if subject[1] else subject[0]


def source_lane(alu: Alu, index: int, lane: int) -> Lane:
    return lane_origin(alu.srcs[index], alu.src_lane(index, lane))


def facts_from(condition: Lane, is_true: bool) -> list[Fact]:
    """The comparisons that follow from a bool, each stated of its sides that are not constant."""
    facts: list[Fact] = []
    terms = [(condition, is_true)]
    for (value, lane), truth in terms:  # which grows
        if len(terms) > _MAX_TERMS:
            break
        if isinstance(value, Phi):
            terms.extend(_short_circuit_terms(value, lane, truth))
        if not isinstance(value, Alu) or value.type.bit_size != 1:
            continue
        name = value.op.name
        if name == "inot":
            terms.append((source_lane(value, 0, lane), not truth))
        elif name == ("iand" if truth else "ior"):
            terms.extend([(source_lane(value, index, lane), truth) for index in range(2)])
        elif name == ("ball" if truth else "bany"):
            lanes = range(value.src_components(0))
            terms.extend([(source_lane(value, 0, each), truth) for each in lanes])
        elif name in RELATIONS:
            left, right = source_lane(value, 0, lane), source_lane(value, 1, lane)
            if _is_firm(value) and _is_firm(left[0]) and _is_firm(right[0]):
                relation, is_signed = RELATIONS[name]
                relation = relation if truth else NEGATED[relation]
                if left[0].kind != CONST:
                    facts.append(Fact(left, relation, is_signed, right))
                if right[0].kind != CONST:
                    facts.append(Fact(right, _MIRRORED[relation], is_signed, left))
    return facts


def _is_firm(value: Value) -> bool:
    """Do all its users see the same number?"""
    return value.kind != UNDEF and not value.flags & RELAXED_PRECISION


def _short_circuit_terms(phi: Phi, lane: int, truth: bool) -> list[tuple[Lane, bool]]:
    """For `a && b` or `a || b` as an `if`: where one arm cannot give `truth`, the other ran."""
    branch = phi.join.owner
    if not isinstance(branch, If) or len(phi.srcs) != 2:
        return []
    for index in range(2):
        src, is_then = phi.srcs[index], phi.join.edges[index].body is branch.bodies[0]
        is_opposite = isinstance(src, Const) and bool(src.lanes[lane]) != truth
        if is_opposite or (src is branch.srcs[0] and is_then != truth):
            tested = lane_origin(branch.srcs[0], 0)
            return [(tested, not is_then), (lane_origin(phi.srcs[1 - index], lane), truth)]
    return []


@final
class Conditions:
    def __init__(self, function: Function) -> None:
        self._blocks: dict[Instr, int] = {}
        self._facts: dict[object, list[Fact]] = {}  # by `lane_key`
        self._starts: dict[object, list[int]] = {}  # the `block` of each of those facts, ascending
        self._traps: list[int] = []  # the blocks that undefined behaviour ends
        self._entered: list[int] = []  # each block's place in a walk of the dominator tree
        self._sizes: list[int] = []  # and how many blocks it dominates
        walk = DominatorWalk()
        branches: list[tuple[If, Loop | None]] = []
        loops: list[Loop] = []
        for instr in function.instructions():
            if walk.current:
                self._blocks[instr] = walk.current
            if not instr.kind & CONTROL_KINDS:
                continue
            if isinstance(instr, If):
                branches.append((instr, loops[-1] if loops else None))
            elif isinstance(instr, Loop):
                loops.append(instr)
            elif _is_trap(instr):
                self._traps.append(walk.current)
            if loops and instr is loops[-1].last:
                loops.pop()
            walk.leave(instr)
        self._number(walk.parents)
        self._learn(branches)

    def block_of(self, instr: Instr) -> int:
        """Blocks count up in program order. Nothing is known in block 0, nor of later code."""
        return self._blocks.get(instr, 0)

    def about(self, subject: Lane, block: int) -> list[Fact]:
        """Of the nearest facts about a value, those that hold in a block."""
        key = lane_key(subject)
        facts = self._facts.get(key)
        if facts is None:
            return []
        end = count_up_to(self._starts[key], block)
        return [fact for fact in facts[max(end - _MAX_FACTS, 0) : end] if self._holds(fact, block)]

    def _holds(self, fact: Fact, block: int) -> bool:
        distance = self._entered[block] - self._entered[fact.block]
        return block <= fact.last and 0 <= distance < self._sizes[fact.block]

    def _number(self, parents: list[int]) -> None:
        count = len(parents)
        sizes, entered, free = [1] * count, [0] * count, [1] * count
        for block in range(count - 1, 0, -1):
            sizes[parents[block]] += sizes[block]
        for block in range(1, count):
            entered[block] = free[parents[block]]
            free[parents[block]] += sizes[block]
            free[block] = entered[block] + 1
        self._sizes, self._entered = sizes, entered

    def _learn(self, branches: list[tuple[If, Loop | None]]) -> None:
        by_block: dict[int, list[Fact]] = {}
        blocks, traps = self._blocks, self._traps
        for branch, loop in branches:
            condition = lane_origin(branch.srcs[0], 0)
            last = len(self._sizes) if loop is None else blocks[loop.last]
            if count_up_to(traps, self.block_of(branch) - 1) < count_up_to(
                traps, blocks[branch.last]
            ):
                last = blocks[branch.last]
            for body in branch.bodies:
                assert body.first is not None
                facts = by_block[blocks[body.first]] = facts_from(
                    condition, body is branch.bodies[0]
                )
                for fact in facts:
                    fact.block, fact.last = blocks[body.first], last
        for block in sorted(by_block):
            for fact in by_block[block]:
                key = lane_key(fact.subject)
                self._facts.setdefault(key, []).append(fact)
                self._starts.setdefault(key, []).append(block)


def _is_trap(instr: Instr) -> bool:
    """Is it an `unreachable` that control may come to, or one after a loop without an exit?"""
    if not isinstance(instr, Exit) or instr.how != UNREACHABLE:
        return False
    before = instr.prev
    if isinstance(before, Construct):
        return isinstance(before, Loop) or bool(before.exit.edges)
    return True
