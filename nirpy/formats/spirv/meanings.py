"""Which SPIR-V names mean the same as which of nirpy's. Reader and writer share these tables."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv.grammar import CORE
from nirpy.ir import modes
from nirpy.ir.ops.index_table import Ordering, SyncScope

GLSL: Final = "GLSL.std.450"
OPENCL: Final = "OpenCL.std"


def _pairs(text: str) -> dict[str, str]:
    return {pair.partition("=")[0]: pair.partition("=")[2] for pair in text.split()}


def _opcodes(text: str) -> dict[int, str]:
    return {CORE.numbers["Op" + name]: ours for name, ours in _pairs(text).items()}


# Where two names have one meaning, the writer takes the first.
ALU_OPCODES: Final = _opcodes("""
    SNegate=ineg FNegate=fneg IAdd=iadd FAdd=fadd ISub=isub FSub=fsub IMul=imul FMul=fmul
    UDiv=udiv SDiv=idiv FDiv=fdiv UMod=umod SRem=irem SMod=imod FRem=frem FMod=fmod
    MatrixTimesScalar=fmat_scale MatrixTimesMatrix=fmat_mul VectorTimesMatrix=fmat_mul
    MatrixTimesVector=fmat_mul OuterProduct=fouter_product Transpose=transpose Any=bany All=ball
    IsNan=fisnan IsInf=fisinf IsFinite=fisfinite QuantizeToF16=fquantize2f16
    IEqual=ieq INotEqual=ine ULessThan=ult SLessThan=ilt UGreaterThanEqual=uge
    SGreaterThanEqual=ige FOrdEqual=feq FUnordEqual=fequ FOrdNotEqual=fneo FUnordNotEqual=fneu
    FOrdLessThan=flt FUnordLessThan=fltu FOrdGreaterThanEqual=fge FUnordGreaterThanEqual=fgeu
    ShiftRightLogical=ushr ShiftRightArithmetic=ishr ShiftLeftLogical=ishl BitwiseOr=ior
    BitwiseXor=ixor BitwiseAnd=iand Not=inot BitReverse=bitfield_reverse BitCount=bit_count
    BitFieldInsert=bitfield_insert BitFieldSExtract=ibitfield_extract
    BitFieldUExtract=ubitfield_extract VectorExtractDynamic=vector_extract
    VectorInsertDynamic=vector_insert LessOrGreater=fneo
""")
BOOL_OPCODES: Final = _opcodes(
    "LogicalEqual=ieq LogicalNotEqual=ine LogicalOr=ior LogicalAnd=iand LogicalNot=inot"
)
SWAPPED_OPCODES: Final = _opcodes("""
    UGreaterThan=ult SGreaterThan=ilt ULessThanEqual=uge SLessThanEqual=ige FOrdGreaterThan=flt
    FUnordGreaterThan=fltu FOrdLessThanEqual=fge FUnordLessThanEqual=fgeu
""")
# The result's bit size completes the name.
CONVERSION_OPCODES: Final = _opcodes("""
    ConvertFToU=f2u ConvertFToS=f2i ConvertSToF=i2f ConvertUToF=u2f UConvert=u2u SConvert=i2i
    FConvert=f2f
""")

GLSL_FUNCTIONS: Final = _pairs("""
    RoundEven=fround_even Trunc=ftrunc FAbs=fabs SAbs=iabs FSign=fsign SSign=isign Floor=ffloor
    Ceil=fceil Fract=ffract Radians=fradians Degrees=fdegrees Sin=fsin Cos=fcos Tan=ftan Asin=fasin
    Acos=facos Atan=fatan Sinh=fsinh Cosh=fcosh Tanh=ftanh Asinh=fasinh Acosh=facosh Atanh=fatanh
    Atan2=fatan2 Pow=fpow Exp=fexp Log=flog Exp2=fexp2 Log2=flog2 Sqrt=fsqrt InverseSqrt=frsq
    Determinant=fdeterminant MatrixInverse=fmat_inverse FMin=fmin UMin=umin SMin=imin FMax=fmax
    UMax=umax SMax=imax FClamp=fclamp UClamp=uclamp SClamp=iclamp FMix=flrp Step=fstep
    SmoothStep=fsmoothstep Fma=ffma Ldexp=ldexp PackSnorm4x8=pack_snorm_4x8
    PackUnorm4x8=pack_unorm_4x8 PackSnorm2x16=pack_snorm_2x16 PackUnorm2x16=pack_unorm_2x16
    PackHalf2x16=pack_half_2x16 UnpackSnorm2x16=unpack_snorm_2x16 UnpackUnorm2x16=unpack_unorm_2x16
    UnpackHalf2x16=unpack_half_2x16 UnpackSnorm4x8=unpack_snorm_4x8 UnpackUnorm4x8=unpack_unorm_4x8
    Length=flength Distance=fdistance Cross=fcross Normalize=fnormalize FaceForward=ffaceforward
    Reflect=freflect Refract=frefract FindILsb=find_lsb FindSMsb=ifind_msb FindUMsb=ufind_msb
