"""Each feature of the builder gives the expected values in the interpreter, from NIR text, as
valid SPIR-V on the Vulkan driver, and as Metal on the CPU, without and with -O."""

import pytest

import nirpy
from nirpy import ShaderBuilder
from nirpy.interp import execute
from nirpy.ir import types
from nirpy.ir.types import F32, I32, U32, UNSIZED, Member
from tests.formats.msl.conftest import assert_compiles, cache, clang, compiler, cpu  # noqa: F401
from tests.formats.wgsl.conftest import vulkan  # noqa: F401

np = pytest.importorskip("numpy")
from tests.support.webgpu import Buffer, Job, Sampler, Texture  # noqa: E402


@pytest.fixture
def agrees(tools, vulkan, cpu):  # noqa: F811
    """Binding 0 starts as `start`, and must end as `expected`. Gives the optimized shader."""

    def check(builder, start, expected, constants=None, pushed=b""):
        shader, data, constants = builder.finish(), start.tobytes(), constants or {}
        results = []
        for pipeline in ("", "O"):
            nirpy.optimize(shader, pipeline)
            module = nirpy.dumps(shader, "spv")
            tools.validate(module)
            for form in (shader, nirpy.loads(nirpy.dumps(shader)), nirpy.loads(module)):
                run = execute(
                    form, buffers={0: data}, specialization=constants, push_constants=pushed
                )
                results.append(bytes(run.buffer(0)))
            job = Job("main", 1, {(0, 0): Buffer("storage", data, {})})
            packed = {id: np.uint32(value).tobytes() for id, value in constants.items()}
            results.append(vulkan.run(module, job, packed, pushed)[0, 0])
        code, layout = nirpy.dumps(shader, "msl"), nirpy.msl_binding_map(shader)
        contents = {(0, 0): data} | ({None: pushed} if pushed else {})
        given = {str(id): value for id, value in constants.items()}
        size = nirpy.reflect(nirpy.specialize(shader, given, freeze=True)).entry_points[0]
        results.append(cpu.run(code, layout, contents, None, 1, given, size.workgroup_size)[0, 0])
        for result in results:
            assert np.frombuffer(result, start.dtype).tolist() == list(expected)
        return shader

    return check


def with_buffer(type):
    b = ShaderBuilder()
    return b, b.buffer("data", types.array(type, UNSIZED), binding=np.int64(0))


def mix(b, address, value):
    b.store(address, b.op("iadd", b.op("imul", b.load(address), 3), value))


def mixed(start, numbers):
    for number in numbers:
        start = (start * 3 + number) % 2**32
    return start


def test_counted_loops_count_as_range_does(agrees):
    b, data = with_buffer(U32)
    top = 2**31 - 1
    with b.entry_point():
        five, three = b.load(b.at(data, 0)), b.load(b.at(data, 1))
        loops = [
            ([np.int32(4)], range(4)),
            ([three, five], range(3, 5)),
            ([five, three], []),
            ([five, -1, -1], range(5, -1, -1)),
            ([five, 0, -2], range(5, 0, -2)),  # an unsigned counter would wrap
            ([top - 4, top, 3], range(top - 4, top, 3)),  # and here a signed one
            ([-4, five, three], range(-4, 5, 3)),
            ([five, five, 2], []),
        ]
        for index, (bounds, _) in enumerate(loops, 2):
            with b.for_(*bounds) as counter:
                mix(b, b.at(data, index), counter)
    agrees(b, np.uint32([5, 3] + [1] * 8), [5, 3, *(mixed(1, each) for _, each in loops)])


def test_continue_parts_and_switch(agrees):
    b, data = with_buffer(I32)
    with b.entry_point():
        n = b.local("n", I32)
        b.store(n, -2)
        with b.while_(lambda: b.op("ilt", b.load(n), b.load(b.at(data, 0)))):
            with b.switch(b.load(n)):
                with b.case(-1, 3):
                    b.continue_()
                with b.default():
                    with b.if_(b.op("ieq", b.load(n), 1)):
                        b.break_switch()
                    mix(b, b.at(data, 1), 10)
                with b.case(np.int8(5)):
                    b.break_()
            mix(b, b.at(data, 1), b.load(n))
            with b.continuing():
                b.store(n, b.op("iadd", b.load(n), 1))
        with b.switch(b.load(n)), b.case(5):
            b.store(b.at(data, 0), 0)
    agrees(b, np.int32([9, 0]), [0, mixed(0, [10, -2, 10, 0, 1, 10, 2, 10, 4])])


