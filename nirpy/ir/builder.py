"""A cursor that makes instructions. The validator checks what it makes.

The calls that the manual shows also say what is wrong with an argument. That takes only the type
test that compiled code makes anyway, and the message is built after it has failed.
"""

from __future__ import annotations

from typing import final

from nirpy.arguments import Mistaken, op_advice, wrong
from nirpy.errors import UsageError
from nirpy.ir.control import RETURN, Body, Exit, If, Join, Jump, Loop, Phi, Scope, Switch
from nirpy.ir.instructions import (
    DEREF_ARRAY,
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    DEREF_STRUCT,
    DEREF_VAR,
    DEREF_WILDCARD,
    Alu,
    Call,
    Deref,
    Instr,
    Intrinsic,
    Swizzle,
    full_mask,
    is_identity,
)
from nirpy.ir.modes import SHARED
from nirpy.ir.ops.alu import ANY_SIZE, SHARED_SIZE, AluOp
from nirpy.ir.ops.intrinsics import IntrinsicOp
from nirpy.ir.ops.known import (
    ALU_OPS,
    BITCAST,
    CONSTRUCT,
    COPY_DEREF,
    EXTRACT,
    INSERT,
    INTRINSICS,
    LOAD_DEREF,
    MEMCPY_DEREF,
    MOV,
    STORE_DEREF,
)
from nirpy.ir.shader import Function, Shader
from nirpy.ir.types import (
    BOOL,
    FLOAT,
    INT,
    STRUCT,
    UINT,
    VECTOR_WIDTHS,
    VOID_TYPE,
    Type,
    checked,
    part_type,
    pointer,
    resized,
    vector,
)
from nirpy.ir.values import Source, Value, Variable, checked_value


