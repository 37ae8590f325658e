"""What the builder makes computes the right values, and is valid SPIR-V before and after -O."""

import struct

import pytest

import nirpy
from nirpy import IntrinsicOp, ShaderBuilder
from nirpy.interp import execute
from nirpy.ir import ALU_OPS, PURE, types
from nirpy.ir.ops.library_table import LIBRARY_ROWS
from nirpy.ir.types import B1, F32, I32, U32, UNSIZED, Member
from nirpy.testing import run_checked

WORDS = types.array(U32, UNSIZED)
VEC4 = types.resized(F32, 4)


def words(*numbers):
    return struct.pack(f"{len(numbers)}I", *numbers)


@pytest.fixture
def forms(tools):
    """A shader as built, and as read from SPIR-V with and without -O."""

    def written(shader):
        module = nirpy.dumps(shader, "spv")
        tools.validate(module)
        return nirpy.loads(module)

    def of(builder):
        shader = builder.finish()
        return [shader, written(shader), written(nirpy.loads(run_checked("O", shader)))]

    return of


def test_loop_with_break_continue_and_else(forms):
    b = ShaderBuilder()
    data = b.buffer("data", WORDS, binding=0)
    sums = b.buffer("sums", types.array(U32, 2), binding=1)
    with b.entry_point():
        i = b.local("i", U32)
        b.store(i, 0)
        with b.loop():
            with b.if_(b.op("uge", b.load(i), b.length(data))):
                b.break_()
            number = b.load(b.at(data, b.load(i)))
            b.store(i, b.op("iadd", b.load(i), 1))
            with b.if_(b.op("ieq", number, 100)):
                b.continue_()
            with b.if_(b.op("ieq", b.op("iand", number, 1), 0)):
                b.atomic("iadd", b.at(sums, 0), number)
            with b.else_():
                b.atomic("iadd", b.at(sums, 1), number)
    for shader in forms(b):
        run = execute(shader, buffers={0: words(1, 2, 100, 4, 7), 1: words(0, 0)})
        assert run.buffer(1).integers() == [6, 8]


def test_function_returns_from_a_loop_and_code_after_a_jump_is_dropped(forms):
    b = ShaderBuilder()
    data = b.buffer("data", WORDS, binding=0)
    with b.function("next_power", {"n": U32}, U32) as next_power:
        power = b.local("power", U32)
        b.store(power, 1)
        with b.loop():
            with b.if_(b.op("uge", b.load(power), next_power.params[0])):
                b.return_(b.load(power))
                with b.if_(True):
                    b.store(b.at(data, 1), 99)
                    b.break_()
            b.store(power, b.op("ishl", b.load(power), 1))
    with b.entry_point():
        b.store(b.at(data, 0), b.call(next_power, b.op("iand", b.load(b.at(data, 0)), 0xFF)))
    for shader in forms(b):
        assert execute(shader, buffers={0: words(37, 5)}).buffer(0).integers() == [64, 5]


def test_workgroup_shares_memory_across_a_barrier(forms):
    b = ShaderBuilder()
    data, tile = b.buffer("data", WORDS, binding=0), b.shared("tile", types.array(U32, 4))
    with b.entry_point(workgroup_size=(4,)):
        me = b.load(b.builtin("LocalInvocationIndex"))
        b.store(b.at(tile, me), b.load(b.at(data, me)))
        b.barrier()
        b.store(b.at(data, me), b.load(b.at(tile, b.op("isub", 3, me))))
    for shader in forms(b):
        assert execute(shader, buffers={0: words(1, 2, 3, 4)}).buffer(0).integers() == [4, 3, 2, 1]


def test_aggregate_moves_between_std140_a_local_and_std430(forms):
    pair = types.array(U32, 2)
    record = types.struct("Record", [Member("tag", U32), Member("pair", pair)])
    b = ShaderBuilder()
    source, target = b.uniform("source", record, binding=0), b.buffer("target", record, binding=1)
    with b.entry_point():
        copy = b.local("copy", record)
        b.store(copy, b.load(source))
        b.store(b.at(copy, "tag"), 9)
        b.store(target, b.load(copy))
    for shader in forms(b):
        run = execute(shader, buffers={0: words(*range(12)), 1: words(0, 0, 0)})
        assert run.buffer(1).integers() == [9, 4, 8]