def test_constants_of_every_kind(agrees):
    b, data = with_buffer(F32)
    params = b.push_constants("params", types.struct("P", [Member("n", U32), Member("by", F32)]))
    side = b.spec_constant("side", U32, np.uint8(2), id=7)
    squares = b.shared("squares", b.array(F32, b.spec_op("imul", side, 2)))
    table = b.table("table", types.array(types.resized(F32, 2), np.int64(3)), np.eye(3, 2) + 0.5)
    with b.entry_point(workgroup_size=[side]):
        i = b.load(b.builtin("LocalInvocationIndex"))
        mirrored = b.op("isub", b.op("isub", b.length(squares), 1), i)
        b.store(b.at(squares, mirrored), b.load(b.at(table, i, b.load(b.at(params, "n")))))
        b.barrier()
        scaled = b.op("fmul", b.load(b.at(squares, b.op("iadd", i, side))), np.float32(2))
        b.store(b.at(data, i), b.op("fmul", scaled, b.load(b.at(params, "by"))))
    pushed = np.uint32(0).tobytes() + np.float32(10).tobytes()
    agrees(b, np.zeros(4, np.float32), [10, 10, 30, 0], {7: 3}, pushed)


def test_atomics_and_subgroups(agrees):
    """The results do not depend on the size of a subgroup."""
    b = ShaderBuilder()
    members = [Member(name, F32) for name in ("sum", "low", "high", "swapped")]
    data = b.buffer("data", types.struct("Data", members), binding=0)
    winners = b.shared("winners", U32)
    with b.entry_point(workgroup_size=(8,)):
        i = b.load(b.builtin("LocalInvocationIndex"))
        number = b.op("u2f32", i)
        with b.if_(b.op("ieq", i, 0)):
            b.store(winners, 0)
        b.barrier()
        together = b.subgroup("reduce", number, op="fadd")
        with b.if_(b.subgroup("elect")):
            b.atomic("fadd", b.at(data, "sum"), together)
        b.atomic("fmin", b.at(data, "low"), number)
        b.atomic("fmax", b.at(data, "high"), number)
        with b.if_(b.op("ieq", b.compare_exchange(winners, 0, 1), 0)):
            b.atomic("fadd", b.at(data, "sum"), b.atomic("xchg", b.at(data, "swapped"), 0.5))
    agrees(b, np.float32([0, 3, 3, 100]), [128, 0, 7, 0.5])


