"""Rules about derefs and intrinsics: types and modes along a chain, sizes and write masks."""

from __future__ import annotations

from nirpy.errors import ValidationError
from nirpy.ir.instructions import (
    DEREF_ARRAY,
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    DEREF_STRUCT,
    DEREF_VAR,
    DEREF_WILDCARD,
    Deref,
    Intrinsic,
    full_mask,
)
from nirpy.ir.modes import MODE_NAMES, READ_ONLY_MODES, mask_text
from nirpy.ir.ops.intrinsics import ATOMIC
from nirpy.ir.ops.known import COPY_DEREF, LOAD_DEREF, MEMCPY_DEREF, STORE_DEREF
from nirpy.ir.types import (
    ARRAY,
    MATRIX,
    POINTER,
    STRUCT,
    VECTOR,
    VOID,
    Type,
    compatible,
    same_structure,
    without_arrays,
)
from nirpy.ir.values import DEREF, Value
from nirpy.validate.rows import check_row
from nirpy.validate.wording import difference, mismatch, shape_text, write_mask_text


def check_deref(deref: Deref) -> None:
    type, step = deref.type, deref.step
    indexed = step in (DEREF_ARRAY, DEREF_PTR_AS_ARRAY)
    if type.kind != POINTER or len(deref.srcs) != (0 if step == DEREF_VAR else 2 if indexed else 1):
        raise ValidationError(
            "a deref needs a pointer type, and as many sources as its step takes", deref
        )
    if step == DEREF_VAR:
        variable = deref.variable
        if variable is None:
            raise ValidationError("the deref has no variable", deref)
        if type.element is not variable.type:
            rule = f"the deref has type {type.element!r}, but its variable has {variable.type!r}"
            raise ValidationError(rule + difference(type.element, variable.type), deref)
        if type.space is not variable.space:
            raise _wrong_modes(deref, variable.mode, "its variable")
    elif step == DEREF_CAST:
        _check_cast(deref)
    else:
        parent = deref.srcs[0]
        if not isinstance(parent, Deref):
            raise ValidationError(
                "the parent is not a deref: put it through deref_cast first", deref
            )
        if type.space is not parent.type.space:
            raise _wrong_modes(deref, parent.modes, "its parent")
        expected = _pointee_after_step(deref, parent.pointee)
        if type.element is not expected:
            rule = f"the deref has type {type.element!r}, but its parent gives {expected!r}"
            raise ValidationError(rule + difference(type.element, expected), deref)
        if indexed:
            _check_integer(deref.srcs[1], "an index", deref)
        if step == DEREF_WILDCARD:
            _check_wildcard_users(deref)


def _pointee_after_step(deref: Deref, outer: Type) -> Type:
    if deref.step == DEREF_PTR_AS_ARRAY:
        return outer
    if deref.step == DEREF_STRUCT:
        if outer.kind != STRUCT or not 0 <= deref.member < len(outer.members):
            raise ValidationError(f"{outer!r} has no member {deref.member}", deref)
        return outer.members[deref.member].type
    if outer.kind not in (ARRAY, MATRIX) and (outer.kind != VECTOR or outer.components == 1):
        raise ValidationError(f"{outer!r} has no elements to index", deref)
    return outer.element


def _check_cast(cast: Deref) -> None:
    address = cast.srcs[0]
    if address.type.components == 0 or address.type.bit_size == 1:
        raise ValidationError(f"a cast needs an address, not {shape_text(address.type)}", cast)
    if isinstance(address, Deref) and not address.modes & cast.modes:
        raise _wrong_modes(cast, address.modes, "its parent")
    multiple = cast.align_mul
    if multiple & (multiple - 1) or cast.align_offset >= max(multiple, 1):
        rule = "align_mul must be a power of two, and align_offset less than it"
        raise ValidationError(rule, cast)


def _check_wildcard_users(wildcard: Deref) -> None:
    pending = [wildcard]
    while pending:
        for user in pending.pop().users():
            if isinstance(user, Deref) and user.step != DEREF_CAST:
                if user.step != DEREF_WILDCARD:
                    pending.append(user)
            elif not isinstance(user, Intrinsic) or user.op is not COPY_DEREF:
                raise ValidationError("only copy_deref may use a wildcard", user)


