"""Statements on arrays whose length is a specialization constant."""

from __future__ import annotations

from nirpy.ir import Decoration, Variable, modes, types
from nirpy.ir.types import U32, Member
from nirpy.ir.values import Declaration
from nirpy.testing.generator.draft import Draft
from nirpy.testing.generator.results import observe
from nirpy.testing.generator.values import word

_DEFAULT_LENGTH = 2
_ROOM = 16  # bytes: a comparison tries lengths up to four


def copy_array(draft: Draft) -> None:
    """Overwrite one such array of a block with the other, between accesses to what follows it."""
    if draft.invocation is not None:
        return  # the buffer has no part for each invocation
    build, choices = draft.build, draft.choices
    block = build.deref_var(_buffer(draft))
    to, origin = choices.pick(((0, 2), (2, 0)))
    target, source = build.deref_struct(block, to), build.deref_struct(block, origin)
    after_target = build.deref_struct(block, to + 1)
    for member in (to + 1, origin + 1):
        build.store(build.deref_struct(block, member), word(draft))
    if choices.chance(0.5):
        build.copy(target, source)
    else:
        build.store(target, build.load(source))
    first = build.deref_array(target, draft.shader.integer(0))
    observe(draft, draft.remember(build.load(choices.pick((first, after_target)))))


def _buffer(draft: Draft) -> Variable:
    program, shader = draft.program, draft.shader
    if program.specializable is None:
        length = shader.add_declaration(Declaration("spec_constant", U32, (_DEFAULT_LENGTH,)))
        length.decorations = (Decoration("SpecId", (0,)),)
        items = types.array(U32, _DEFAULT_LENGTH, 4, length)
        members = [Member(f"m{n}", type, n * _ROOM) for n, type in enumerate([items, U32] * 2)]
        block = types.struct("Specializable", members)
        block.is_block = True
        variable = program.specializable = Variable("sized", block, types.space(modes.SSBO))
        variable.descriptor_set, variable.binding, variable.access = 2, 0, modes.RESTRICT
        shader.variables.append(variable)
    return program.specializable
