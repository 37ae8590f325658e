"""Turns the locals that hold resources into values, which `vars_to_ssa` would not merge."""

from __future__ import annotations

from typing import Final

from nirpy.analysis.loops import ancestors
from nirpy.analysis.references import Uses, variable_derefs
from nirpy.ir import Builder, Deref, Function, Instr, Intrinsic, Value, Variable
from nirpy.ir.instructions import DEREF_ARRAY, DEREF_STRUCT
from nirpy.ir.modes import READ_ONLY_MODES
from nirpy.ir.ops.known import COPY_DEREF, INTRINSICS, LOAD_DEREF, STORE_DEREF
from nirpy.ir.retyping import inherit_types
from nirpy.ir.ssa import promote_variables
from nirpy.ir.types import ARRAY, STRUCT, UNSIZED
from nirpy.ir.values import LITERAL_KINDS, constant_int
from nirpy.manager.protocol import Context
from nirpy.passes.legalize_hlsl.obstacles import Legality
from nirpy.passes.legalize_hlsl.resources import address_read_by, is_fixed, remake
from nirpy.rewrite.reassembly import MAX_LEAVES
from nirpy.rewrite.values import forward, in_layout, part_of

_TEXEL_POINTER: Final = INTRINSICS["image_texel_pointer"]


def dissolve_locals(
    function: Function, wanted: list[Variable], legality: Legality, context: Context
) -> None:
    """Remove each of these locals if that is possible, or take it apart by one level."""
    roots = variable_derefs(function)
    promoted: list[Variable] = []
    gone: set[Variable] = set()
    for variable in wanted:
        uses = Uses(roots[variable])
        if uses.escapes:
            continue
        others = [a for a in uses.accesses if a.op is not LOAD_DEREF and a.op is not STORE_DEREF]
        original = _original(uses)
        if original is not None:
            if context.rewrite("use a resource in place of its copy", uses.writes[0]):
                _replace_copy(function, uses, original)
                gone.add(variable)
        elif others:
            if _access_by_value(function, others, context):
                break  # that has changed the uses of other variables
        elif variable.type.kind in (STRUCT, ARRAY):
            if _can_split(variable, roots[variable]) and context.rewrite("split a variable"):
                _split(function, variable, roots[variable])
                gone.add(variable)
        elif legality.holds_resource(variable.type):
            is_whole = len(uses.derefs) == len(roots[variable])
            if is_whole and context.rewrite("promote a resource to SSA"):
                promoted.append(variable)
    function.locals = [variable for variable in function.locals if variable not in gone]
    if promoted:
        promote_variables(function, promoted)


def _access_by_value(function: Function, accesses: list[Intrinsic], context: Context) -> bool:
    """A copy becomes a load and a store. A texel pointer gets a local of its own to point into."""
    builder, progress = Builder(function), False
    for access in dict.fromkeys(accesses):
        builder.move_before(access)
        address = access.deref()
        if access.op is COPY_DEREF and context.rewrite(
            "turn a copy into a load and a store", access
        ):
            loaded = builder.load(access.deref(1), access.src_access)
            builder.store(
                address, in_layout(builder, loaded, address.pointee.value), 0, access.access
            )
            access.remove()
            progress = True
        elif access.op is _TEXEL_POINTER:
            has_own_copy = address.variable is not None and address.use_count == 2
            if not has_own_copy and context.rewrite("copy an image for one access", access):
                name = "" if address.variable is None else address.variable.name
                copy = builder.deref_var(function.add_local(name, address.pointee))
                builder.store(copy, builder.load(address))
                access.set_src(0, copy)
                progress = True
    return progress


def _original(uses: Uses) -> Deref | None:
    """The bindings, the input or the buffer that the variable is only ever a copy of."""
    if len(uses.writes) != 1:
        return None
    store = uses.writes[0]
    variable = store.deref().variable
    if store.op is not STORE_DEREF or variable is None or variable.initializer is not None:
        return None
    type, original = variable.type, address_read_by(store.srcs[1])
    if original is None or not (type.kind in (ARRAY, STRUCT) or type.is_handle):
        return None
    if not is_fixed(original) and not all(_follows(each, store) for each in uses.accesses):
        return None
    last = type.members[-1].type if type.members else type
    is_buffer = last.kind == ARRAY and last.length == UNSIZED  # assigning one makes an alias
    return original if is_buffer or not original.modes & ~READ_ONLY_MODES else None


def _follows(access: Instr, store: Instr) -> bool:
    return any(each.body is store.body and each.order >= store.order for each in ancestors(access))


def _replace_copy(function: Function, uses: Uses, original: Deref) -> None:
    builder, own = Builder(function), set(uses.derefs)
    uses.writes[0].remove()
    for access in uses.accesses:
        for index, src in enumerate(access.srcs):
            if isinstance(src, Deref) and src in own:
                builder.move_before(access)
                root = remake(builder, original)
                access.set_src(index, remake(builder, src, root))
                inherit_types(builder, root)
    for deref in reversed(uses.derefs):
        deref.remove()


def _can_split(variable: Variable, roots: list[Deref]) -> bool:
    type, initializer = variable.type, variable.initializer
    if type.length_spec is not None or type.length == UNSIZED:
        return False
    if initializer is not None and not initializer.kind & LITERAL_KINDS:
        return False
    for root in roots:
        for user in root.users():
            if isinstance(user, Deref):
                if not 0 <= _part_number(user) < type.part_count:
                    return False
            elif (
                not isinstance(user, Intrinsic)
                or user.op not in (LOAD_DEREF, STORE_DEREF)
                or type.part_count > MAX_LEAVES
            ):
                return False
    return True


def _part_number(step: Deref) -> int:
    if step.step == DEREF_STRUCT:
        return step.member
    index = constant_int(step.srcs[1]) if step.step == DEREF_ARRAY else None
    return -1 if index is None else index


def _split(function: Function, variable: Variable, roots: list[Deref]) -> None:
    builder, type = Builder(function), variable.type
    parts: dict[int, Variable] = {}

    def address(index: int) -> Deref:
        if index not in parts:
            part = parts[index] = function.add_local(variable.name, type.part(index))
            if variable.initializer is not None:
                part.initializer = function.shader.constant_part(variable.initializer, index)
        return builder.deref_var(parts[index])

    for root in roots:
        for user in root.users():
            builder.move_before(user)
            if isinstance(user, Deref):
                user.replace_with(address(_part_number(user)))
            elif len(user.srcs) == 1:
                loads: list[Value] = [builder.load(address(n)) for n in range(type.part_count)]
                forward(builder, user, builder.construct(user.type, loads))
            else:
                for index in range(type.part_count):
                    builder.store(address(index), part_of(builder, user.srcs[1], (index,)))
                user.remove()
        root.remove()
