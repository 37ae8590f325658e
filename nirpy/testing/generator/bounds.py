"""Checks that are idle or only just needed, for the passes that reason about ranges."""

from __future__ import annotations

from nirpy.ir import Value, types
from nirpy.ir.builder import CountedLoop
from nirpy.ir.types import U32
from nirpy.testing.generator.draft import Draft
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.values import COMPARISONS, constant, index_below, word

_STEPS = "iadd isub imul ior ixor iand ishl ushr ishr udiv idiv idiv imod".split()
_CHECKS = ("umin", "umax", "imin", "imax", *COMPARISONS)


def check_near_a_bound(draft: Draft) -> None:
    """Bound a number by a mask, a branch or a loop, and check it against numbers nearby."""
    choices, build, integer = draft.choices, draft.build, draft.shader.integer
    bound, form = choices.between(1, 6), choices.below(3)
    number = build.op("isub", build.op("iand", word(draft), integer(15)), integer(choices.below(6)))
    register = draft.new_register(U32, number)
    if form == 0:
        branch = build.open_if(build.op(choices.pick(COMPARISONS), number, integer(bound)))
        draft.write(register, _checked(draft, number, bound))
        build.jump(branch.exit)
        build.move_after(branch)
    elif form == 1:
        loop = CountedLoop(build, integer(bound))
        total = build.op("imul", draft.read(register), integer(31))
        draft.write(register, build.op("iadd", total, _checked(draft, loop.index, bound)))
        loop.close()
    else:
        draft.write(register, _checked(draft, number, 15))
    observe(draft, draft.remember(draft.read(register)))


def _checked(draft: Draft, number: Value, bound: int) -> Value:
    choices, build, integer = draft.choices, draft.build, draft.shader.integer
    for _ in range(choices.below(3)):
        number = build.op(choices.pick(_STEPS), number, integer(choices.between(1, 4)))
    if choices.chance(0.15):
        return build.op("ishl", integer(3), build.op("iand", number, integer(31)))
    made = build.op(choices.pick(_CHECKS), number, integer(bound + choices.between(-2, 2)))
    return build.op("b2i32", made) if made.type.bit_size == 1 else made


def roomy_array(draft: Draft) -> None:
    """A local array of which only a part is ever indexed."""
    choices, build, integer = draft.choices, draft.build, draft.shader.integer
    lengths = [choices.between(3, 8) for _ in range(choices.between(1, 2))]
    type = U32
    for length in reversed(lengths):
        type = types.array(type, length)
    array = build.deref_var(draft.function.add_local(draft.program.name("roomy"), type))
    build.store(array, constant(draft, type))
    starts = [choices.pick((0, length - 2)) for length in lengths]
    for is_store in (True, False, False):
        element = array
        for start in starts:
            index = index_below(draft, 2)
            element = build.deref_array(
                element, build.op("iadd", index, integer(start, index.type))
            )
        if is_store:
            build.store(element, word(draft))
        else:
            observe(draft, draft.remember(build.load(element)))
