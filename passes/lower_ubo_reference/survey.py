"""Finds the accesses to each block, and decides which blocks can be lowered."""

from __future__ import annotations

from typing import final

from nirpy.analysis.buffer_views import (
    access_obstacle,
    binding_key,
    block_dimensions,
    is_storage_only,
    resource_index_of,
)
from nirpy.analysis.offsets import MAX_ALIGN, power_of_two_in, step_offset
from nirpy.ir import Call, Deref, Function, Instr, Intrinsic, Shader, Type, Variable
from nirpy.ir.instructions import (
    DEREF_ARRAY,
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    DEREF_STRUCT,
    full_mask,
)
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import BLOCK_MODES, PUSH_CONST, SSBO, UBO
from nirpy.ir.ops.known import COPY_DEREF, LOAD_DEREF, MEMCPY_DEREF, STORE_DEREF
from nirpy.ir.types import STRUCT, UNSIZED, VECTOR, without_arrays
from nirpy.manager.protocol import Context
from nirpy.passes.lower_ubo_reference.handles import takes_handle_deref
from nirpy.passes.lower_ubo_reference.places import (
    array_length_offset,
    needs_uniform_index,
)
from nirpy.rewrite.copies import can_split, is_splittable

_REMEDY = "for a Mesa dump, give the module or the structs with --types-from"
_LOST = f"its layout is not stated in the input; {_REMEDY}"


@final
class Block:
    """The variables on one binding, which are lowered together or not at all."""

    def __init__(self, name: str, mode: int) -> None:
        self.name = name
        self.mode = mode
        self.variables: list[Variable] = []
        self.obstacle = ""
        self.is_laid_out = True
        self.is_used = False
        self.is_allowed = False  # push constants only: the rewrite gate said yes

    def refuse(self, why: str) -> None:
        self.obstacle = self.obstacle or why


@final
class _Reach:
    """What is known of one deref before any code is made for it."""

    def __init__(self, block: Block, align: int, dimensions: int) -> None:
        self.block = block
        self.align = align
        self.dimensions = dimensions  # of the array of blocks, still to be indexed


