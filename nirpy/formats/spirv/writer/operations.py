"""The instructions for an ALU operation whose operands already have their SPIR-V types."""

from __future__ import annotations

from typing import Final, final

from nirpy.formats.spirv import meanings
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.writer.declarations import extended_row, lanes_id
from nirpy.formats.spirv.writer.output import unsupported
from nirpy.formats.spirv.writer.values import Values
from nirpy.ir import types
from nirpy.ir.numbers import lane_bits
from nirpy.ir.types import BOOL, FLOAT, INT, UINT, VECTOR_WIDTHS, Member, Type, vector

_DOTS: Final = {f"fdot{width}": Op.Dot for width in VECTOR_WIDTHS}
_KERNEL_TESTS: Final = ("fisfinite", "fisnormal", "fsignbit", "ford", "funord")
_GLSL: Final = {ours: name for name, ours in meanings.GLSL_FUNCTIONS.items()}
_GLSL["ffma_weak"] = "Fma"
_GLSL_NAN_AWARE: Final = {ours: name for name, ours in meanings.GLSL_NAN_AWARE.items()}
_OPENCL: Final = {ours: name for name, ours in reversed(meanings.OPENCL_FUNCTIONS.items())}
_OPENCL.update(fnormalize="normalize", fcross4="cross")
_TRINARY: Final = {ours: name for name, ours in meanings.TRINARY_FUNCTIONS.items()}
CONVERSIONS: Final = meanings.CONVERSIONS | {
    f"b2{kind}{size}": Op.Select for kind in "if" for size in (8, 16, 32, 64)
}
_PAIRED: Final = {
    "imul_high": Op.SMulExtended,
    "umul_high": Op.UMulExtended,
    "uadd_carry": Op.IAddCarry,
    "usub_borrow": Op.ISubBorrow,
}


def direct_opcode(values: Values, name: str, source: Type) -> int:
    """The core instruction for an operation whose first operand has type `source`, or 0."""
    if name == "frem" if values.out.is_kernel else name in _KERNEL_TESTS:
        return 0
    return meanings.core_opcode(name, source.bit_size == 1) or _DOTS.get(name, 0)


def emit_operation(
    values: Values, name: str, type: Type, source: Type, ids: list[int], is_exact: bool = False
) -> int:
    opcode = direct_opcode(values, name, source)
    if opcode == Op.Any or opcode == Op.All:
        return ids[0] if source.components == 1 else values.emit(opcode, type, ids)
    if values.out.suits_wgpu and type.bit_size == 1 < type.components and name in ("iand", "ior"):
        # wgpu has these two only for scalars.
        fixed = lanes_id(values.out, type, (int(name == "ior"),) * type.components)
        arms = [ids[1], fixed] if name == "iand" else [fixed, ids[1]]
        return values.emit(Op.Select, type, [ids[0]] + arms)
    if name == "fquantize2f16" and values.out.is_foreign and values.out.suits_wgpu:
        return _Expansion(values, type, source).quantize(ids[0])
    if values.out.is_foreign and name in ("irem", "imod") and not values.out.is_kernel:
        return _Expansion(values, type, source).remainder(ids[0], ids[1], name == "imod")
    if opcode:
        return values.emit(opcode, type, ids)
    if values.out.is_kernel:
        function = _OPENCL.get(name)
    else:
        function = (_GLSL_NAN_AWARE.get(name) if is_exact else None) or _GLSL.get(name)
    if function is not None:
        return emit_library(values, function, type, ids)
    if name in _TRINARY:
        values.out.extensions[meanings.TRINARY] = None
        return emit_library(values, _TRINARY[name], type, ids, meanings.TRINARY)
    return _Expansion(values, type, source).write(name, ids)


def emit_library(
    values: Values, function: str, type: Type, operands: list[int], library: str = ""
) -> int:
    library = library or (meanings.OPENCL if values.out.is_kernel else meanings.GLSL)
    head = [values.out.set_id(library), extended_row(library, function).number]
    return values.emit(Op.ExtInst, type, head + operands)


