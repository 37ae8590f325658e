"""Puts together the blocks that Mesa declares as one variable for each member."""

from __future__ import annotations

from nirpy.analysis.buffer_views import block_dimensions
from nirpy.formats.text.mesa.known_types import KnownTypes, fits, source_name, spelled
from nirpy.formats.text.mesa.retyping import Chains, Retyping
from nirpy.ir import modes
from nirpy.ir.builder import Builder
from nirpy.ir.instructions import DEREF_ARRAY, Deref
from nirpy.ir.shader import Shader
from nirpy.ir.types import Type
from nirpy.ir.values import Variable


def can_join(roots: list[Deref], block: Type) -> bool:
    """In an array of blocks, each use must pick one element before it reaches the member."""
    level = roots
    for _ in block_dimensions(block):
        users = [user for deref in level for user in deref.users()]
        level = [user for user in users if isinstance(user, Deref) and user.step == DEREF_ARRAY]
        if len(level) != len(users):
            return False
    return True


def join_member(
    shader: Shader, variable: Variable, roots: list[Deref], block: Variable, member: int
) -> list[Deref]:
    """Replace `variable[i]` by `block[i].member`, and return the new derefs of the block."""
    block.space = variable.space
    made: list[Deref] = []
    for root in roots:
        assert root.body is not None
        builder = Builder(root.body.function)
        builder.move_before(root)
        made.append(builder.deref_var(block))
        pending, replaced = [(root, made[-1])], []
        while pending:
            old, new = pending.pop()
            replaced.append(old)
            if not block_dimensions(new.pointee):
                builder.move_before(old)
                old.replace_uses(builder.deref_struct(new, member))
                continue
            for step in old.users():
                assert isinstance(step, Deref)
                builder.move_before(step)
                pending.append((step, builder.deref_array(new, step.srcs[1])))
        for old in reversed(replaced):
            old.remove()
    shader.variables.remove(variable)
    return made


def join_opengl_blocks(shader: Shader, known: KnownTypes, chains: Chains) -> None:
    """The members of a block without an instance name are variables, and the block is not shown."""
    blocks: dict[Type, Variable] = {}
    names = {struct.name for struct in known.structs if struct.is_block}
    for variable in [each for each in shader.variables if each.mode & (modes.UBO | modes.SSBO)]:
        inner = (block_dimensions(variable.type) or [variable.type])[-1].element
        if inner.name in names or variable.descriptor_set >= 0:
            continue
        name = source_name(variable.name)
        owners = [
            (struct, index)
            for struct in known.structs
            for index, member in enumerate(struct.members)
            if struct.is_block and member.name == name
        ]
        fitting = [(s, index) for s, index in owners if fits(variable.type, s.members[index].type)]
        if not owners or (inner.is_open and not fitting):
            continue
        if len(fitting) != 1:
            there = [f"`{spelled(s.members[i].type)} {name}` in {s.name}" for s, i in owners]
            raise known.mismatch(f"`{spelled(variable.type)} {name}`", " and ".join(there))
        struct, index = fitting[0]
        retyping = Retyping(known, chains.roots(variable), struct.members[index].type)
        if retyping.problem is not None:
            raise retyping.problem
        retyping.apply()
        if struct not in blocks:
            blocks[struct] = Variable(struct.name, struct, variable.space)
            blocks[struct].binding = variable.binding
            shader.variables.insert(shader.variables.index(variable), blocks[struct])
        block = blocks[struct]
        # What one member needs holds for all, which promises less and so is safe.
        block.access |= variable.access & (modes.COHERENT | modes.VOLATILE)
        roots = join_member(shader, variable, chains.roots(variable), block, index)
        chains.of_variable.setdefault(block, []).extend(roots)
