"""Reads deref instructions. What a line states wins over what its parent implies."""

from __future__ import annotations

from typing import Final, final

from nirpy.formats.text import defaults
from nirpy.formats.text.sources import Sources, starts_value
from nirpy.formats.text.terms import Terms
from nirpy.formats.text.tokens import parse_integer
from nirpy.ir import instructions, types
from nirpy.ir.instructions import Deref
from nirpy.ir.modes import IN_BOUNDS
from nirpy.ir.types import VOID_TYPE, Member, Type, without_arrays
from nirpy.ir.values import Value

_MAX_SEARCH: Final = 1024  # members; it keeps the time linear


@final
class DerefReader:
    def __init__(self, terms: Terms, sources: Sources, seen_members: SeenMembers) -> None:
        self.terms = terms
        self.cursor = terms.cursor
        self.sources = sources
        self.seen_members = seen_members
        # What the line states; a stride of -1, modes of -1 and None say nothing.
        self.modes = -1
        self.pointee: Type | None = None
        self.stride = -1
        self.storage: str | None = None

    def read(self, op: str, size: Type | None) -> Deref:
        self.modes = self.stride = -1
        self.pointee = self.storage = None
        member = ""
        if op == "deref_var":
            deref = self._variable(size)
        elif op == "deref_cast":
            deref = self._cast()
        elif op == "deref_struct":
            self.cursor.expect("&")
            deref = Deref(instructions.DEREF_STRUCT, VOID_TYPE, [self.sources.value()])
            self.cursor.expect("->")
            member = self.cursor.take("a member")
            if not self.terms.is_dump:
                deref.member = self._member(deref.srcs[0], member)
        else:
            deref = self._array(op == "deref_array")
        self._groups(deref)
        if self.terms.is_dump and deref.step == instructions.DEREF_CAST:
            source = deref.srcs[0].type
            if source.kind == types.POINTER and not source.space.modes & self.modes:
                self.modes = source.space.modes  # Mesa leaves stale modes on casts
        if self.terms.is_dump and deref.step != instructions.DEREF_CAST:
            deref.type = self._dump_type(deref, member) or self._stated_type(deref, size)
        else:
            deref.type = self._stated_type(deref, size)
        return deref

    def _variable(self, size: Type | None) -> Deref:
        cursor, terms = self.cursor, self.terms
        cursor.expect("&")
        label = cursor.take("a variable")
        variable = terms.locals.get(label) or terms.globals.get(label)
        if variable is None:
            raise cursor.rejected(f"there is no variable `{label[:60]}`")
        if variable in terms.unsized_variables:
            terms.unsized_variables.remove(variable)
            if size is not None and size.components:
                old = variable.space
                variable.space = types.space(old.modes, size.bit_size, size.components, old.storage)
        deref = Deref(instructions.DEREF_VAR, VOID_TYPE, [])
        deref.variable = variable
        return deref

    def _cast(self) -> Deref:
        self.cursor.expect("(")
        self.pointee = self.terms.type()
        self.cursor.expect("*")
        self.cursor.expect(")")
        return Deref(instructions.DEREF_CAST, VOID_TYPE, [self.sources.value()])

    def _array(self, enters: bool) -> Deref:
        cursor = self.cursor
        cursor.expect("&")
        if cursor.accept("("):
            cursor.expect("*")
            parent = self.sources.value()
            cursor.expect(")")
        else:
            parent = self.sources.value()
        cursor.expect("[")
        if enters and cursor.accept("*"):
            deref = Deref(instructions.DEREF_WILDCARD, VOID_TYPE, [parent])
        else:
            stated = cursor.token != "]" and not starts_value(cursor.token)
            type = self.terms.type() if stated else defaults.index_type(parent.type)
            step = instructions.DEREF_ARRAY if enters else instructions.DEREF_PTR_AS_ARRAY
            deref = Deref(step, VOID_TYPE, [parent, self.sources.value(type)])
        cursor.expect("]")
        return deref

    def _member(self, parent: Value, label: str) -> int:
        owner = parent.type.element
        indices = self.terms.members.get(owner)
        index = None if indices is None else indices.get(label)
        if index is None and label.startswith("#"):
            index = parse_integer(label[1:])
        if index is None or index < 0:
            self.sources.require_defined(parent)
            raise self.cursor.rejected(f"{owner!r} has no member `{label[:60]}`")
        return index

    def _groups(self, deref: Deref) -> None:
        cursor = self.cursor
        while cursor.accept("("):
            if cursor.accept("in"):
                cursor.expect("bounds")
                deref.flags |= IN_BOUNDS
            elif cursor.ahead() != "=":
                self.modes = self.terms.modes()
                self.pointee = self.terms.type()
            while not cursor.accept(")"):
                key = cursor.key()
                if key == "ptr_stride":
                    self.stride = cursor.count()
                elif key == "align_mul":
                    deref.align_mul = cursor.count()
                elif key == "align_offset":
                    deref.align_offset = cursor.count()
                elif key == "storage":
                    self.storage = cursor.name()
                else:
                    raise cursor.rejected(f"a deref has no option `{key[:60]}`")

    def _stated_type(self, deref: Deref, size: Type | None) -> Type:
        derived = defaults.derived_pointer(deref)
        like = derived or deref.srcs[0].type
        pointee = self.pointee or (None if derived is None else derived.element)
        if pointee is None or (self.modes < 0 and like.kind != types.POINTER):
            self.sources.require_defined(deref.srcs[0])
            raise self.cursor.expected("`(mode type)`, since the source does not give them")
        modes = like.space.modes if self.modes < 0 else self.modes
        shape = size if size is not None and size.components else like
        where = like.space
        if (
            like.kind != types.POINTER
            or modes != where.modes
            or shape.bit_size != where.bit_size
            or shape.components != where.components
            or self.storage is not None
        ):
            if not shape.components:
                raise self.cursor.error("the deref needs a size, since its source has none")
            storage = defaults.cast_storage(like, modes) if self.storage is None else self.storage
            where = types.space(modes, shape.bit_size, shape.components, storage)
        stride = self.stride if self.stride >= 0 else 0 if derived is None else derived.stride
        return types.pointer(pointee, where, stride)

    def _dump_type(self, deref: Deref, member: str) -> Type | None:
        """A dump may spell one type in two ways, so there the parent wins."""
        pointee = self.pointee
        if member:
            owner = deref.srcs[0].type.element
            if owner.is_open and owner not in self.terms.members and pointee is not None:
                name = self.cursor.name_in(member)
                deref.member = self.seen_members.index(owner, name, pointee)
            else:
                deref.member = self._member(deref.srcs[0], member)
        elif deref.step in (instructions.DEREF_ARRAY, instructions.DEREF_WILDCARD):
            outer = deref.srcs[0].type.element
            if outer.element is outer:  # a type that nirpy does not know has elements
                return None
        return defaults.derived_pointer(deref)