@final
class Builder:
    """Inserts ahead of `before` in `body`, or at its end. It starts at the function's end."""

    def __init__(self, function: Function | Mistaken) -> None:
        if not isinstance(function, Function):
            raise wrong("the argument of Builder", "the Function to edit", function)
        self.function: Function = function
        self.shader: Shader = function.shader
        self.body: Body = function.body
        self.before: Instr | None = None
        self.source: Source | None = None
        self.line = 0

    def move_to_end(self, body: Body) -> None:
        self.body, self.before = body, None

    def move_before(self, instr: Instr | Mistaken) -> None:
        """New instructions also take the source position of `instr`."""
        if not isinstance(instr, Instr):
            advice = "constants and parameters stand in no body" if isinstance(instr, Value) else ""
            raise wrong("the place to move to", "an instruction", instr, advice)
        body = instr.body
        if body is None:
            raise UsageError(f"cannot move to {instr!r}: it has been removed")
        self.body, self.before = body, instr
        self.source, self.line = instr.source, instr.line

    def move_after(self, instr: Instr | Mistaken) -> None:
        """Move past `instr`, and past any phis that follow it."""
        self.move_before(instr)
        assert isinstance(instr, Instr)
        following = instr.next
        while isinstance(following, Phi):
            following = following.next
        self.before = following

    def add(self, instr: Instr) -> None:
        instr.source, instr.line = self.source, self.line
        self.body.insert(instr, self.before)

    # Values

    def alu(
        self, op: AluOp, type: Type, srcs: list[Value], swizzles: list[Swizzle] | None = None
    ) -> Alu:
        instr = Alu(op, type, srcs, swizzles)
        self.add(instr)
        return instr

    def op(self, name: str | Mistaken, *operands: Value | Mistaken) -> Alu:
        """An ALU operation typed by its signature. A scalar among vectors fills every lane."""
        op = ALU_OPS.get(name) if isinstance(name, str) else None
        if op is None:
            raise UsageError(f"there is no ALU operation {name!r}{op_advice(name, ALU_OPS)}")
        srcs = [checked_value(operand, "an operand of `op`") for operand in operands]
        type = result_type(op, srcs, [src.type.components for src in srcs])
        if type is None:
            count = len(op.inputs)
            takes = "" if count == len(srcs) or not count else f": it takes {count} operands"
            given = ", ".join([repr(src.type) for src in srcs])
            raise UsageError(f"{op.name} cannot take ({given}){takes}")
        swizzles: list[Swizzle] | None = None
        if op.is_per_lane and any(src.type.components != type.components for src in srcs):
            splat = (0,) * type.components
            swizzles = [splat if src.type.components == 1 else () for src in srcs]
        return self.alu(op, type, srcs, swizzles)

    def swizzle(self, value: Value | Mistaken, lanes: Swizzle | Mistaken) -> Value:
        value = checked_value(value, "the first argument of swizzle")
        if not isinstance(lanes, tuple) or not _are_numbers(lanes):
            raise wrong("a swizzle", "a tuple of lane numbers, such as (1, 0)", lanes)
        if is_identity(lanes, value.type.components):
            return value
        return self.alu(MOV, resized(value.type, len(lanes)), [value], [lanes])

    def gather(self, type: Type, values: list[Value], lanes: list[int]) -> Value:
        """The vector whose lane `i` is lane `lanes[i]` of `values[i]`."""
        first = values[0]
        if all(value is first for value in values):
            return self.swizzle(first, tuple(lanes))
        swizzles: list[Swizzle] = []
        for index, value in enumerate(values):
            swizzles.append(() if value.type.components == 1 else (lanes[index],))
        return self.alu(ALU_OPS[f"vec{len(values)}"], type, values, swizzles)

    def bitcast(self, value: Value | Mistaken, type: Type | Mistaken) -> Value:
        """The same bits in lanes of another size."""
        value = checked_value(value, "the first argument of bitcast")
        type = checked(type, "the second argument of bitcast")
        old = value.type
        if old.bit_size == type.bit_size:
            return value
        name = f"pack_{type.bit_size}_{old.components}x{old.bit_size}"
        if type.components > 1:
            name = f"unpack_{old.bit_size}_{type.components}x{type.bit_size}"
        named = old.components == 1 or type.components == 1
        return self.alu(ALU_OPS.get(name, BITCAST) if named else BITCAST, type, [value])

    def construct(self, type: Type, parts: list[Value]) -> Alu:
        return self.alu(CONSTRUCT, type, parts)

    def extract(self, whole: Value, path: tuple[int, ...]) -> Alu:
        instr = self.alu(EXTRACT, part_type(whole.type, path), [whole])
        instr.path = path
        return instr

    def insert(self, whole: Value, part: Value, path: tuple[int, ...]) -> Alu:
        instr = self.alu(INSERT, whole.type, [whole, part])
        instr.path = path
        return instr

    # Addresses

    def deref(self, step: int, type: Type, srcs: list[Value]) -> Deref:
        instr = Deref(step, type, srcs)
        self.add(instr)
        return instr

    def deref_var(self, variable: Variable | Mistaken) -> Deref:
        if not isinstance(variable, Variable):
            advice = "`shader.variables` and `function.locals` list them"
            raise wrong("the argument of deref_var", "a Variable", variable, advice)
        instr = self.deref(DEREF_VAR, variable.pointer_type, [])
        instr.variable = variable
        return instr

    def deref_array(self, parent: Deref | Mistaken, index: Value | Mistaken) -> Deref:
        parent = _address(parent, "the parent of deref_array")
        index = checked_value(index, "the index of deref_array")
        type = pointer(parent.pointee.element, parent.type.space)
        return self.deref(DEREF_ARRAY, type, [parent, index])

    def deref_wildcard(self, parent: Deref) -> Deref:
        type = pointer(parent.pointee.element, parent.type.space)
        return self.deref(DEREF_WILDCARD, type, [parent])

    def deref_ptr_as_array(self, parent: Deref, index: Value) -> Deref:
        return self.deref(DEREF_PTR_AS_ARRAY, parent.type, [parent, index])

    def deref_struct(self, parent: Deref | Mistaken, member: int | Mistaken) -> Deref:
        parent = _address(parent, "the parent of deref_struct")
        if not isinstance(member, int) or not 0 <= member < len(parent.pointee.members):
            names = [f"{n} for {each.name}" for n, each in enumerate(parent.pointee.members)]
            advice = ", ".join(names) or "it is not a struct"
            raise wrong(f"a member of {parent.pointee!r}", "given by its number", member, advice)
        type = pointer(parent.pointee.members[member].type, parent.type.space)
        instr = self.deref(DEREF_STRUCT, type, [parent])
        instr.member = member
        return instr

    def deref_part(self, parent: Deref, index: int) -> Deref:
        """A member, element, column or lane, by number."""
        if parent.pointee.kind == STRUCT:
            return self.deref_struct(parent, index)
        return self.deref_array(parent, self.shader.integer(index))

    def deref_cast(self, address: Value, type: Type) -> Deref:
        """`type` is the new pointer type."""
        return self.deref(DEREF_CAST, type, [address])

    # Effects

    def intrinsic(self, op: IntrinsicOp | Mistaken, type: Type, srcs: list[Value]) -> Intrinsic:
        if not isinstance(op, IntrinsicOp):
            advice = "`nirpy.ir.INTRINSICS` has nirpy's own by name"
            raise wrong("the first argument of intrinsic", "an IntrinsicOp", op, advice)
        instr = Intrinsic(op, type, srcs)
        self.add(instr)
        return instr

    def load(self, deref: Deref | Mistaken, access: int = 0) -> Intrinsic:
        deref = _address(deref, "the argument of load")
        instr = self.intrinsic(LOAD_DEREF, deref.pointee.value, [deref])
        instr.access = access
        return instr

    def store(
        self,
        deref: Deref | Mistaken,
        value: Value | Mistaken,
        write_mask: int | Mistaken = 0,
        access: int = 0,
    ) -> Intrinsic:
        """Without a mask, every lane is written."""
        deref = _address(deref, "the first argument of store")
        value = checked_value(value, "the stored value")
        if not isinstance(write_mask, int):
            raise wrong("a write mask", "a number with a bit for each lane", write_mask)
        instr = self.intrinsic(STORE_DEREF, VOID_TYPE, [deref, value])
        instr.write_mask, instr.access = write_mask or full_mask(value.type), access
        return instr

    def copy(self, target: Deref | Mistaken, source: Deref | Mistaken) -> Intrinsic:
        target = _address(target, "the target of copy")
        source = _address(source, "the source of copy")
        return self.intrinsic(COPY_DEREF, VOID_TYPE, [target, source])

    def memcpy(self, destination: Deref, source: Deref, size: Value) -> Intrinsic:
        return self.intrinsic(MEMCPY_DEREF, VOID_TYPE, [destination, source, size])

    def atomic(self, operation: str, deref: Deref, operands: list[Value]) -> Intrinsic:
        """A relaxed one, among all the invocations that can reach the memory."""
        suffix = {"cmpxchg": "_swap", "load": "_load", "store": "_store"}.get(operation, "")
        op = INTRINSICS["deref_atomic" + suffix]
        made = self.intrinsic(op, deref.pointee if op.has_result else VOID_TYPE, [deref, *operands])
        made.indices = {} if operation in ("load", "store") else {"atomic_op": operation}
        made.indices["memory_scope"] = "WORKGROUP" if deref.modes == SHARED else "DEVICE"
        return made

    def barrier(
        self, modes: str, scope: str = "WORKGROUP", semantics: str = "ACQ|REL"
    ) -> Intrinsic:
        """Order `modes`, such as "ssbo|shared", and wait for `scope`. For "NONE", only a fence."""
        made = self.intrinsic(INTRINSICS["barrier"], VOID_TYPE, [])
        made.indices = {
            "execution_scope": scope,
            "memory_scope": "DEVICE" if scope == "NONE" else scope,
            "mem_semantics": semantics,
            "mem_modes": modes,
        }
        return made

    def call(self, callee: Function, args: list[Value]) -> Call:
        instr = Call(callee, args)
        self.add(instr)
        return instr

    # Control. The cursor stays after the construct; its maker fills and ends each body.

    def add_if(self, condition: Value) -> If:
        instr = If(self.function, condition)
        self.add(instr)
        return instr

    def open_if(self, condition: Value) -> If:
        """Add an `if` with an empty else, and move into its first arm."""
        branch = self.add_if(condition)
        self.move_to_end(branch.bodies[1])
        self.jump(branch.exit)
        self.move_to_end(branch.bodies[0])
        return branch

    def add_loop(self) -> Loop:
        instr = Loop(self.function)
        self.add(instr)
        return instr

    def add_switch(self, selector: Value) -> Switch:
        instr = Switch(selector)
        self.add(instr)
        return instr

    def add_scope(self) -> Scope:
        instr = Scope(self.function)
        self.add(instr)
        return instr

    def jump(self, join: Join) -> Jump:
        instr = Jump(join)
        self.add(instr)
        return instr

    def exit(self, how: int = RETURN, result: Value | None = None) -> Exit:
        instr = Exit(how, [] if result is None else [result])
        self.add(instr)
        return instr


