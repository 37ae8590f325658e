"""Drop from an array of structs the members that nothing reads.

    struct Hit { vec4 tint; uint link }        struct Hit { vec4 tint }
    @store_deref (&stack[%i], %hit)       =>   @store_deref (&stack[%i].tint, %hit.tint)
    %t = @load_deref (&stack[%j].tint)         %t = @load_deref (&stack[%j].tint)

The array then takes less scratch memory, and fewer stores. Members of nested structs
count one by one, and a load of a whole element reads only the members that are taken out of it.

It applies to private arrays, whose layout nobody else sees. An array stays as it is if its address
escapes or is cast, if it is volatile, or if it is copied, or loaded or stored whole (other than
with zeros). C lets an index run on into the next member, so on a target with casts an array within
the struct must have constant indices.
"""

from __future__ import annotations

from typing import Final, TypeAlias, final

from nirpy.analysis.cache import cached
from nirpy.analysis.offsets import chain_of
from nirpy.analysis.references import Uses, mentioned, variable_derefs
from nirpy.analysis.volatility import of_variable
from nirpy.ir import Alu, Const, Deref, Intrinsic, Shader, Type, Value, Variable
from nirpy.ir.instructions import DEREF_ARRAY, DEREF_STRUCT, DEREF_VAR
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import PRIVATE_MODES, VOLATILE
from nirpy.ir.ops.known import EXTRACT, LOAD_DEREF, STORE_DEREF
from nirpy.ir.types import ARRAY, STRUCT, Member, array, part_type, struct, without_arrays
from nirpy.ir.values import CONST, UNDEF
from nirpy.manager.protocol import Context, shader_pass
from nirpy.rewrite.control import builder_before
from nirpy.rewrite.values import forward, part_of

MAX_KEPT: Final = 32  # members, each of which a store of a whole element then stores by itself

_Path: TypeAlias = tuple[int, ...]


def drop_dead_members(shader: Shader, context: Context) -> bool:
    variables = shader.all_variables()
    arrays = [variable for variable in variables if _is_array_of_structs(variable)]
    if not arrays:
        return False
    roots: dict[Variable, list[Deref]] = {}
    for function in shader.functions:
        for variable, derefs in cached(function, variable_derefs).items():
            roots.setdefault(variable, []).extend(derefs)
    named = mentioned(shader)
    progress = False
    for variable in arrays:
        if variable in roots and variable not in named:
            shrinker = _Shrinker(variable, Uses(roots[variable]), shader, context)
            if shrinker.plan() and context.rewrite("drop unread members", roots[variable][0]):
                shrinker.apply()
                progress = True
    return progress


def _is_array_of_structs(variable: Variable) -> bool:
    if variable.type.kind != ARRAY or variable.mode & ~PRIVATE_MODES:
        return False
    element = without_arrays(variable.type)
    if element.kind != STRUCT or element.is_block or not layout_of(element).is_whole:
        return False
    if any(each.name != "RelaxedPrecision" for each in variable.decorations):
        return False
    is_blank = variable.initializer is None or _is_blank(variable.initializer)
    return is_blank and not of_variable(variable) and not variable.inexact_initializer


def _is_blank(value: Value) -> bool:
    return value.kind == UNDEF or (isinstance(value, Const) and not value.parts)


