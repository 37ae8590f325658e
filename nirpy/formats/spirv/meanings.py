"""Which SPIR-V names mean the same as which of nirpy's. Reader and writer share these tables."""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv.grammar import CORE
from nirpy.ir import modes
from nirpy.ir.ops.index_table import Ordering, SyncScope

GLSL: Final = "GLSL.std.450"
OPENCL: Final = "OpenCL.std"
TRINARY: Final = "SPV_AMD_shader_trinary_minmax"


def _pairs(text: str) -> dict[str, str]:
    parts = [pair.partition("=") for pair in text.split()]
    return {part[0]: part[2] for part in parts}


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
    VectorInsertDynamic=vector_insert LessOrGreater=fneo IsNormal=fisnormal SignBitSet=fsignbit
    Ordered=ford Unordered=funord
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
ALU_NAMES: Final = {**ALU_OPCODES, **BOOL_OPCODES, **SWAPPED_OPCODES}
CONVERSIONS: Final = {
    f"{name}{size}": opcode
    for opcode, name in CONVERSION_OPCODES.items()
    for size in (8, 16, 32, 64)
}
_OPCODES: Final = {name: opcode for opcode, name in reversed(ALU_OPCODES.items())}
_FOR_BOOLS: Final = {name: opcode for opcode, name in BOOL_OPCODES.items()}
SATURATING_OPCODES: Final = _opcodes("SatConvertSToU=i2u SatConvertUToS=u2i")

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
    Round=fround PackDouble2x32=pack_64_2x32 UnpackDouble2x32=unpack_64_2x32
""")
# Only these say what NaN gives. In the IR they are the ones marked exact.
GLSL_NAN_AWARE: Final = _pairs("NMin=fmin NMax=fmax NClamp=fclamp")
GLSL_INTERPOLATION: Final = _pairs("""
    InterpolateAtCentroid=interp_deref_at_centroid InterpolateAtSample=interp_deref_at_sample
    InterpolateAtOffset=interp_deref_at_offset
""")
OPENCL_FUNCTIONS: Final = _pairs("""
    acos=facos acosh=facosh asin=fasin asinh=fasinh atan=fatan atan2=fatan2 atanh=fatanh ceil=fceil
    cos=fcos cosh=fcosh exp=fexp exp2=fexp2 fabs=fabs floor=ffloor fma=ffma fmax=fmax fmin=fmin
    fmod=frem ldexp=ldexp log=flog log2=flog2 mad=ffma_weak pow=fpow rint=fround_even rsqrt=frsq
    sin=fsin sinh=fsinh sqrt=fsqrt tan=ftan tanh=ftanh trunc=ftrunc fclamp=fclamp degrees=fdegrees
    mix=flrp radians=fradians step=fstep smoothstep=fsmoothstep sign=fsign cross=fcross
    distance=fdistance length=flength s_abs=iabs s_add_sat=iadd_sat u_add_sat=uadd_sat
    s_clamp=iclamp u_clamp=uclamp s_max=imax u_max=umax s_min=imin u_min=umin s_mul_hi=imul_high
    u_mul_hi=umul_high s_sub_sat=isub_sat u_sub_sat=usub_sat popcount=bit_count u_abs=mov
    normalize=fnormalize_or_zero fmax_common=fmax fmin_common=fmin round=fround_away ilogb=ilogb
    fdim=fdim clz=uclz ctz=uctz rotate=rotate_left bitselect=bitselect shuffle=vector_shuffle
    shuffle2=vector_shuffle2 select=vector_select s_abs_diff=uabs_isub u_abs_diff=uabs_usub
    s_mad_hi=imad_high u_mad_hi=umad_high acospi=facospi asinpi=fasinpi atanpi=fatanpi
    atan2pi=fatan2pi cbrt=fcbrt cospi=fcospi sinpi=fsinpi tanpi=ftanpi erf=ferf erfc=ferfc
    exp10=fexp10 expm1=fexpm1 hypot=fhypot lgamma=flgamma tgamma=ftgamma log10=flog10 log1p=flog1p
    powr=fpowr pown=fpown rootn=frootn copysign=fcopysign remainder=fremainder nextafter=fnextafter
    logb=flogb maxmag=fmaxmag minmag=fminmag nan=fnan s_hadd=ihadd u_hadd=uhadd s_rhadd=irhadd
    u_rhadd=urhadd s_mul24=imul24_relaxed u_mul24=umul24_relaxed s_mad24=imad24_relaxed
    u_mad24=umad24_relaxed s_mad_sat=imad_sat u_mad_sat=umad_sat s_upsample=iupsample
    u_upsample=uupsample fast_distance=fdistance_fast fast_length=flength_fast
    fast_normalize=fnormalize_or_zero_fast
""")
OPENCL_FUNCTIONS.update(
    {
        f"{precision}_{name}": f"{ours or OPENCL_FUNCTIONS[name]}_{precision}"
        for name, ours in _pairs(
            "cos divide=fdiv exp exp2 exp10 log log2 log10 powr recip=frcp rsqrt sin sqrt tan"
        ).items()
        for precision in ("half", "native")
    }
)
TRINARY_FUNCTIONS: Final = _pairs("""
    FMin3AMD=fmin3 UMin3AMD=umin3 SMin3AMD=imin3 FMax3AMD=fmax3 UMax3AMD=umax3 SMax3AMD=imax3
    FMid3AMD=fmed3 UMid3AMD=umed3 SMid3AMD=imed3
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

# Numbers, and vectors and matrices of them, that have a size but no arithmetic in the IR.
OPAQUE_TYPES: Final = _pairs("""
    OpTypeFloat=opaque_float OpTypeInt=opaque_int OpTypeVector=opaque_vector
    OpTypeVectorIdEXT=opaque_long_vector OpTypeMatrix=opaque_matrix
    OpTypeCooperativeMatrixKHR=cooperative_matrix
""")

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
    (0x20, "offsets"),
    (0x40, "ms_index"),
    (0x80, "min_lod"),
    (0x100, "available_scope"),
    (0x200, "visible_scope"),
    (0x10000, "offsets"),
)
VOLATILE_TEXEL: Final = 0x800
SIGN_EXTEND: Final = 0x1000
ZERO_EXTEND: Final = 0x2000

HINT_LETTERS: Final = "buif"
"""By scalar kind. A carried instruction's index `src_kinds` has one for each vector source, and
`x` for any other, since a pass may put a value of another kind in its place."""


def library_function(library: str, name: str, components: int) -> str:
    """The ALU operation for an extended instruction with a result of this width, or ""."""
    if library == GLSL:
        return GLSL_FUNCTIONS.get(name) or GLSL_NAN_AWARE.get(name, "")
    if library == OPENCL:
        return "fcross4" if name == "cross" and components == 4 else OPENCL_FUNCTIONS.get(name, "")
    return TRINARY_FUNCTIONS.get(name, "") if library == TRINARY else ""


def core_opcode(name: str, on_bools: bool) -> int:
    """The core instruction for an ALU operation other than a conversion, or 0."""
    for_bools = _FOR_BOOLS.get("ine" if name == "ixor" else name, 0) if on_bools else 0
    return for_bools or _OPCODES.get(name, 0)


UNDEFINED_LANE: Final = 0xFFFFFFFF  # as a component of OpVectorShuffle