def test_vertex_shader_with_swizzles_and_scalars_among_vectors(forms):
    b = ShaderBuilder()
    position = b.input("position", VEC4, location=0)
    with b.entry_point(stage="vertex"):
        flipped = b.swizzle(b.load(position), "wzyx")
        b.store(b.builtin("Position"), b.op("ffma", flipped, 2, b.constant([0, 0, 0, 0.5], VEC4)))
    for shader in forms(b):
        run = execute(shader, inputs={0: struct.pack("4f", 1, 2, 3, 4)})
        assert run.output("Position").floats() == [8, 6, 4, 2.5]


def test_fragment_shader_discards_in_a_callee(forms):
    b = ShaderBuilder()
    kind, colour = b.input("kind", I32, location=0), b.output("colour", VEC4, location=0)
    with b.function("clip", {"hidden": B1}) as clip, b.if_(clip.params[0]):
        b.discard()
    with b.entry_point(stage="fragment"):
        b.store(colour, b.load(b.builtin("FragCoord")))
        b.call(clip, b.op("ilt", b.load(kind), 0))
        b.store(b.at(colour, 3), b.bitcast(b.constant(0x3F800000, U32), F32))
    for shader in forms(b):
        assert execute(shader, inputs={0: struct.pack("i", -1)}).discarded
        assert execute(shader, inputs={0: words(1)}).output(0).floats()[3] == 1.0


def test_derivative_is_written_as_spirv(forms):
    b = ShaderBuilder()
    edge = b.output("edge", VEC4, location=0)
    with b.entry_point(stage="fragment"):
        b.store(edge, b.derivative("fwidth_fine", b.load(b.builtin("FragCoord"))))
    assert all("@fwidth_fine" in nirpy.dumps(shader) for shader in forms(b))


def test_own_intrinsic_runs_by_its_meaning():
    twice = IntrinsicOp("twice", "v", PURE, evaluate=lambda x: [2 * x[0]])
    b = ShaderBuilder()
    cell = b.buffer("cell", U32, binding=0)
    with b.entry_point():
        b.store(cell, b.intrinsic(twice, b.load(cell), type=U32))
    assert execute(b.finish(), buffers={0: words(21)}).buffer(0).integers() == [42]


def operand(b, vector, port, width):
    value = b.swizzle(vector, "xyzw"[: port.width if port.width > 0 else width])
    if port.kind == "b":
        return b.op("ine", value, 0)
    return b.op(f"u2{'f' if port.kind == 'f' else 'u'}{max(port.bit_size, 0) or 32}", value)


@pytest.mark.parametrize("width", [1, 3])
def test_each_operation_is_refused_or_gives_valid_spirv(width, tools):
    b, refused = ShaderBuilder(), set()
    source = b.buffer("source", types.resized(U32, 4), binding=0)
    with b.entry_point():
        vector = b.load(source)
        for name, op in ALU_OPS.items():
            if not op.is_structural and max(port.width for port in [op.output, *op.inputs]) <= 4:
                try:
                    result = b.op(name, *(operand(b, vector, port, width) for port in op.inputs))
                    b.store(b.local(name, result.type), result)
                except nirpy.UsageError:
                    refused.add(name)
    library = {op.name for op in LIBRARY_ROWS}
    assert refused - library <= {"b32csel", "vector_extract", "vector_insert"}
    tools.validate(nirpy.dumps(b.finish(), "spv"))


@pytest.mark.parametrize("step, is_plain", [(1, True), (2, False)])
def test_loop_that_steps_before_its_test_is_plain_in_metal_unless_it_may_wrap(step, is_plain):
    b = ShaderBuilder()
    data = b.buffer("data", WORDS, binding=0)
    with b.entry_point():
        k, end = b.local("k", U32), b.load(b.at(data, 0))
        b.store(k, 0)
        with b.loop():
            b.store(k, b.op("iadd", b.load(k), step))
            with b.if_(b.op("uge", b.load(k), end)):
                b.break_()
            b.store(b.at(data, b.load(k)), 1)
    shader = b.finish()
    nirpy.optimize(shader)
    assert ("guard_high" not in nirpy.dumps(shader, "msl")) == is_plain