""")
# Only these say what NaN gives. In the IR they are the ones marked exact.
GLSL_NAN_AWARE: Final = _pairs("NMin=fmin NMax=fmax NClamp=fclamp")
GLSL_INTERPOLATION: Final = _pairs("""
    InterpolateAtCentroid=interp_deref_at_centroid InterpolateAtSample=interp_deref_at_sample
    InterpolateAtOffset=interp_deref_at_offset
""")
# `fract` and `normalize` are absent: they differ from the rows just below 1 and at 0.
OPENCL_FUNCTIONS: Final = _pairs("""
    acos=facos acosh=facosh asin=fasin asinh=fasinh atan=fatan atan2=fatan2 atanh=fatanh ceil=fceil
    cos=fcos cosh=fcosh exp=fexp exp2=fexp2 fabs=fabs floor=ffloor fma=ffma fmax=fmax fmin=fmin
    fmod=frem ldexp=ldexp log=flog log2=flog2 mad=ffma_weak pow=fpow rint=fround_even rsqrt=frsq
    sin=fsin sinh=fsinh sqrt=fsqrt tan=ftan tanh=ftanh trunc=ftrunc fclamp=fclamp degrees=fdegrees
    mix=flrp radians=fradians step=fstep smoothstep=fsmoothstep sign=fsign cross=fcross
    distance=fdistance length=flength s_abs=iabs s_add_sat=iadd_sat u_add_sat=uadd_sat
    s_clamp=iclamp u_clamp=uclamp s_max=imax u_max=umax s_min=imin u_min=umin s_mul_hi=imul_high
    u_mul_hi=umul_high s_sub_sat=isub_sat u_sub_sat=usub_sat popcount=bit_count u_abs=mov
""")

# Intrinsics whose sources are the instruction's operands.
PLAIN_OPCODES: Final = _opcodes("""
    DPdx=ddx DPdy=ddy Fwidth=fwidth DPdxFine=ddx_fine DPdyFine=ddy_fine FwidthFine=fwidth_fine
    DPdxCoarse=ddx_coarse DPdyCoarse=ddy_coarse FwidthCoarse=fwidth_coarse EmitVertex=emit_vertex
    EndPrimitive=end_primitive DemoteToHelperInvocation=demote
    IsHelperInvocationEXT=is_helper_invocation SampledImage=combine_sampler Image=texture_of
    BeginInvocationInterlockEXT=begin_invocation_interlock
    EndInvocationInterlockEXT=end_invocation_interlock
""")
ATOMIC_OPCODES: Final = _opcodes("""
    AtomicExchange=xchg AtomicIAdd=iadd AtomicISub=isub AtomicSMin=imin AtomicUMin=umin
    AtomicSMax=imax AtomicUMax=umax AtomicAnd=iand AtomicOr=ior AtomicXor=ixor AtomicFAddEXT=fadd
    AtomicFMinEXT=fmin AtomicFMaxEXT=fmax AtomicCompareExchange=cmpxchg AtomicIIncrement=iadd
    AtomicIDecrement=isub
""")
CARRIED_TERMINATORS: Final = frozenset(
    _opcodes("IgnoreIntersectionKHR TerminateRayKHR EmitMeshTasksEXT AbortKHR")
)

STAGES: Final = _pairs("""
    Vertex=vertex TessellationControl=tess_ctrl TessellationEvaluation=tess_eval Geometry=geometry
    Fragment=fragment GLCompute=compute Kernel=kernel TaskEXT=task MeshEXT=mesh TaskNV=task
    MeshNV=mesh RayGenerationKHR=raygen IntersectionKHR=intersection AnyHitKHR=any_hit
    ClosestHitKHR=closest_hit MissKHR=miss CallableKHR=callable