@final
class _Expansion:
    """Operations of NIR that take several instructions."""

    def __init__(self, values: Values, type: Type, source: Type) -> None:
        self.values = values
        self.type = type
        self.source = source
        self.bools = vector(BOOL, 1, source.components)

    def op(self, name: str, *ids: int) -> int:
        return emit_operation(self.values, name, self.type, self.type, list(ids), True)

    def test(self, name: str, *ids: int) -> int:
        return emit_operation(self.values, name, self.bools, self.source, list(ids))

    def select(self, condition: int, if_true: int, if_false: int) -> int:
        return self.values.emit(Op.Select, self.type, [condition, if_true, if_false])

    def number(self, number: int | float, type: Type | None = None) -> int:
        type = type or self.type
        return lanes_id(self.values.out, type, (lane_bits(number, type),) * type.components)

    def write(self, name: str, ids: list[int]) -> int:
        a, b = ids[0], ids[-1]
        if name == "frcp":
            return self.op("fdiv", self.number(1), a)
        if name == "fsat":
            return self.op("fclamp", a, self.number(0), self.number(1))
        if name == "ffract":
            return self.op("fsub", a, self.op("ffloor", a))
        if name == "isign":
            return self.op("iclamp", a, self.number(-1), self.number(1))
        if name == "fisfinite":
            return self.op("inot", self.op("ior", self.test("fisnan", a), self.test("fisinf", a)))
        if name.startswith("ball_iequal"):
            return self.values.emit(Op.All, self.type, [self.test("ieq", a, b)])
        if name.startswith("bany_inequal"):
            return self.values.emit(Op.Any, self.type, [self.test("ine", a, b)])
        if name.endswith("32") and meanings.core_opcode(name[:-2], False):
            return self.select(self.test(name[:-2], a, b), self.number(-1), self.number(0))
        if name in _PAIRED:
            return self._member(
                self.values.emit(_PAIRED[name], self._pair(self.type, self.type), ids), 1
            )
        if name in ("frexp_sig", "frexp_exp") and not self.values.out.is_kernel:
            if self.values.out.is_foreign and self.source.bit_size <= 32:
                return self._frexp(a, name == "frexp_exp")
            exponent = self.type if name == "frexp_exp" else vector(INT, 32, self.type.components)
            pair = emit_library(self.values, "FrexpStruct", self._pair(self.source, exponent), ids)
            return self._member(pair, int(name == "frexp_exp"))
        if name.endswith(("add_sat", "sub_sat")):
            return self._saturating(name, a, b)
        return self._bits(name, a, b)

    def remainder(self, a: int, b: int, has_sign_of_divisor: bool) -> int:
        """Vulkan leaves OpSRem and OpSMod undefined for a negative operand."""
        rest = self.op("isub", a, self.op("imul", self.op("idiv", a, b), b))
        if not has_sign_of_divisor:
            return rest
        zero = self.number(0)
        differs = self.test("ilt", self.op("ixor", rest, b), zero)
        moved = self.select(differs, self.op("iadd", rest, b), rest)
        return self.select(self.test("ieq", rest, zero), zero, moved)

    def quantize(self, a: int) -> int:
        """wgpu lacks OpQuantizeToF16. Packing differs from it only in keeping subnormals."""
        values, type, pair = self.values, self.type, vector(FLOAT, 32, 2)
        lanes: list[int] = []
        for index in range(type.components):
            lane = a
            if type.components > 1:
                lane = values.emit(Op.CompositeExtract, type.element, [a, index])
            twice = values.emit(Op.CompositeConstruct, pair, [lane, lane])
            packed = emit_library(values, "PackHalf2x16", types.U32, [twice])
            rounded = emit_library(values, "UnpackHalf2x16", pair, [packed])
            lanes.append(values.emit(Op.CompositeExtract, type.element, [rounded, 0]))
        whole = lanes[0] if len(lanes) == 1 else values.emit(Op.CompositeConstruct, type, lanes)
        is_subnormal = self.test("flt", self.op("fabs", whole), self.number(2.0**-14))
        return self.select(is_subnormal, self.op("fmul", whole, self.number(0)), whole)

    def _frexp(self, a: int, wants_exponent: bool) -> int:
        """wgpu cannot read FrexpStruct, so this takes the bits of a 32-bit float apart."""
        values, count = self.values, self.type.components
        single, word = vector(FLOAT, 32, count), vector(INT, 32, count)
        floats, ints = _Expansion(values, single, single), _Expansion(values, word, word)
        if self.source.bit_size != 32:
            a = values.emit(Op.FConvert, single, [a])
        is_tiny = floats.test("flt", floats.op("fabs", a), floats.number(2.0**-126))
        normal = floats.select(is_tiny, floats.op("fmul", a, floats.number(2.0**24)), a)
        bits = values.emit(Op.Bitcast, word, [normal])
        biased = ints.op("iand", ints.op("ishr", bits, ints.number(23)), ints.number(0xFF))
        # Zeros, infinities and NaNs have an exponent of all zeros or all ones.
        is_special = ints.test("ieq", ints.op("irem", biased, ints.number(0xFF)), ints.number(0))
        if wants_exponent:
            bias = ints.select(is_tiny, ints.number(126 + 24), ints.number(126))
            id = ints.select(is_special, ints.number(0), ints.op("isub", biased, bias))
            return id if self.type is word else values.emit(Op.Bitcast, self.type, [id])
        fraction = ints.op("iand", bits, ints.number(0x807FFFFF))
        half = ints.op("ior", fraction, ints.number(0x3F000000))
        id = floats.select(is_special, a, values.emit(Op.Bitcast, single, [half]))
        return id if self.type.bit_size == 32 else values.emit(Op.FConvert, self.type, [id])

    def _pair(self, first: Type, second: Type) -> Type:
        pairs = self.values.out.pair_types
        if (first, second) not in pairs:
            pairs[first, second] = types.struct("", [Member("", first), Member("", second)])
        return pairs[first, second]

    def _member(self, pair: int, index: int) -> int:
        return self.values.emit(Op.CompositeExtract, self.type, [pair, index])

    def _saturating(self, name: str, a: int, b: int) -> int:
        if name == "uadd_sat":
            return self.op("iadd", self.op("umin", a, self.op("inot", b)), b)
        if name == "usub_sat":
            return self.op("isub", self.op("umax", a, b), b)
        sign, zero = 1 << (self.type.bit_size - 1), self.number(0)
        wrapped = self.op("iadd" if name == "iadd_sat" else "isub", a, b)
        differ = self.op("ixor", b, wrapped) if name == "iadd_sat" else self.op("ixor", a, b)
        overflows = self.test("ilt", self.op("iand", self.op("ixor", a, wrapped), differ), zero)
        limit = self.select(self.test("ilt", a, zero), self.number(sign), self.number(sign - 1))
        return self.select(overflows, limit, wrapped)

    def _bits(self, name: str, a: int, b: int) -> int:
        values, type = self.values, self.type
        if name.startswith("extract_"):
            size = int(name[len("extract_u") :])
            top = self.number(type.bit_size - size)
            raised = self.op("ishl", a, self.op("isub", top, self.op("imul", b, self.number(size))))
            return self.op("ishr" if name.startswith("extract_i") else "ushr", raised, top)
        if name.endswith("_split"):
            low, high = values.emit(Op.UConvert, type, [a]), values.emit(Op.UConvert, type, [b])
            return self.op("ior", low, self.op("ishl", high, self.number(type.bit_size // 2)))
        if name.endswith("_split_y"):
            wide = vector(UINT, type.bit_size * 2, type.components)
            a = values.emit(Op.ShiftRightLogical, wide, [a, self.number(type.bit_size, wide)])
        if name.endswith(("_split_x", "_split_y")):
            return values.emit(Op.UConvert, type, [a])
        raise unsupported(
            f"a {'kernel' if values.out.is_kernel else 'shader'} has no operation {name}"
        )
