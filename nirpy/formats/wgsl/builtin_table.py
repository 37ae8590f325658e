"""The overloads of the operators and of the pure built-in functions, one row each.

A row is: names, the scalars that `T` stands for, parameters, result, and the operation.

- Scalars go by letter: `I` and `F` abstract, then `i` `u` `f` `h` `b` as in `vec2i`.
- A parameter is a scalar letter or `T`, then a shape: nothing for a scalar, `*` for a scalar or a
  vector, one size for a vector, two for a matrix (columns, rows). A size is a digit, or a letter
  that means the same number throughout the row; `*` is the letter N, allowing 1.
- The operation is one name, or one each for floats, signed and unsigned (or bool). It is an IR op,
  unless the tables in `constants` and `emit.operations` say what it means. `~` swaps the
  arguments. With several names in a row, `=` is the name after an `f`.
"""

from __future__ import annotations

from typing import Final, final

from nirpy.formats.wgsl.types import ABSTRACT_INT, I32, Type, is_float

_NUMBER: Final = "IiuFfh"
_SIGNED: Final = "IiFfh"
_FLOAT: Final = "Ffh"
_INTEGER: Final = "Iiu"
_ANY: Final = "IiuFfhb"

_ARITHMETIC: Final = [
    ("+", "fadd iadd iadd"),
    ("-", "fsub isub isub"),
    ("*", "fmul imul imul"),
    ("/", "fdiv idiv udiv"),
    ("%", "frem irem umod"),
]

_OPERATORS: Final = [
    *[
        (name, _NUMBER, params, "T*", ops)
        for name, ops in _ARITHMETIC
        for params in ("T* T*", "TN T", "T TN")
    ],
    ("+", _FLOAT, "TCR TCR", "TCR", "matrix_add"),
    ("-", _FLOAT, "TCR TCR", "TCR", "matrix_subtract"),
    ("*", _FLOAT, "TCR T", "TCR", "fmat_scale"),
    ("*", _FLOAT, "T TCR", "TCR", "~fmat_scale"),
    ("*", _FLOAT, "TCR TC", "TR", "fmat_mul"),
    ("*", _FLOAT, "TR TCR", "TC", "fmat_mul"),
    ("*", _FLOAT, "TKR TCK", "TCR", "fmat_mul"),
    ("-", _SIGNED, "T*", "T*", "fneg ineg ineg"),
    ("!", "b", "T*", "T*", "inot"),
    ("~", _INTEGER, "T*", "T*", "inot"),
    ("&", _INTEGER + "b", "T* T*", "T*", "iand"),
    ("|", _INTEGER + "b", "T* T*", "T*", "ior"),
    ("^", _INTEGER, "T* T*", "T*", "ixor"),
    ("<<", _INTEGER, "T* u*", "T*", "ishl"),
    (">>", _INTEGER, "T* u*", "T*", "ishr ishr ushr"),
    ("==", _ANY, "T* T*", "b*", "feq ieq ieq"),
    ("!=", _ANY, "T* T*", "b*", "fneu ine ine"),
    ("<", _NUMBER, "T* T*", "b*", "flt ilt ult"),
    (">", _NUMBER, "T* T*", "b*", "~flt ~ilt ~ult"),
    (">=", _NUMBER, "T* T*", "b*", "fge ige uge"),
    ("<=", _NUMBER, "T* T*", "b*", "~fge ~ige ~uge"),
]

