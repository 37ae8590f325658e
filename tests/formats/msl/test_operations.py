"""Each ALU operation, at each bit size, gives on the CPU what its row in the op table says."""

import math
import random
import struct

import pytest

from nirpy.ir import ALU_OPS, types
from nirpy.ir.numbers import bits_to_float, float_to_bits
from nirpy.ir.ops.alu import ANY_SIZE, ANY_WIDTH, INEXACT, PER_LANE, SHARED_SIZE
from nirpy.ir.ops.library_table import LIBRARY_ROWS

ROUNDS = 25
SLOT = 32  # bytes for each operand and each result
FLOATS = [0.0, 0.25, -0.5, 0.75, 1.0, -1.0, 1.5, -2.5, 2.5, 3.0, -7.25, 20.0]
BASES = {"f": types.FLOAT, "i": types.INT, "u": types.UINT, "x": types.UINT, "b": types.UINT}


def port_type(port, size, width):
    bits = size if port.bit_size in (SHARED_SIZE, ANY_SIZE) else port.bit_size
    lanes = width if port.width in (PER_LANE, ANY_WIDTH) else port.width
    return types.vector(types.BOOL if bits == 1 else BASES[port.kind], bits, lanes)


def cases(size):
    """Each operation that Metal has the types for, with the types of its operands and result."""
    for op in ALU_OPS.values():
        ports = [*op.inputs, op.output]
        if op.is_structural or not op.can_evaluate or op.name.startswith("vector_"):
            continue
        if op in LIBRARY_ROWS and op.name != "fround_away":  # the rest are OpenCL's or AMD's
            continue
        if size == 8 and op.name.startswith("extract_"):
            continue
        if size != 32 and all(port.bit_size > 0 for port in ports):
            continue
        for width in (1, 3) if any(port.width <= 0 for port in ports) else (1,):
            if size == 8 and any(port.kind == "f" and port.bit_size <= 0 for port in ports):
                continue
            found = [port_type(port, size, width) for port in ports]
            if all(
                type.components <= 4 and (port.kind != "f" or type.bit_size in (16, 32))
                for port, type in zip(ports, found)
            ):
                yield op, found


def lane(chooser, port, type):
    size = type.bit_size
    if port.kind == "f":
        return float_to_bits(chooser.choice(FLOATS if port.width == PER_LANE else FLOATS[:7]), size)
    if port.kind == "b":
        return chooser.choice([0, (1 << size) - 1])
    top = 1 << size - 1
    edges = [0, 1, 1, 2, 3, 7, -1, -2, -7, top, top - 1, size, chooser.getrandbits(size)]
    return chooser.choice(edges) % (1 << size)


def sample(chooser, op, inputs, output):
    """Operands for which the result is defined. But a division by zero may not trap either."""
    while True:
        operands = [
            [lane(chooser, port, type) for _ in range(type.components)]
            for port, type in zip(op.inputs, inputs)
        ]
        if "extract" in op.name or "insert" in op.name:
            limit = inputs[0].bit_size // (2 if "bitfield" in op.name else 16)
            first = -2 if "bitfield" in op.name else -1
            operands[first:] = [[bits % limit for bits in lanes] for lanes in operands[first:]]
        result = op.evaluate(operands, [type.bit_size for type in inputs], output.bit_size)
        if None not in result or op.name[1:] in ("div", "mod", "rem"):
            return operands


def stored(type):
    return types.vector(types.UINT, 32, type.components) if type.base == types.BOOL else type


def spelled(type):
    if type.base == types.BOOL:
        return f"1x{type.components}".removesuffix("x1")
    name = {types.FLOAT: "float", types.INT: "int", types.UINT: "uint"}[type.base]
    if type.components == 1:
        return f"{name}{type.bit_size}_t".removesuffix("32_t")
    return f"{name[0]}{type.bit_size}vec{type.components}".replace("32", "").replace("fvec", "vec")