@final
class SeenMembers:
    """Builds a dump's open structs from the members that its derefs show.

    Different structs may share a name, so a member is known by its name and its type together.
    """

    def __init__(self) -> None:
        self.structs: dict[str, Type] = {}
        self.indices: dict[tuple[Type, str, Type], int] = {}
        self.inner_structs: dict[Type, list[Type]] = {}

    def index(self, owner: Type, name: str, type: Type) -> int:
        key = (owner, name, type)
        if key not in self.indices:
            self.indices[key] = len(owner.members)
            inner = without_arrays(type)
            if inner.kind == types.STRUCT:
                type = _namesake(type) if self._may_hold(inner, owner) else type
                self.inner_structs.setdefault(owner, []).append(without_arrays(type))
            types.add_member(owner, Member(name, type))
        return self.indices[key]

    def _may_hold(self, outer: Type, inner: Type) -> bool:
        pending, seen, steps = [outer], {outer}, 0
        while pending and inner not in seen:
            for part in self.inner_structs.get(pending.pop(), []):
                steps += 1
                if steps > _MAX_SEARCH:
                    return True
                if part not in seen:
                    seen.add(part)
                    pending.append(part)
        return inner in seen


def _namesake(type: Type) -> Type:
    """The same type around another struct of the same name, since none contains itself."""
    if type.kind == types.ARRAY:
        return types.array(_namesake(type.element), type.length, type.stride)
    twin = types.struct(type.name)
    twin.is_open = True
    return twin
