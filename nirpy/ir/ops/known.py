"""The op tables by name, and the rows that passes test for most."""

from typing import Final

from nirpy.ir.instructions import Deref, Intrinsic
from nirpy.ir.modes import UNIFORM
from nirpy.ir.ops.alu import AluOp
from nirpy.ir.ops.alu_table import CORE_ROWS
from nirpy.ir.ops.intrinsic_table import INTRINSIC_ROWS
from nirpy.ir.ops.intrinsics import IntrinsicOp
from nirpy.ir.ops.library_table import LIBRARY_ROWS
from nirpy.ir.ops.math_table import MATH_ROWS
from nirpy.ir.values import Value

ALU_OPS: Final[dict[str, AluOp]] = {op.name: op for op in CORE_ROWS + MATH_ROWS + LIBRARY_ROWS}
INTRINSICS: Final[dict[str, IntrinsicOp]] = {op.name: op for op in INTRINSIC_ROWS}

MOV: Final = ALU_OPS["mov"]
BCSEL: Final = ALU_OPS["bcsel"]
BITCAST: Final = ALU_OPS["bitcast"]
CONSTRUCT: Final = ALU_OPS["construct"]
EXTRACT: Final = ALU_OPS["extract"]
INSERT: Final = ALU_OPS["insert"]
COPY_LOGICAL: Final = ALU_OPS["copy_logical"]
SELECT: Final = ALU_OPS["select"]
IADD: Final = ALU_OPS["iadd"]
IMUL: Final = ALU_OPS["imul"]
INTEGER_DIVISIONS: Final = frozenset(("udiv", "umod", "idiv", "imod", "irem"))

LOAD_DEREF: Final = INTRINSICS["load_deref"]
STORE_DEREF: Final = INTRINSICS["store_deref"]
COPY_DEREF: Final = INTRINSICS["copy_deref"]
MEMCPY_DEREF: Final = INTRINSICS["memcpy_deref"]
LIFETIME_START: Final = INTRINSICS["lifetime_start"]
LIFETIME_END: Final = INTRINSICS["lifetime_end"]
CONVERT_ALU_TYPES: Final = INTRINSICS["convert_alu_types"]

# They give the texture, or a texel of the texture, that their first source is.
_HANDLE_OPS: Final = {
    INTRINSICS[name] for name in "combine_sampler texture_of image_texel_pointer".split()
}
# They name a buffer by a block index. Push constants need none.
BLOCK_ACCESSES: Final = {op for op in INTRINSIC_ROWS if "ssbo" in op.name or op.name == "load_ubo"}
OFFSET_ACCESSES: Final = {*BLOCK_ACCESSES, INTRINSICS["load_push_constant"]}


def is_address_or_handle(value: Value) -> bool:
    """Is it a step of an address, or a texture or sampler as it comes from its variable?"""
    if not isinstance(value, Intrinsic):
        return isinstance(value, Deref)
    return value.deref().modes == UNIFORM if value.op is LOAD_DEREF else value.op in _HANDLE_OPS