def test_every_subgroup_operation_is_valid(tools, vulkan, assert_compiles):  # noqa: F811
    from nirpy.building.subgroups import _SIGNATURES

    b, data = with_buffer(U32)
    with b.entry_point(workgroup_size=(8,)):
        names = ["SubgroupSize", "SubgroupId", "NumSubgroups", "SubgroupLocalInvocationId"]
        results = [b.load(b.builtin(name)) for name in names]
        lane = results[-1]
        for name, (wanted, _) in _SIGNATURES.items():
            own = b.op("u2f32", lane) if name == "vote_feq" else lane
            operands = [b.constant(t.is_bool or 1, t) if t else own for t in wanted]
            op = "umax" if name == "reduce" or "scan" in name else ""
            results.append(b.subgroup(name, *operands, op=op))
        results.append(b.subgroup("reduce", lane, op="iadd", cluster_size=4))
        results.append(b.subgroup("read_invocation", lane, results[1]))
        results.append(b.subgroup("reduce", b.op("ieq", lane, 0), op="ior"))
        b.barrier("subgroup")
        for index, result in enumerate(results):
            word = b.op("b2i32", result) if result.type.is_bool else b.swizzle(result, "x")
            b.atomic("umax", b.at(data, index), word)
    shader, blank = b.finish(), bytes(4 * len(results))
    module = nirpy.dumps(shader, "spv")
    tools.validate(module)
    assert_compiles(nirpy.dumps(shader, "msl"))
    assert execute(shader, buffers={0: blank}).buffer(0).integers()[:4] == [1, 7, 8, 0]
    job = Job("main", 1, {(0, 0): Buffer("storage", blank, {})})
    size, last, count = np.frombuffer(vulkan.run(module, job)[0, 0], np.uint32)[:3]
    assert count == last + 1 == -(-8 // int(size))


def test_textures(tools, vulkan, assert_compiles):  # noqa: F811
    b = ShaderBuilder()
    source, nearest = b.texture("source", binding=0), b.sampler("nearest", binding=1)
    target = b.storage_texture("target", "Rgba32f", binding=2)
    with b.entry_point(workgroup_size=(4, 2)):
        here = b.swizzle(b.load(b.builtin("GlobalInvocationId")), "xy")
        size = b.texture_size(source)
        centre = b.op("fdiv", b.op("fadd", b.op("u2f32", here), 0.5), b.op("i2f32", size))
        mirrored = b.op("isub", b.op("isub", b.texture_size(target), 1), here)
        both = b.op("fadd", b.sample(source, nearest, centre, 0), b.load_texel(source, mirrored))
        b.store_texel(target, here, b.op("fmul", both, b.load_texel(target, here)))
    shader = b.finish()
    texels = np.arange(32, dtype=np.float32).reshape(2, 4, 4)
    expected = ((texels + texels[::-1, ::-1]) * (texels + 1)).ravel().tolist()
    resources = {
        (0, 0): Texture("", "rgba32float", "2d", (4, 2, 1), 1, [texels.tobytes()], {}),
        (0, 1): Sampler(False),
        (0, 2): Texture("read-write", "rgba32float", "2d", (4, 2, 1), 1, [bytes(texels + 1)], {}),
    }
    for pipeline in ("", "O"):
        nirpy.optimize(shader, pipeline)
        module = nirpy.dumps(shader, "spv")
        tools.validate(module)
        for form in (nirpy.loads(nirpy.dumps(shader)), nirpy.loads(module)):
            assert execute(form, images={0: texels, 2: texels + 1}).image(2).floats() == expected
        written = vulkan.run(module, Job("main", 1, resources))[0, 2]
        assert np.frombuffer(written, np.float32).tolist() == expected
    assert_compiles(nirpy.dumps(shader, "msl"))


def test_every_shape_of_texture_is_valid(tools, assert_compiles):  # noqa: F811
    b, bindings = ShaderBuilder(), iter(range(1, 99))
    sampler, out = b.sampler("s", binding=0), b.output("out", types.resized(F32, 4), location=0)
    with b.entry_point(stage="fragment"):
        for dim, arrayed in [("1D", 0), ("1D", 1), ("2D", 1), ("3D", 0), ("Cube", 0), ("Cube", 1)]:
            shape = {"dim": dim, "arrayed": arrayed}
            texture = b.texture("t", binding=next(bindings), **shape)
            b.store(out, b.sample(texture, sampler, 0.5))
            b.store(out, b.sample(texture, sampler, 0.5, lod=0))
            size = b.texture_size(texture)
            if dim != "Cube":
                image = b.storage_texture(
                    "i", "R32i", binding=next(bindings), access="write", **shape
                )
                b.store_texel(image, size, b.op("f2i32", b.load_texel(texture, size)))
    shader = b.finish()
    tools.validate(nirpy.dumps(shader, "spv"))
    assert_compiles(nirpy.dumps(shader, "msl"))


def test_hints_and_positions_reach_the_outputs(tools):
    b, data = with_buffer(F32)
    with b.entry_point():
        for unroll in (True, False):
            b.position("kernel.py", 12, 4)
            with b.for_(8, unroll=unroll) as i:
                with b.if_(b.op("flt", b.load(b.at(data, i)), 0)):
                    b.continue_()
                product = b.op("fmul", b.load(b.at(data, i)), 3, exact=True)
                b.store(b.at(data, i), b.op("fadd", product, 1, exact=True))
    shader = b.finish()
    assert " Unroll" in tools.disassemble(nirpy.dumps(shader, "spv"))
    nirpy.optimize(shader)
    module, text = nirpy.dumps(shader, "spv"), nirpy.dumps(shader)
    tools.validate(module)
    assert "fmul!" in text and 'source "kernel.py":12:4' in text
    for wanted in ("DontUnroll", "NoContraction", "kernel.py", "OpLine"):
        assert wanted in tools.disassemble(module)
    assert "guard_high" not in nirpy.dumps(shader, "msl")


def test_each_entry_point_has_its_own_specialized_size(tools):
    b = ShaderBuilder()
    side = b.spec_constant("side", U32, 4, id=0)
    for name, size in {"wide": (side, 2), "fixed": (3,)}.items():
        with b.entry_point(name, workgroup_size=size):
            pass
    shader = b.finish()
    tools.validate(nirpy.dumps(shader, "spv"), "vulkan1.3")
    entries = nirpy.reflect(nirpy.specialize(shader, {"side": 8})).entry_points
    assert [entry.workgroup_size for entry in entries] == [(8, 2, 1), (3, 1, 1)]
