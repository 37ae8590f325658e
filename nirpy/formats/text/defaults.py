"""What the reader assumes where the text is silent, and so what the printer leaves out.

These rules are part of the format: changing one changes the meaning of saved text.
"""

from __future__ import annotations

from typing import Final

from nirpy.formats.text.type_names import LANE_TYPES
from nirpy.ir import modes
from nirpy.ir.builder import result_type
from nirpy.ir.instructions import (
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    DEREF_STRUCT,
    Alu,
    Call,
    Deref,
    Instr,
    Intrinsic,
    full_mask,
)
from nirpy.ir.ops.intrinsics import ATOMIC, TEXTURE_OP
from nirpy.ir.ops.known import EXTRACT, INSERT, LOAD_DEREF, SELECT, STORE_DEREF
from nirpy.ir.types import (
    BOOL,
    F32,
    POINTER,
    STRUCT,
    UINT,
    VECTOR,
    Type,
    pointer,
    resized,
    vector,
)

FLAG_NAMES: Final = {
    modes.EXACT: "exact",
    modes.RELAXED_PRECISION: "relaxed_precision",
    modes.NON_UNIFORM: "non_uniform",
    modes.NO_SIGNED_WRAP: "nsw",
    modes.NO_UNSIGNED_WRAP: "nuw",
    modes.IN_BOUNDS: "in_bounds",
    modes.AS_UNIFORM: "as_uniform",
}
DEREF_NAMES: Final = (
    "deref_var",
    "deref_array",
    "deref_array",
    "deref_ptr_as_array",
    "deref_struct",
    "deref_cast",
)
EXIT_NAMES: Final = ("return", "halt", "unreachable")
TEXTURE_INDICES: Final = ("gather_component", "texture", "sampler")
_VALUE_FIRST_STORES: Final = frozenset(
    ["store_ssbo", "store_global", "store_shared", "store_scratch", "store_output"]
)


def unsigned(bit_size: int, components: int = 1) -> Type:
    return vector(BOOL if bit_size == 1 else UINT, bit_size, components)


def sized_like(natural: Type | None, size: Type) -> Type:
    """The type that a size means, given the type that the operation suggests."""
    if natural is None or natural.bit_size != size.bit_size:
        return size
    if natural.components == size.components:
        return natural
    return resized(natural, size.components) if natural.kind == VECTOR else size


def natural_type(instr: Instr) -> Type | None:
    """The type that follows from the operation and its sources, if one does."""
    if isinstance(instr, Alu):
        if instr.op.is_structural:
            return _structural_type(instr)
        if len(instr.srcs) != len(instr.op.inputs):
            return None
        widths = [instr.src_components(index) for index in range(len(instr.srcs))]
        return result_type(instr.op, instr.srcs, widths)
    if isinstance(instr, Intrinsic):
        return _intrinsic_type(instr)
    return instr.callee.return_type if isinstance(instr, Call) else None


def _structural_type(alu: Alu) -> Type | None:
    if not alu.srcs:
        return None
    if alu.op is SELECT:
        return alu.srcs[-1].type
    type = alu.srcs[0].type
    if alu.op is INSERT:
        return type
    if alu.op is not EXTRACT:
        return None
    for index in alu.path:
        if type.kind == STRUCT and not 0 <= index < len(type.members):
            return None
        type = type.part(index)
    return type.value


def _intrinsic_type(instr: Intrinsic) -> Type | None:
    op = instr.op
    if instr.srcs and (op is LOAD_DEREF or (op.flags & ATOMIC and op.read_srcs & 1)):
        address = instr.srcs[0].type
        return address.element.value if address.kind == POINTER else None
    stated = instr.indices.get("dest_type")
    if isinstance(stated, str):
        return LANE_TYPES.get(stated)
    return resized(F32, 4) if op.flags & TEXTURE_OP else None


def derived_pointer(deref: Deref) -> Type | None:
    """The type that a step other than a cast takes from its variable or parent."""
    variable = deref.variable
    if variable is not None:
        return variable.pointer_type
    if not deref.srcs or deref.step == DEREF_CAST:
        return None
    parent = deref.srcs[0].type
    if parent.kind != POINTER:
        return None
    if deref.step == DEREF_PTR_AS_ARRAY:
        return parent
    if deref.step != DEREF_STRUCT:
        return pointer(parent.element.element, parent.space)
    members = parent.element.members
    if not 0 <= deref.member < len(members):
        return None
    return pointer(members[deref.member].type, parent.space)


def cast_storage(source: Type, cast_modes: int) -> str:
    return source.space.storage if source.space.modes == cast_modes else ""


def index_type(parent: Type) -> Type:
    """A constant index is as wide as the address that it steps from."""
    return unsigned(64 if parent.bit_size == 64 else 32)


def default_write_mask(instr: Intrinsic) -> int:
    srcs = instr.srcs
    if instr.op is STORE_DEREF:
        return full_mask(srcs[1].type) if len(srcs) > 1 else 0
    return full_mask(srcs[0].type) if srcs and instr.op.name in _VALUE_FIRST_STORES else 0
