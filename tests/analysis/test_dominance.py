"""The one-walk answer against the definition: every path from the start passes the dominator."""

import random

import pytest

import nirpy
from nirpy.analysis.dominance import DominatorWalk
from nirpy.ir import Construct, If, Jump, Switch
from nirpy.ir.unreachable import prune_unreachable

# The capitals stand for bodies, each with the jumps that it may add to those round it.
SHAPES = [
    "if %c {\nPLAIN\n} else {\nPLAIN\n}",
    "LABEL: scope {\nBREAKS\n}",
    "LABEL: loop {\nCONTINUES\n} continue {\nBREAKS\n}",
    "LABEL: switch %i {\ncase 0:\n@barrier ()\nfallthrough\ncase 1:\nBREAKS\ndefault:\nBREAKS\n}",
]


def random_body(rng, depth, jumps):
    leave = f"break level{depth}"
    more = {"PLAIN": [], "BREAKS": [leave], "CONTINUES": [leave, f"continue level{depth}"]}
    lines = ["@barrier ()"]
    for shape in rng.choices(SHAPES, k=rng.randint(1, 2) if depth else 0):
        for line in shape.replace("LABEL", f"level{depth}").splitlines():
            lines.append(random_body(rng, depth - 1, jumps + more[line]) if line in more else line)
    if rng.random() < 0.4:
        lines.append(rng.choice(jumps))
    return "\n".join(lines)


def successors(instr):
    if isinstance(instr, Jump):
        return [instr.join.first]
    if isinstance(instr, Construct):
        entered = instr.bodies if isinstance(instr, If | Switch) else instr.bodies[:1]
        return [body.first for body in entered]
    return [instr.next] if instr.next else []


def reached_without(function, avoided):
    seen, pending = set(), [function.body.first]
    while pending:
        instr = pending.pop()
        if instr is not avoided and instr not in seen:
            seen.add(instr)
            pending.extend(successors(instr))
    return seen


@pytest.mark.parametrize("seed", range(25))
def test_random_control_flow(seed):
    body = random_body(random.Random(seed), 3, ["return"])
    (function,) = nirpy.loads(f"impl main (uint i, bool c) {{\n{body}\n}}").functions
    prune_unreachable(function)
    live, walk, bypassing = reached_without(function, None), DominatorWalk(), {}
    for instr in function.instructions():
        if instr in live:
            for earlier, reached in bypassing.items():
                assert walk.dominates(earlier) == (instr not in reached)
            bypassing[instr] = reached_without(function, instr)
        walk.leave(instr)