_FUNCTIONS: Final = [
    ("sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh", _FLOAT, "T*", "T*", "="),
    ("exp exp2 log log2 sqrt degrees radians ceil floor trunc fract", _FLOAT, "T*", "T*", "="),
    ("atan2 pow step", _FLOAT, "T* T*", "T*", "="),
    ("fma smoothstep", _FLOAT, "T* T* T*", "T*", "="),
    ("inverseSqrt", _FLOAT, "T*", "T*", "frsq"),
    ("round", _FLOAT, "T*", "T*", "fround_even"),
    ("saturate", _FLOAT, "T*", "T*", "fsat"),
    ("quantizeToF16", "f", "T*", "T*", "fquantize2f16"),
    ("ldexp", _FLOAT, "T* i*", "T*", "ldexp"),
    ("modf", _FLOAT, "T*", "modf", "modf"),
    ("frexp", _FLOAT, "T*", "frexp", "frexp"),
    ("mix", _FLOAT, "T* T* T*", "T*", "flrp"),
    ("mix", _FLOAT, "TN TN T", "TN", "flrp"),
    ("abs", _NUMBER, "T*", "T*", "fabs iabs mov"),
    ("sign", _SIGNED, "T*", "T*", "fsign isign isign"),
    ("min", _NUMBER, "T* T*", "T*", "fmin imin umin"),
    ("max", _NUMBER, "T* T*", "T*", "fmax imax umax"),
    ("clamp", _NUMBER, "T* T* T*", "T*", "fclamp iclamp uclamp"),
    ("select", _ANY, "T* T* b*", "T*", "choose"),
    ("select", _ANY, "TN TN b", "TN", "choose"),
    ("all", "b", "T*", "T", "ball"),
    ("any", "b", "T*", "T", "bany"),
    ("dot", _NUMBER, "TN TN", "T", "dot"),
    ("length", _FLOAT, "T*", "T", "="),
    ("distance", _FLOAT, "T* T*", "T", "="),
    ("normalize", _FLOAT, "TN", "TN", "="),
    ("cross", _FLOAT, "T3 T3", "T3", "="),
    ("reflect", _FLOAT, "TN TN", "TN", "="),
    ("refract", _FLOAT, "TN TN T", "TN", "="),
    ("faceForward", _FLOAT, "TN TN TN", "TN", "ffaceforward"),
    ("determinant", _FLOAT, "TCC", "T", "="),
    ("transpose", _FLOAT, "TCR", "TRC", "transpose"),
    ("countOneBits", "iu", "T*", "T*", "bit_count"),
    ("countLeadingZeros", "iu", "T*", "T*", "uclz"),
    ("countTrailingZeros", "iu", "T*", "T*", "uctz"),
    ("firstLeadingBit", "iu", "T*", "T*", "ifind_msb ifind_msb ufind_msb"),
    ("firstTrailingBit", "iu", "T*", "T*", "find_lsb"),
    ("reverseBits", "iu", "T*", "T*", "bitfield_reverse"),
    ("extractBits", "iu", "T* u u", "T*", "ibitfield_extract ibitfield_extract ubitfield_extract"),
    ("insertBits", "iu", "T* T* u u", "T*", "bitfield_insert"),
    ("dot4I8Packed", "u", "T T", "i", "dot_bytes"),
    ("dot4U8Packed", "u", "T T", "u", "dot_bytes"),
    ("pack4xI8", "i", "T4", "u", "pack_bytes"),
    ("pack4xU8", "u", "T4", "u", "pack_bytes"),
    ("pack4xI8Clamp", "i", "T4", "u", "pack_signed_bytes"),
    ("pack4xU8Clamp", "u", "T4", "u", "pack_unsigned_bytes"),
    ("unpack4xI8", "u", "T", "i4", "unpack_bytes"),
    ("unpack4xU8", "u", "T", "u4", "unpack_bytes"),
    ("pack4x8snorm", "f", "T4", "u", "pack_snorm_4x8"),
    ("pack4x8unorm", "f", "T4", "u", "pack_unorm_4x8"),
    ("pack2x16snorm", "f", "T2", "u", "pack_snorm_2x16"),
    ("pack2x16unorm", "f", "T2", "u", "pack_unorm_2x16"),
    ("pack2x16float", "f", "T2", "u", "pack_half_2x16"),
    ("unpack4x8snorm", "u", "T", "f4", "unpack_snorm_4x8"),
    ("unpack4x8unorm", "u", "T", "f4", "unpack_unorm_4x8"),
    ("unpack2x16snorm", "u", "T", "f2", "unpack_snorm_2x16"),
    ("unpack2x16unorm", "u", "T", "f2", "unpack_unorm_2x16"),
    ("unpack2x16float", "u", "T", "f2", "unpack_half_2x16"),
]