""")

# The storage classes that a mode implies. Any other is named in `Space.storage`.
SHADER_STORAGE: Final = {
    "UniformConstant": modes.UNIFORM,
    "Input": modes.SHADER_IN,
    "Uniform": modes.UBO,
    "Output": modes.SHADER_OUT,
    "Workgroup": modes.SHARED,
    "Private": modes.SHADER_TEMP,
    "Function": modes.FUNCTION_TEMP,
    "PushConstant": modes.PUSH_CONST,
    "Image": modes.IMAGE,
    "StorageBuffer": modes.SSBO,
    "PhysicalStorageBuffer": modes.GLOBAL,
    "HitAttributeKHR": modes.RAY_HIT_ATTRIB,
    "TaskPayloadWorkgroupEXT": modes.TASK_PAYLOAD,
}
KERNEL_STORAGE: Final = {
    "UniformConstant": modes.CONSTANT,
    "Input": modes.SHADER_IN,
    "Workgroup": modes.SHARED,
    "CrossWorkgroup": modes.GLOBAL,
    "Private": modes.SHADER_TEMP,
    "Function": modes.FUNCTION_TEMP,
    "Generic": modes.GENERIC_MODES,
    "Image": modes.IMAGE,
}
NAMED_STORAGE: Final = {
    "CallableDataKHR": modes.SHADER_CALL_DATA,
    "IncomingCallableDataKHR": modes.SHADER_CALL_DATA,
    "RayPayloadKHR": modes.SHADER_CALL_DATA,
    "IncomingRayPayloadKHR": modes.SHADER_CALL_DATA,
    "ShaderRecordBufferKHR": modes.CONSTANT,
}

FLAG_DECORATIONS: Final = {
    "RelaxedPrecision": modes.RELAXED_PRECISION,
    "NoContraction": modes.EXACT,
    "NonUniform": modes.NON_UNIFORM,
    "NoSignedWrap": modes.NO_SIGNED_WRAP,
    "NoUnsignedWrap": modes.NO_UNSIGNED_WRAP,
}
# Restrict stays a decoration: `modes.RESTRICT` is also set where nothing was written.
ACCESS_DECORATIONS: Final = {
    "Volatile": modes.VOLATILE,
    "Coherent": modes.COHERENT,
    "NonWritable": modes.READ_ONLY,
    "NonReadable": modes.WRITE_ONLY,
}

SCOPES: Final = [
    SyncScope(name)
    for name in "CROSS_DEVICE DEVICE WORKGROUP SUBGROUP INVOCATION QUEUE_FAMILY SHADER_CALL".split()
]

# Memory semantics.
ACQUIRE: Final = 0x2
RELEASE: Final = 0x4
ACQUIRE_RELEASE: Final = 0x8
SEQUENTIAL: Final = 0x10
ORDER_BITS: Final = 0x1E
UNIFORM_MEMORY: Final = 0x40
WORKGROUP_MEMORY: Final = 0x100
CROSS_WORKGROUP_MEMORY: Final = 0x200
OUTPUT_MEMORY: Final = 0x1000
ORDERINGS: Final = {
    Ordering.ACQ: ACQUIRE | ACQUIRE_RELEASE | SEQUENTIAL,
    Ordering.REL: RELEASE | ACQUIRE_RELEASE | SEQUENTIAL,
    Ordering.SEQ_CST: SEQUENTIAL,
    Ordering.AVAILABLE: 0x2000,
    Ordering.VISIBLE: 0x4000,
    Ordering.VOLATILE: 0x8000,
}
ORDERED_MODES: Final = {
    UNIFORM_MEMORY: modes.SSBO | modes.GLOBAL,
    WORKGROUP_MEMORY: modes.SHARED | modes.TASK_PAYLOAD,
    CROSS_WORKGROUP_MEMORY: modes.GLOBAL,
    0x400: modes.OTHER,
    0x800: modes.IMAGE,
    OUTPUT_MEMORY: modes.SHADER_OUT,
}

# Memory operands.
VOLATILE_ACCESS: Final = 0x1
ALIGNED: Final = 0x2
NONTEMPORAL: Final = 0x4
MAKE_AVAILABLE: Final = 0x8
MAKE_VISIBLE: Final = 0x10
NON_PRIVATE: Final = 0x20

# Image operands, in the order of their ids.
CONST_OFFSET: Final = 0x8
OFFSET: Final = 0x10
IMAGE_OPERANDS: Final = (
    (0x1, "bias"),
    (0x2, "lod"),
    (0x4, "ddx"),
    (0x4, "ddy"),
    (CONST_OFFSET | OFFSET, "offset"),
    (0x40, "ms_index"),
    (0x80, "min_lod"),
)
SIGN_EXTEND: Final = 0x1000
ZERO_EXTEND: Final = 0x2000

HINT_LETTERS: Final = "buif"
"""By scalar kind. A carried instruction's index `src_kinds` has one for each vector source, and
`x` for any other, since a pass may put a value of another kind in its place."""
