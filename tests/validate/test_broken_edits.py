"""One case for each rule that only an edit can break, as a faulty pass would."""

from types import SimpleNamespace

import pytest

import nirpy
from nirpy.errors import ValidationError
from nirpy.ir import Builder, Exit, Jump, modes, types
from nirpy.ir.control import RETURN
from nirpy.ir.instructions import DEREF_ARRAY
from nirpy.validate import validate_shader

TEXT = """
    struct Pair { uint a; uint b }
    decl_var shared uint counter
    decl_var uniform sampler2D image
    impl same (uint n) -> uint {
        return %n
    }
    impl main (uint x, bool c, vec2 uv) {
        decl_var Pair s = { 1, 2 }
        %s = deref_var &s
        %member = deref_struct &%s->a
        @store_deref (%member, %x)
        %whole = @load_deref (%s)
        %part = extract %whole [1]
        %sum = iadd %part, %x
        %called = call same %sum
        %image = deref_var &image
        32x4 %texel = (float32)tex %image (texture_deref), %uv (coord)
        if %c {
        }
        %merged = phi %sum, %x
        %last = ineg %merged
        switch %x {
        case 1:
        case 2:
        default:
        }
    }
"""


@pytest.fixture
def ir():
    """The shader's parts by name."""
    shader = nirpy.loads(TEXT)
    validate_shader(shader)
    same, main = shader.functions
    found = SimpleNamespace(shader=shader, same=same, main=main, x=main.params[0])
    vars(found).update({instr.name: instr for instr in main.instructions() if instr.name})
    found.store, found.branch, found.switch = found.member.next, found.merged.prev, found.last.next
    return found


def change(part, **fields):
    for name, value in fields.items():
        setattr(part, name, value)


def move(instr, before):
    instr.body.unlink(instr)
    before.body.insert(instr, before)


def end_with_jump(body, target):
    body.last.remove()
    body.insert(Jump(target))


def pointer(pointee, mode=modes.FUNCTION_TEMP, bit_size=32):
    return types.pointer(pointee, types.space(mode, bit_size))


def index_a_scalar(ir):
    builder = Builder(ir.main)
    builder.move_after(ir.member)
    builder.deref(DEREF_ARRAY, ir.member.type, [ir.member, ir.x])


EDITS = {
    # SSA
    "does not dominate this use": lambda ir: move(ir.sum, ir.part),
    "a source has been removed": lambda ir: ir.part.remove(),
    "a parameter of another function": lambda ir: ir.same.body.last.set_src(0, ir.x),
    "an instruction without a result": lambda ir: ir.sum.set_src(0, ir.store),
    "use list of a source lacks this": lambda ir: ir.last.srcs.__setitem__(0, ir.part),
    "counts 2 uses, but the function has 1": lambda ir: ir.part.add_use(ir.last),
    "counts 5 uses, but the function has 4": lambda ir: ir.x.add_use(ir.last),
    # ALU
    "iadd takes 2 sources, not 1": lambda ir: ir.sum.remove_src(1),
    "each source needs one swizzle": lambda ir: change(ir.sum, swizzles=[()]),
    "Pair has no part 2": lambda ir: change(ir.part, path=(2,)),
    "extract needs a path": lambda ir: change(ir.part, path=()),
    # Derefs
    "a deref needs a pointer type": lambda ir: change(ir.s, type=types.U32),
    "has type uint, but its variable has": lambda ir: change(ir.s, type=pointer(types.U32)),
    "has mode shared, but its variable has function_temp": lambda ir: change(
        ir.s, type=pointer(ir.s.pointee, modes.SHARED)
    ),
    "has mode shared, but its parent has function_temp": lambda ir: change(
        ir.member, type=pointer(types.U32, modes.SHARED)
    ),
    "address format is not that of its parent": lambda ir: change(
        ir.member, type=pointer(types.U32, bit_size=64)
    ),
    "has type float, but its parent gives uint": lambda ir: change(
        ir.member, type=pointer(types.F32)
    ),
    "the parent is not a deref": lambda ir: ir.member.set_src(0, ir.x),
    "Pair has no member 2": lambda ir: change(ir.member, member=2),
    "uint has no elements to index": index_a_scalar,
    # Intrinsics
    "store_deref takes 2 sources, not 1": lambda ir: ir.store.remove_src(1),
    "store_deref cannot have a result": lambda ir: change(ir.store, type=types.U32),
    "load_deref must have a result": lambda ir: change(ir.whole, type=types.VOID_TYPE),
    "source 0 of store_deref must be a deref": lambda ir: ir.store.set_src(0, ir.x),
    "the write mask is empty": lambda ir: change(ir.store, write_mask=0),
    "needs one role": lambda ir: change(ir.texel, roles=("coord",)),
    # Control
    "a body must end in a jump": lambda ir: ir.main.body.last.remove(),
    "an instruction follows a jump": lambda ir: ir.main.body.insert(Exit(RETURN, []), ir.last),
    "a phi must stand where its edges meet": lambda ir: move(ir.merged, ir.branch),
    "the phi has 1 sources for 2 edges": lambda ir: ir.merged.remove_src(1),
    "a jump's target does not enclose it": lambda ir: (
        end_with_jump(ir.main.body, ir.branch.exit) or ir.branch.exit.edges.pop()
    ),
    "may enter only the next case": lambda ir: end_with_jump(
        ir.switch.bodies[0], ir.switch.entry(2)
    ),
    "lists an edge that does not reach it": lambda ir: ir.switch.exit.edges.append(ir.branch),
    "edges are not the jumps that reach it": lambda ir: ir.switch.exit.edges.pop(),
    "a switch needs a default case": lambda ir: change(ir.switch, default=3),
    "does not fit the selector": lambda ir: change(ir.switch, cases=[(1 << 32,), (2,), ()]),
    "same takes 1 arguments, not 0": lambda ir: ir.called.remove_src(0),
    "the result of same has 1 component of 32 bits": lambda ir: change(ir.called, type=types.U64),
    # The module
    "function same is not in the shader": lambda ir: ir.shader.functions.remove(ir.same),
    "entry point main has no function": lambda ir: ir.shader.functions.remove(ir.main),
    "variable s is not declared": lambda ir: ir.main.locals.clear(),
    "variable counter is declared twice": lambda ir: ir.shader.variables.append(
        ir.shader.variables[0]
    ),
    "initializer of s is not a constant of its type": lambda ir: change(
        ir.main.locals[0], initializer=ir.shader.integer(1)
    ),
}


@pytest.mark.parametrize("rule", EDITS)
def test_edit(ir, rule):
    EDITS[rule](ir)
    with pytest.raises(ValidationError) as caught:
        validate_shader(ir.shader)
    assert rule in caught.value.rule


def test_local_of_another_function(ir):
    ir.same.locals.append(ir.main.locals.pop())
    with pytest.raises(ValidationError, match="variable s is not declared"):
        validate_shader(ir.shader)