@final
class Survey:
    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self.target = shader.target
        self.blocks: dict[object, Block] = {}
        self.reaches: dict[Deref, _Reach] = {}
        self.accesses: dict[Function, list[Intrinsic]] = {}
        self.checked: set[tuple[Block, Type, int, bool]] = set()
        for variable in shader.variables:
            if variable.mode & BLOCK_MODES:
                self._declare(variable)
        self.refresh()

    def refresh(self) -> None:
        """Take in the instructions as they are now."""
        self.reaches, self.accesses = {}, {}
        for function in self.shader.functions:
            found: list[Intrinsic] = []
            for instr in function.instructions():
                if isinstance(instr, Deref) and instr.modes & BLOCK_MODES:
                    self.reaches[instr] = self._reach(instr)
                elif isinstance(instr, Intrinsic) and self._sides(instr):
                    found.append(instr)
            if found:
                self.accesses[function] = found
        for deref, reach in self.reaches.items():
            for user in deref.users():
                if user not in self.reaches or user.srcs[0] is not deref:
                    reach.block.is_used = True
                    self._check_use(user, deref, reach)

    def block_of(self, deref: Deref) -> Block:
        return self.reaches[deref].block

    def report(self, context: Context) -> None:
        for block in self.blocks.values():
            if block.obstacle and block.is_used:
                context.note(f"lower_ubo_reference left {block.name} alone: {block.obstacle}")

    def ask_for_push_constants(self, context: Context) -> None:
        """An entry point may use one such block only, so a half-lowered one cannot be written."""
        for block in self.blocks.values():
            if block.mode == PUSH_CONST and block.is_used and not block.obstacle:
                block.is_allowed = context.rewrite("address the push constants by byte offset")

    def may_lower(self, access: Intrinsic, context: Context, what: str) -> bool:
        blocks = [self.block_of(side) for side in self.lowered_sides(access)]
        if any(block.is_allowed for block in blocks):
            return True
        return any(block.mode != PUSH_CONST for block in blocks) and context.rewrite(what, access)

    def lowered_sides(self, access: Intrinsic) -> list[Deref]:
        sides = dict.fromkeys(self._sides(access))
        return [side for side in sides if not self.block_of(side).obstacle]

    def remove_unused_derefs(self, context: Context) -> None:
        for deref in reversed(list(self.reaches)):
            if deref.body is None or deref.use_count or self.block_of(deref).obstacle:
                continue
            if context.rewrite("remove an unused address in a block", deref):
                deref.remove()

    def _sides(self, instr: Intrinsic) -> list[Deref]:
        return [src for src in instr.srcs if isinstance(src, Deref) and src in self.reaches]

    # Blocks

    def _declare(self, variable: Variable) -> None:
        struct = without_arrays(variable.type)
        unbound = variable.mode != PUSH_CONST and variable.binding < 0
        key: object = variable if unbound else binding_key(variable)
        name = f"block {variable.name or struct.name or f'at binding {variable.binding}'}"
        block = self.blocks.setdefault(key, Block(name, variable.mode))
        block.variables.append(variable)
        self.blocks[variable] = block
        self._check_layout(block, struct)
        if unbound:
            block.refuse("it has no binding")
        elif variable.mode != PUSH_CONST and variable.descriptor_set < 0:
            block.refuse(f"it has no descriptor set; {_REMEDY}")
        if variable.mode not in (UBO, SSBO, PUSH_CONST):
            block.refuse("it may be a uniform or a storage buffer")
        dimensions = block_dimensions(variable.type)
        if any(inner.length == UNSIZED for inner in dimensions[1:]):
            block.refuse("an inner dimension of its array has no length")
        if variable.mode == PUSH_CONST and dimensions:
            block.refuse("it is an array of push-constant blocks")
        if not self.target.casts:
            block.refuse(_declaration_obstacle(variable, block.variables[0]))

    def _check_layout(self, block: Block, struct: Type) -> None:
        if struct.kind != STRUCT or not layout_of(struct).is_explicit:
            block.is_laid_out = False
            block.refuse(_LOST)

    def _root(self, deref: Deref) -> _Reach:
        variable = deref.variable
        if variable is not None:
            return _Reach(self.blocks[variable], MAX_ALIGN, len(block_dimensions(variable.type)))
        index = resource_index_of(deref)
        name = (
            f"block {deref.pointee!r}" if index is not None else f"a pointer to {deref.pointee!r}"
        )
        block = self.blocks.setdefault((name, deref.pointee), Block(name, deref.modes))
        if index is not None and deref.modes in (UBO, SSBO):
            self._check_layout(block, deref.pointee)
        else:
            block.is_laid_out = False
            block.refuse("the block that it points into is not known")
        return _Reach(block, MAX_ALIGN, 0)

    # Addresses

    def _reach(self, step: Deref) -> _Reach:
        parent = step.parent
        if parent is None or parent not in self.reaches:
            return self._root(step)
        outer = self.reaches[parent]
        block = outer.block
        if block.obstacle or (step.step == DEREF_CAST and step.pointee is parent.pointee):
            return outer
        if outer.dimensions:
            if step.step != DEREF_ARRAY:
                block.refuse("its array of blocks is used as a whole")
            return _Reach(block, outer.align, outer.dimensions - 1)
        if step.step == DEREF_CAST:
            if not layout_of(step.pointee).is_explicit:
                block.refuse(f"it is cast to {step.pointee!r}, whose layout is not stated")
            return outer
        if step.step != DEREF_STRUCT:
            self._check_index(step, parent, block)
        distance, stride = step_offset(step)
        return _Reach(block, min(outer.align, power_of_two_in(distance | stride)), 0)

    def _check_index(self, step: Deref, parent: Deref, block: Block) -> None:
        if step.step == DEREF_PTR_AS_ARRAY:
            pointee = parent.pointee
            if not parent.type.stride and (pointee.kind != VECTOR or pointee.components == 3):
                block.refuse("a pointer into it is stepped by a stride that is not stated")
        elif needs_uniform_index(step, self.target):
            type = parent.pointee
            is_loaded = all(_is_load(user) for user in step.users())
            if type.kind != VECTOR or is_storage_only(type, self.target) or not is_loaded:
                block.refuse(f"a run-time index into its {type.value!r} would have to be uniform")

    # Uses

    def _check_use(self, user: Instr, deref: Deref, reach: _Reach) -> None:
        block = reach.block
        if block.obstacle:
            return
        if isinstance(user, Call):
            block.refuse(f"its address is passed to {user.callee.name}; run inline_functions first")
        elif not isinstance(user, Intrinsic):
            block.refuse("its address is used as a value")
        elif reach.dimensions:
            block.refuse("its array of blocks is used as a whole")
        else:
            block.refuse(self._intrinsic_obstacle(user, deref, reach))

    def _intrinsic_obstacle(self, user: Intrinsic, deref: Deref, reach: _Reach) -> str:
        op, type = user.op, deref.pointee
        if op is MEMCPY_DEREF:
            return "a memcpy reads or writes it"
        if op is COPY_DEREF:
            if not can_split(user) or not is_splittable(user.deref(0).pointee):
                return "it is copied to or from a type whose parts are not known"
            return self._value_obstacle(type, reach)
        if takes_handle_deref(user, deref):
            return self._value_obstacle(type, reach)
        if any(src is deref for src in user.srcs[1:]):
            return f"its address is used by {op.name}"
        if op is LOAD_DEREF or op is STORE_DEREF:
            if not is_splittable(type):
                return f"a {type!r} in it is accessed as a whole"
            is_partial = op is STORE_DEREF and user.write_mask != full_mask(type)
            if is_partial and is_storage_only(type, self.target) and not self.target.casts:
                return f"the target cannot store part of its {type!r}"
            return self._value_obstacle(type, reach, type.is_aggregate)
        if deref.modes == SSBO and op.name.startswith("deref_atomic"):
            return self._value_obstacle(type, reach)
        if deref.modes == SSBO and op.name == "deref_buffer_array_length":
            known = array_length_offset(deref) is not None
            return "" if known else "the length of something other than its last array is asked"
        return f"its address is used by {op.name}"

    def _value_obstacle(self, whole: Type, reach: _Reach, is_composed: bool = False) -> str:
        """Could a target without casts access each vector, and compose a value of them?"""
        if self.target.casts:
            return ""
        pending = [(whole, reach.align)]
        while pending:
            type, align = pending.pop()
            if (reach.block, type, align, is_composed) in self.checked:
                continue
            self.checked.add((reach.block, type, align, is_composed))
            layout = layout_of(type)
            if type.kind == STRUCT:
                for member in type.members:
                    pending.append((member.type, min(align, power_of_two_in(member.offset))))
            elif type.is_aggregate:
                pending.append((type.element, min(align, power_of_two_in(layout.step))))
            elif type.is_handle and self.shader.is_dump:
                continue  # Mesa has handles made from numbers, though it takes no casts
            elif is_composed and is_storage_only(type, self.target):
                return f"the target cannot put its {whole.value!r} together from vectors"
            else:
                obstacle = access_obstacle(type, reach.block.mode, align, self.shader)
                if obstacle:
                    return obstacle
        return ""


def _declaration_obstacle(variable: Variable, first: Variable) -> str:
    """Why a target without casts could not declare the variable as an array of words, or ""."""
    dimensions = block_dimensions(variable.type)
    if variable.mode == PUSH_CONST and variable is not first:
        return "the module has several push-constant blocks"
    if _shape(dimensions) != _shape(block_dimensions(first.type)):
        return "the variables on its binding are arrays of different lengths"
    if len(dimensions) > 1 and any(array.length_spec is not None for array in dimensions):
        return "its array has several dimensions, and one is specializable"
    if variable.mode != SSBO and not layout_of(without_arrays(variable.type)).is_whole:
        return "its size is not fixed, so it cannot be declared as an array of words"
    return ""


def _is_load(instr: Instr) -> bool:
    return isinstance(instr, Intrinsic) and instr.op is LOAD_DEREF


def _shape(dimensions: list[Type]) -> list[object]:
    return [array.length_spec or array.length for array in dimensions]