def _address(deref: Deref | Mistaken, what: str) -> Deref:
    if isinstance(deref, Deref):
        return deref
    advice = "`build.deref_var(variable)` gives its address" if isinstance(deref, Variable) else ""
    raise wrong(what, "a Deref", deref, advice)


def _are_numbers(lanes: tuple[object, ...]) -> bool:
    for lane in lanes:
        if not isinstance(lane, int):
            return False
    return True


@final
class CountedLoop:
    """`for (index = start; index < count; index += step)`, from 0 by 1 unless told otherwise.

    The builder stands in its body until `close`.
    """

    def __init__(
        self, builder: Builder, count: Value, start: Value | None = None, step: Value | None = None
    ) -> None:
        self.builder, self.step = builder, step
        self.outer_body, self.outer_before = builder.body, builder.before
        self.loop = loop = builder.add_loop()
        self.index = loop.head.add_phi(count.type, [start or builder.shader.zero(count.type)])
        builder.move_to_end(loop.bodies[0])
        builder.open_if(builder.op("uge", self.index, count))
        builder.jump(loop.exit)
        builder.move_to_end(loop.bodies[0])

    def close(self) -> None:
        builder, loop, index = self.builder, self.loop, self.index
        builder.jump(loop.latch)
        builder.move_to_end(loop.bodies[1])
        index.add_src(builder.op("iadd", index, self.step or builder.shader.integer(1, index.type)))
        builder.jump(loop.head)
        builder.body, builder.before = self.outer_body, self.outer_before


def result_type(op: AluOp, srcs: list[Value], widths: list[int]) -> Type | None:
    """The type that a signature gives for sources read in these widths, if they allow one.

    An integer result keeps the hint of its sources, and one of any size has 32 bits, as in NIR.
    Saved text relies on these rules.
    """
    inputs, output = op.inputs, op.output
    if len(inputs) != len(srcs) or not srcs:
        return None
    like: Type | None = None
    components = 1
    for index in range(len(inputs)):
        port = inputs[index]
        if port.shares_width:
            components = max(components, widths[index])
        if like is None and port.bit_size == SHARED_SIZE:
            like = srcs[index].type
    like = like or srcs[0].type
    components = output.width if output.width > 0 else components
    size = like.bit_size if output.bit_size == SHARED_SIZE else output.bit_size
    size = 32 if size == ANY_SIZE else size
    if size == 0 or components not in VECTOR_WIDTHS:
        return None
    kind = output.kind
    if size == 1:
        base = BOOL
    elif kind == "f" and size > 8:
        base = FLOAT
    elif size == like.bit_size and (kind == "x" or like.base != FLOAT):
        if kind == "x" and components == like.components:
            return like
        base = like.base
    else:
        base = INT if kind == "i" else UINT
    return vector(base, size, components)