def program(rows):
    """Slot by slot, the buffer holds each operation's operands and then its result."""
    members, lines = [], []
    for op, found in rows:
        operands = []
        for type in found:
            n = len(members)
            members.append(f"{spelled(stored(type))} m{n} (offset={n * SLOT})")
            lines.append(f"%p{n} = deref_struct &%data->m{n}")
            if len(operands) < len(op.inputs):
                lines.append(f"%v{n} = @load_deref (%p{n})")
                if type.base == types.BOOL:
                    lines.append(f"%b{n} = ine %v{n}, 0")
                operands.append(f"%{'b' if type.base == types.BOOL else 'v'}{n}")
        lines.append(f"{spelled(type)} %v{n} = {op.name} {', '.join(operands)}")
        if type.base == types.BOOL:
            lines.append(f"%b{n} = b2i32 %v{n}")
        lines.append(f"@store_deref (%p{n}, %{'b' if type.base == types.BOOL else 'v'}{n})")
    head = ["shader: MESA_SHADER_COMPUTE", "workgroup_size: 1, 1, 1", "struct Data (block) {"]
    middle = ["}", "decl_var ssbo Data data (desc_set=0, binding=0)", "impl main {"]
    return "\n".join([*head, *members, *middle, "%data = deref_var &data", *lines, "}"])


def slot_of(lanes, type):
    size = stored(type).bit_size // 8
    return b"".join(bits.to_bytes(size, "little") for bits in lanes).ljust(SLOT, b"\0")


def is_close(op, type, expected, actual):
    if expected is None or expected == actual:
        return True
    if type.base != types.FLOAT:
        return False
    want, got = (bits_to_float(bits, type.bit_size) for bits in (expected, actual))
    limit = (1e-5 if type.bit_size == 32 else 2e-2) if op.flags & INEXACT else 0
    is_outside_domain = math.isnan(want) and (math.isnan(got) or limit > 0)
    return is_outside_domain or math.isclose(want, got, rel_tol=limit, abs_tol=limit)


@pytest.mark.parametrize("size", [8, 16, 32, 64])
def test_operations(size, to_msl, cpu, assert_compiles):
    rows, chooser = list(cases(size)), random.Random(size)
    code, layout = to_msl(program(rows))
    assert_compiles(code)
    rounds, expected = [], []
    for _ in range(ROUNDS):
        data = b""
        for op, (*inputs, output) in rows:
            operands = sample(chooser, op, inputs, output)
            result = op.evaluate(operands, [type.bit_size for type in inputs], output.bit_size)
            data += b"".join(map(slot_of, operands, inputs)) + bytes(SLOT)
            expected.append((len(rounds), len(data) - SLOT, op, output, operands, result))
        rounds.append({(0, 0): data})
    after, wrong = cpu.run_each(code, layout, rounds), {}
    for round, start, op, type, operands, result in expected:
        step = stored(type).bit_size // 8
        for index, want in enumerate(result):
            at = start + index * step
            got = int.from_bytes(after[round][0, 0][at : at + step], "little")
            if not is_close(op, type, want, got):
                wrong[op.name] = f"{operands}, lane {index}: {got:#x}, not {want:#x}"
    assert len(rows) > 100
    assert wrong == {}


def test_integer_dot_products(to_msl, cpu, assert_compiles):
    source = """
        #extension GL_EXT_integer_dot_product : require
        layout(binding = 0) buffer Data { ivec2 a; int bytes, r[5]; };
        void main() {
            r[0] = dotEXT(a, a);
            r[1] = dotPacked4x8EXT(bytes, bytes);
            r[2] = dotPacked4x8EXT(bytes, uint(bytes));
            r[3] = int(dotPacked4x8EXT(uint(bytes), uint(bytes)));
            r[4] = dotAccSatEXT(a, a, 0x7ffffff0);
        }"""
    code, layout = to_msl(source, glsl="comp")
    assert_compiles(code)
    after = cpu.run(code, layout, {(0, 0): struct.pack("2i4b20x", -3, 4, -1, 2, 0, 0)})
    assert struct.unpack_from("5i", after[0, 0], 12) == (25, 5, -251, 65029, 0x7FFFFFFF)
