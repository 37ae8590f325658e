"""Put the tests of a chain of `else if`s side by side, so that a long one does not nest deeply.

    if a { X } else {                     scope {
        if b { Y } else {                     if a { X; leave the scope }
            if c { Z } else { W }    =>       if b { Y; leave the scope }
        }                                     if c { Z } else { W }
    }                                     }

Every path runs what it ran before: only joins that did nothing but pass values on are skipped.
A chain ends at an `if` that has more code after it. Those of fewer than `length` ifs stay.
"""

from __future__ import annotations

from itertools import pairwise

from nirpy.ir import Body, Builder, Function, If, Instr, Jump, Phi, Value
from nirpy.ir.control import UNREACHABLE
from nirpy.ir.unreachable import is_unreachable
from nirpy.manager.protocol import Context, function_pass
from nirpy.rewrite.control import redirect


def flatten_else_if(function: Function, context: Context) -> bool:
    progress = False
    seen: set[If] = set()
    for instr in function.actions():
        if isinstance(instr, If) and instr not in seen:
            chain = _chain_from(instr)
            seen.update(chain)
            if len(chain) >= max(2, context.options["length"]) and context.rewrite(
                "flatten a chain of ifs", instr
            ):
                _flatten(Builder(function), chain)
                progress = True
    return progress


def _chain_from(head: If) -> list[If]:
    chain = [head]
    while True:
        link = chain[-1]
        inner = _last_if(link, link.bodies[1]) or _last_if(link, link.bodies[0])
        if inner is None:
            return chain
        chain.append(inner)


def _last_if(owner: If, arm: Body) -> If | None:
    """The if after which `arm` only ends."""
    end = arm.last
    if end is None or not (is_unreachable(end) or end in owner.exit.edges):
        return None
    before = end.prev
    while isinstance(before, Phi):
        before = before.prev
    return before if isinstance(before, If) else None


def _flatten(builder: Builder, chain: list[If]) -> None:
    results, exits, onward = _follow_values(chain)
    builder.move_before(chain[0])
    scope = builder.add_scope()
    for index, old in enumerate(results):
        sources = [values[index] for values in [*exits.values(), *onward]]
        old.replace_uses(scope.exit.add_phi(old.type, sources))
    for link in chain[:-1]:
        for phi in link.exit.phis():
            phi.remove()
    chain[0].move_to(scope.bodies[0])
    for jump in exits:
        jump.join.edges.remove(jump)
        redirect(jump, scope.exit)
    for link, inner in pairwise(chain):
        arm = inner.body
        assert arm is not None
        *contents, end = arm.instructions()
        for instr in contents:
            instr.move_to(scope.bodies[0])
        if is_unreachable(end):
            end.remove()
            arm.insert(Jump(link.exit))
    builder.move_to_end(scope.bodies[0])
    if onward:
        builder.jump(scope.exit)
    else:
        builder.exit(UNREACHABLE)


def _follow_values(chain: list[If]) -> tuple[list[Phi], dict[Jump, list[Value]], list[list[Value]]]:
    """The phis that later code reads, their values at each early exit, and those at the end."""
    results: list[Phi] = []
    exits: dict[Jump, list[Value]] = {}
    current: list[Value] = []
    passing: set[Instr] = set()
    for link, inner in pairwise(chain):
        phis = link.exit.phis()
        # Code after the chain reads an inner phi directly only if no earlier arm gets there.
        read = [phi for phi in phis if not passing.issuperset(phi.users())]
        results.extend(read)
        current.extend(read)
        passing = set(phis)
        following: list[Value] | None = None
        for index, edge in enumerate(link.exit.edges):
            values = [v.srcs[index] if isinstance(v, Phi) and v in passing else v for v in current]
            if edge.body is inner.body:
                following = values
            elif isinstance(edge, Jump):
                exits[edge] = values
        if following is None:
            return results, exits, []
        current = following
    return results, exits, [current]


PASS = function_pass(
    "flatten_else_if", "Unnest chains of else-ifs, for SPIR-V", flatten_else_if, {"length": 2}
)