@final
class _Shrinker:
    def __init__(self, variable: Variable, uses: Uses, shader: Shader, context: Context) -> None:
        self.variable = variable
        self.uses = uses
        self.shader = shader
        self.context = context
        self.element = without_arrays(variable.type)
        self.dimensions = variable.type.depth - self.element.depth
        self.kept: list[_Path] = []  # none is within another

    def plan(self) -> bool:
        uses = self.uses
        if uses.escapes or any(
            deref.step not in (DEREF_VAR, DEREF_ARRAY, DEREF_STRUCT) for deref in uses.derefs
        ):
            return False
        read: set[_Path] = set()
        for access in uses.accesses:
            if not self._can_follow(access):
                return False
            path = self._path(access.deref())
            if access.op is LOAD_DEREF and access.type.kind == STRUCT and _extracts(access):
                read.update([self._members(path + each.path) for each in _extracts(access)])
            elif access.op is LOAD_DEREF:
                read.add(path)
        self.kept = sorted([p for p in read if not any(p[:n] in read for n in range(len(p)))])
        leaves = sum([layout_of(part_type(self.element, path)).leaves for path in self.kept])
        return 0 < len(self.kept) <= MAX_KEPT and leaves < layout_of(self.element).leaves

    def _can_follow(self, access: Intrinsic) -> bool:
        op = access.op
        if op is not LOAD_DEREF and op is not STORE_DEREF:
            return False
        steps = chain_of(access.deref())[1:]
        is_packed = 0 < access.align < layout_of(access.deref().pointee).align
        if access.access & VOLATILE or is_packed:
            return False
        if len(steps) < self.dimensions:
            return op is STORE_DEREF and _is_blank(access.srcs[1])
        inner = [step for step in steps[self.dimensions :] if step.step == DEREF_ARRAY]
        return not self.shader.target.casts or all(s.srcs[1].kind == CONST for s in inner)

    def _path(self, deref: Deref) -> _Path:
        """The members that an address enters below its element, up to the first array."""
        path: list[int] = []
        for step in chain_of(deref)[self.dimensions + 1 :]:
            if step.step != DEREF_STRUCT:
                break
            path.append(step.member)
        return tuple(path)

    def _members(self, path: _Path) -> _Path:
        """The same for a path of numbers."""
        type, count = self.element, 0
        while count < len(path) and type.kind == STRUCT:
            type, count = type.part(path[count]), count + 1
        return path[:count]

    def apply(self) -> None:
        variable = self.variable
        variable.type = self._shrunk(variable.type)
        if variable.initializer is not None:
            variable.initializer = self._blank(variable.initializer, variable.type)
        for access in self.uses.accesses:
            self._rewrite(access)
        for deref in reversed(self.uses.derefs):
            deref.remove()

    def _shrunk(self, type: Type) -> Type:
        arrays: list[Type] = []
        while type.kind == ARRAY:
            arrays.append(type)
            type = type.element
        members: list[Member] = []
        for path in self.kept:
            along = [part_type(type, path[:n]).members[path[n]] for n in range(len(path))]
            name = "_".join([member.name for member in along if member.name])
            taken = any(name == member.name for member in members)
            member = Member("" if taken else name, along[-1].type)
            member.decorations = along[-1].decorations
            members.append(member)
        type = struct(type.name, members)
        for outer in reversed(arrays):
            type = array(type, outer.length, 0, outer.length_spec)
        return type

    def _blank(self, old: Value, type: Type) -> Value:
        return self.shader.undef(type.value) if old.kind == UNDEF else self.shader.zero(type.value)

    def _rewrite(self, access: Intrinsic) -> None:
        builder = builder_before(access)
        steps, path = chain_of(access.deref())[1:], self._path(access.deref())
        element = builder.deref_var(self.variable)
        for step in steps[: self.dimensions]:
            element = builder.deref_array(element, step.srcs[1])
        access.align = 0  # the members have moved
        if len(steps) < self.dimensions:
            access.set_src(0, element)
            access.set_src(1, self._blank(access.srcs[1], element.pointee))
            return
        for number, kept in enumerate(self.kept):
            if path[: len(kept)] == kept:
                deref = builder.deref_struct(element, number)
                for step in steps[self.dimensions + len(kept) :]:
                    if step.step == DEREF_STRUCT:
                        deref = builder.deref_struct(deref, step.member)
                    else:
                        deref = builder.deref_array(deref, step.srcs[1])
                access.set_src(0, deref)
                return
        extracts = _extracts(access)
        for number, kept in enumerate(self.kept):
            if kept[: len(path)] != path:
                continue
            builder.move_before(access)
            below = kept[len(path) :]
            if access.op is STORE_DEREF:
                value = part_of(builder, access.srcs[1], below)
                made = builder.store(builder.deref_struct(element, number), value)
            else:
                made = builder.load(builder.deref_struct(element, number))
            made.access, made.indices = access.access, access.indices
            for extract in extracts:
                if extract.path[: len(below)] == below:
                    builder.move_before(extract)
                    forward(builder, extract, part_of(builder, made, extract.path[len(below) :]))
        self.context.remark(access, True, "the members that are used are loaded one by one")
        access.remove()


def _extracts(load: Intrinsic) -> list[Alu]:
    """Its users, if all of them take a part out of it."""
    found = [user for user in load.users() if isinstance(user, Alu) and user.op is EXTRACT]
    return found if len(found) == load.use_count else []


PASS = shader_pass(
    "drop_dead_members",
    "Drop the members of an array of structs that nothing reads",
    drop_dead_members,
)