# Here the operation is an intrinsic, or the ALU operation of a reduction.
_SUBGROUP: Final = [
    ("subgroupAdd subgroupInclusiveAdd subgroupExclusiveAdd", "iufh", "T*", "T*", "fadd iadd iadd"),
    ("subgroupMul subgroupInclusiveMul subgroupExclusiveMul", "iufh", "T*", "T*", "fmul imul imul"),
    ("subgroupMin", "iufh", "T*", "T*", "fmin imin umin"),
    ("subgroupMax", "iufh", "T*", "T*", "fmax imax umax"),
    ("subgroupAnd", "iu", "T*", "T*", "iand"),
    ("subgroupOr", "iu", "T*", "T*", "ior"),
    ("subgroupXor", "iu", "T*", "T*", "ixor"),
    ("subgroupAll", "b", "T", "T", "vote_all"),
    ("subgroupAny", "b", "T", "T", "vote_any"),
    ("subgroupBallot", "b", "T", "u4", "ballot"),
    ("subgroupElect", "b", "", "T", "elect"),
    ("subgroupBroadcastFirst", "iufh", "T*", "T*", "read_first_invocation"),
    ("subgroupShuffleXor", "iufh", "T* u", "T*", "shuffle_xor"),
    ("subgroupShuffleUp", "iufh", "T* u", "T*", "shuffle_up"),
    ("subgroupShuffleDown", "iufh", "T* u", "T*", "shuffle_down"),
    ("quadSwapX", "iufh", "T*", "T*", "quad_swap_horizontal"),
    ("quadSwapY", "iufh", "T*", "T*", "quad_swap_vertical"),
    ("quadSwapDiagonal", "iufh", "T*", "T*", "quad_swap_diagonal"),
    *[
        (name, "iufh", params, "T*", op)
        for name, op in [
            ("subgroupShuffle", "shuffle"),
            ("subgroupBroadcast", "read_invocation"),
            ("quadBroadcast", "quad_broadcast"),
        ]
        for params in ("T* u", "T* i")
    ],
]
SUBGROUP_FUNCTIONS: Final = frozenset([name for row in _SUBGROUP for name in row[0].split()])

# These are intrinsics of the fragment stage, and never constant.
DERIVATIVES: Final = {
    name + quality: op + suffix
    for name, op in (("dpdx", "ddx"), ("dpdy", "ddy"), ("fwidth", "fwidth"))
    for quality, suffix in (("", ""), ("Fine", "_fine"), ("Coarse", "_coarse"))
}

# The `atomic_op` for signed and for unsigned.
ATOMICS: Final = {
    "atomicAdd": ("iadd", "iadd"),
    "atomicSub": ("isub", "isub"),
    "atomicMin": ("imin", "umin"),
    "atomicMax": ("imax", "umax"),
    "atomicAnd": ("iand", "iand"),
    "atomicOr": ("ior", "ior"),
    "atomicXor": ("ixor", "ixor"),
    "atomicExchange": ("xchg", "xchg"),
    "atomicCompareExchangeWeak": ("cmpxchg", "cmpxchg"),
    "atomicLoad": ("load", "load"),
    "atomicStore": ("store", "store"),
}

# The memory that each orders.
BARRIERS: Final = {
    "workgroupBarrier": "shared",
    "storageBarrier": "ssbo",
    "textureBarrier": "image",
}


@final
class Overload:
    def __init__(self, name: str, scalars: str, params: str, result: str, ops: str) -> None:
        self.name = name
        self.scalars = scalars
        self.params = params.split()
        self.result = result
        self.swapped = ops.startswith("~")
        self.ops = ["f" + name] if ops == "=" else ops.replace("~", "").split()

    def op_for(self, first: Type) -> str:
        """The operation, given the scalar of the first argument."""
        if len(self.ops) == 1 or is_float(first):
            return self.ops[0]
        return self.ops[1 if first is I32 or first is ABSTRACT_INT else 2]


def _overloads() -> dict[str, list[Overload]]:
    derivatives = [(name, "f", "T*", "T*", op) for name, op in DERIVATIVES.items()]
    table: dict[str, list[Overload]] = {}
    for names, scalars, params, result, ops in _OPERATORS + _FUNCTIONS + _SUBGROUP + derivatives:
        for name in names.split():
            table.setdefault(name, []).append(Overload(name, scalars, params, result, ops))
    return table


OVERLOADS: Final = _overloads()