def _wrong_modes(deref: Deref, expected: int, whose: str) -> ValidationError:
    own, other = mask_text(deref.modes, MODE_NAMES), mask_text(expected, MODE_NAMES)
    if own == other:
        return ValidationError(f"the deref's address format is not that of {whose}", deref)
    return ValidationError(f"the deref has mode {own}, but {whose} has {other}", deref)


def _check_integer(value: Value, what: str, user: Deref | Intrinsic) -> None:
    if value.type.components != 1 or value.type.bit_size == 1:
        raise ValidationError(f"{what} must be one integer, not {shape_text(value.type)}", user)


def check_intrinsic(instr: Intrinsic) -> None:
    op, srcs = instr.op, instr.srcs
    check_row(instr)
    derefs, index = op.deref_srcs, 0
    while derefs:
        if derefs & 1 and srcs[index].kind != DEREF:
            raise ValidationError(f"source {index} of {op.name} must be a deref", instr)
        derefs >>= 1
        index += 1
    if op is LOAD_DEREF:
        pointee = srcs[0].type.element
        if not compatible(instr.type, pointee):
            rule = mismatch("the load", instr.type, "its deref", pointee)
            raise ValidationError(rule, instr)
    elif op is STORE_DEREF:
        _check_store(instr)
    elif op is COPY_DEREF:
        _check_copy(instr)
    elif op is MEMCPY_DEREF:
        _check_writable(instr)
        _check_integer(srcs[2], "the size", instr)
    elif op.flags & ATOMIC and op.written_srcs == 1 and op.name.startswith("deref_"):
        _check_atomic(instr)
    elif instr.write_mask and srcs and op.srcs is not None:
        _check_write_mask(instr, srcs[0].type, "")
    elif instr.roles and len(instr.roles) != len(srcs):
        raise ValidationError("each source of a texture operation needs one role", instr)


def _check_store(store: Intrinsic) -> None:
    pointee, stored = store.srcs[0].type.element, store.srcs[1].type
    if not compatible(stored, pointee):
        _check_write_mask(store, stored, f", and its deref has {shape_text(pointee)}")
        rule = mismatch("the stored value", stored, "its deref", pointee)
        raise ValidationError(rule, store)
    _check_write_mask(store, stored, "")
    _check_writable(store)


def _check_write_mask(store: Intrinsic, stored: Type, more: str) -> None:
    mask = store.write_mask
    if mask == 0:
        raise ValidationError("the write mask is empty", store)
    if mask & ~full_mask(stored):
        rule = (
            f"write mask {write_mask_text(mask)} needs {mask.bit_length()} components, "
            f"but the stored value has {shape_text(stored)}{more}"
        )
        raise ValidationError(rule, store)


def _check_writable(instr: Intrinsic) -> None:
    modes = instr.srcs[0].type.space.modes
    if not modes & ~READ_ONLY_MODES:
        raise ValidationError(f"{mask_text(modes, MODE_NAMES)} memory is read-only", instr)


def _check_copy(copy: Intrinsic) -> None:
    destination, source = copy.deref(0), copy.deref(1)
    one, other = destination.pointee, source.pointee
    # A dump shows only some members of a struct, so two of them cannot be compared.
    are_open = without_arrays(one).is_open and without_arrays(other).is_open
    if not are_open and not same_structure(one, other):
        rule = f"a copy cannot turn {other!r} into {one!r}"
        raise ValidationError(rule + difference(other, one), copy)
    if _wildcard_lengths(destination) != _wildcard_lengths(source):
        raise ValidationError("the two sides of a copy must have matching wildcards", copy)
    _check_writable(copy)


def _wildcard_lengths(deref: Deref) -> list[int]:
    lengths: list[int] = []
    link: Deref | None = deref
    while link is not None and link.step != DEREF_CAST:
        if link.step == DEREF_WILDCARD:
            lengths.append(link.srcs[0].type.element.part_count)
        link = link.parent
    return lengths


def _check_atomic(atomic: Intrinsic) -> None:
    pointee = atomic.deref().pointee
    for value in atomic.srcs[1:] + [atomic]:
        if value.type.kind != VOID and not compatible(value.type, pointee):
            rule = f"the atomic has {shape_text(value.type)} for a deref of {shape_text(pointee)}"
            raise ValidationError(rule, atomic)
