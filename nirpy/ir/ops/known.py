"""The op tables by name, and the rows that passes test for most."""

from typing import Final

from nirpy.ir.ops.alu import AluOp
from nirpy.ir.ops.alu_table import CORE_ROWS
from nirpy.ir.ops.intrinsic_table import INTRINSIC_ROWS
from nirpy.ir.ops.intrinsics import IntrinsicOp
from nirpy.ir.ops.library_table import LIBRARY_ROWS
from nirpy.ir.ops.math_table import MATH_ROWS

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

LOAD_DEREF: Final = INTRINSICS["load_deref"]
STORE_DEREF: Final = INTRINSICS["store_deref"]
COPY_DEREF: Final = INTRINSICS["copy_deref"]
MEMCPY_DEREF: Final = INTRINSICS["memcpy_deref"]
LIFETIME_START: Final = INTRINSICS["lifetime_start"]
LIFETIME_END: Final = INTRINSICS["lifetime_end"]
