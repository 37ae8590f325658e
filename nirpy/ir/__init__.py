"""The IR: what a pass reads and edits. Type constructors are in `types`, masks in `modes`."""

from nirpy.ir import (
    block_layout,
    control,
    decorations,
    instructions,
    layout,
    modes,
    numbers,
    ops,
    types,
    values,
)
from nirpy.ir.builder import Builder
from nirpy.ir.clone import clone_shader
from nirpy.ir.control import Body, Construct, Exit, If, Join, Jump, Loop, Phi, Scope, Switch
from nirpy.ir.instructions import Alu, Call, Deref, Instr, Intrinsic
from nirpy.ir.ops.alu import AluOp
from nirpy.ir.ops.intrinsics import (
    CAN_ELIMINATE,
    CAN_REORDER,
    CONVERGENT,
    MAY_EXIT,
    PURE,
    IntrinsicOp,
)
from nirpy.ir.ops.known import ALU_OPS, INTRINSICS
from nirpy.ir.restrict import DECLARED_ALIASED
from nirpy.ir.shader import EntryPoint, Function, Shader, Target
from nirpy.ir.types import Type
from nirpy.ir.values import Const, Declaration, Decoration, Param, Source, Undef, Value, Variable

__all__ = [
    "ALU_OPS",
    "CAN_ELIMINATE",
    "CAN_REORDER",
    "CONVERGENT",
    "DECLARED_ALIASED",
    "INTRINSICS",
    "MAY_EXIT",
    "PURE",
    "Alu",
    "AluOp",
    "Body",
    "Builder",
    "Call",
    "Const",
    "Construct",
    "Declaration",
    "Decoration",
    "Deref",
    "EntryPoint",
    "Exit",
    "Function",
    "If",
    "Instr",
    "Intrinsic",
    "IntrinsicOp",
    "Join",
    "Jump",
    "Loop",
    "Param",
    "Phi",
    "Scope",
    "Shader",
    "Source",
    "Switch",
    "Target",
    "Type",
    "Undef",
    "Value",
    "Variable",
    "block_layout",
    "clone_shader",
    "control",
    "decorations",
    "instructions",
    "layout",
    "modes",
    "numbers",
    "ops",
    "restrict",
    "types",
    "values",
]
