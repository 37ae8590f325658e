"""The intrinsics that are one SPIR-V instruction each. Reader and writer share this table.

A line has the intrinsic, the instruction, its operands, and any index that the instruction implies.

- A letter is the next source: `f` float, `u` unsigned, `i` signed, `n` either, `b` bool, `x` of the
  result's kind, `_` as it is.
- A digit is that constant; 3 is the subgroup scope. `N` is the result's width. A word is itself.
- `*` keeps the operands in `Intrinsic.operands`. For an image, roles follow: those of the operands
  between it and the mask of optional ones.

Of several forms of one intrinsic, the writer takes the first that the module has a capability for.
"""

from __future__ import annotations

from nirpy.ir.decorations import ROUNDING_MODES

_FORMS = """
    elect OpGroupNonUniformElect 3
    vote_all OpGroupNonUniformAll 3 _
    vote_all OpSubgroupAllKHR _
    vote_any OpGroupNonUniformAny 3 _
    vote_any OpSubgroupAnyKHR _
    vote_feq OpGroupNonUniformAllEqual 3 f
    vote_feq OpSubgroupAllEqualKHR f
    vote_ieq OpGroupNonUniformAllEqual 3 n
    vote_ieq OpSubgroupAllEqualKHR n
    quad_vote_all OpGroupNonUniformQuadAllKHR _
    quad_vote_any OpGroupNonUniformQuadAnyKHR _
    ballot OpGroupNonUniformBallot 3 _
    ballot OpSubgroupBallotKHR _
    inverse_ballot OpGroupNonUniformInverseBallot 3 u
    ballot_bitfield_extract OpGroupNonUniformBallotBitExtract 3 u u
    ballot_bit_count_reduce OpGroupNonUniformBallotBitCount 3 Reduce u
    ballot_bit_count_inclusive OpGroupNonUniformBallotBitCount 3 InclusiveScan u
    ballot_bit_count_exclusive OpGroupNonUniformBallotBitCount 3 ExclusiveScan u
    ballot_find_lsb OpGroupNonUniformBallotFindLSB 3 u
    ballot_find_msb OpGroupNonUniformBallotFindMSB 3 u
    read_first_invocation OpGroupNonUniformBroadcastFirst 3 x
    read_first_invocation OpSubgroupFirstInvocationKHR x
    shuffle OpGroupNonUniformShuffle 3 x u
    read_invocation OpGroupNonUniformBroadcast 3 x u
    read_invocation OpGroupNonUniformShuffle 3 x u
    read_invocation OpSubgroupReadInvocationKHR x n
    shuffle_xor OpGroupNonUniformShuffleXor 3 x u
    shuffle_up OpGroupNonUniformShuffleUp 3 x u
    shuffle_down OpGroupNonUniformShuffleDown 3 x u
    quad_broadcast OpGroupNonUniformQuadBroadcast 3 x u
    quad_swap_horizontal OpGroupNonUniformQuadSwap 3 x 0
    quad_swap_vertical OpGroupNonUniformQuadSwap 3 x 1
    quad_swap_diagonal OpGroupNonUniformQuadSwap 3 x 2
    rotate OpGroupNonUniformRotateKHR 3 x u
    clustered_rotate OpGroupNonUniformRotateKHR 3 x u u

    uadd_with_carry OpIAddCarry x x
    usub_with_borrow OpISubBorrow x x
    umul_extended OpUMulExtended x x
    imul_extended OpSMulExtended x x
    modf GLSL.std.450.ModfStruct x
    frexp GLSL.std.450.FrexpStruct x
    modf_deref GLSL.std.450.Modf x _
    modf_deref OpenCL.std.modf x _
    frexp_deref GLSL.std.450.Frexp x _
    frexp_deref OpenCL.std.frexp x _
    fract_deref OpenCL.std.fract x _
    sincos_deref OpenCL.std.sincos x _
    lgamma_deref OpenCL.std.lgamma_r x _
    remquo_deref OpenCL.std.remquo x x _
    load_half OpenCL.std.vload_half n _
    load_halves OpenCL.std.vload_halfn n _ N
    load_aligned_halves OpenCL.std.vloada_halfn n _ N
    prefetch OpenCL.std.prefetch _ n

    ptr_equal OpPtrEqual _ _
    ptr_not_equal OpPtrNotEqual _ _
    ptr_diff OpPtrDiff _ _
    address_bitcast OpBitcast _
    replicate OpCompositeConstructReplicateEXT x
    expect OpExpectKHR x x
    assume OpAssumeTrueKHR _
    is_sparse_texels_resident OpImageSparseTexelsResident n
    cast_from_generic OpGenericCastToPtrExplicit *
    deref_into_opaque OpAccessChain *
    group_async_copy OpGroupAsyncCopy *
    group_wait_events OpGroupWaitEvents *
    debug_printf NonSemantic.DebugPrintf.DebugPrintf *

    tex_proj OpImageSampleProjDrefImplicitLod * coord comparator
    tex_proj OpImageSampleProjImplicitLod * coord
    txl_proj OpImageSampleProjDrefExplicitLod * coord comparator
    txl_proj OpImageSampleProjExplicitLod * coord
    tex_sparse OpImageSparseSampleDrefImplicitLod * coord comparator
    tex_sparse OpImageSparseSampleImplicitLod * coord
    txl_sparse OpImageSparseSampleDrefExplicitLod * coord comparator
    txl_sparse OpImageSparseSampleExplicitLod * coord
    txf_sparse OpImageSparseFetch * coord
    tg4_sparse OpImageSparseGather * coord component
    tg4_sparse OpImageSparseDrefGather * coord comparator
    tg4_general OpImageGather * coord component
    tg4_general OpImageDrefGather * coord comparator
    image_sample OpImageSampleExplicitLod * coord
    image_read OpImageRead * coord
    image_sparse_read OpImageSparseRead * coord
    image_write OpImageWrite * coord value
    image_extent OpImageQuerySizeLod * lod
    image_extent OpImageQuerySize *
"""

_REDUCTIONS = """
    LogicalAnd=iand LogicalOr=ior LogicalXor=ixor BitwiseAnd=iand BitwiseOr=ior BitwiseXor=ixor
    IMul=imul FMul=fmul IAdd=iadd FAdd=fadd SMin=imin UMin=umin FMin=fmin SMax=imax UMax=umax
    FMax=fmax
"""
_SCANS = {"reduce": "Reduce", "inclusive_scan": "InclusiveScan", "exclusive_scan": "ExclusiveScan"}
_HALF_STORES = {"half": "vstore_half", "halves": "vstore_halfn", "aligned_halves": "vstorea_halfn"}


def _lines() -> list[str]:
    lines = _FORMS.split("\n")
    for name, _, op in [pair.partition("=") for pair in _REDUCTIONS.split()]:
        rest = f"{'b' if name.startswith('Logical') else 'x'} reduction_op={op}"
        lines.append(f"clustered_reduce OpGroupNonUniform{name} 3 ClusteredReduce {rest} u")
        for ours, how in _SCANS.items():
            lines.append(f"{ours} OpGroupNonUniform{name} 3 {how} {rest}")
            if name.endswith(("Add", "Min", "Max")):
                lines.append(f"{ours} OpGroup{name}NonUniformAMD 3 {how} {rest}")
    for signs, kinds in (("S", "i i"), ("U", "u u"), ("SU", "i u")):
        for packing in ("PackedVectorFormat4x8Bit", ""):
            lines.append(f"{signs.lower()}dot Op{signs}Dot {kinds} {packing}")
            lines.append(f"{signs.lower()}dot_sat Op{signs}DotAccSat {kinds} x {packing}")
    for ours, name in _HALF_STORES.items():
        for word, mode in ROUNDING_MODES.items():
            lines.append(f"store_{ours} OpenCL.std.{name}_r f n _ {word} rounding_mode={mode}")
        lines.append(f"store_{ours} OpenCL.std.{name} f n _")
    return lines


class Form:
    def __init__(self, line: str) -> None:
        self.intrinsic, self.instruction, *words = line.split()
        self.indices = dict([word.split("=") for word in words if "=" in word])
        self.keeps_operands = "*" in words
        self.roles = words[1:] if self.keeps_operands else []
        self.operands = [] if self.keeps_operands else [word for word in words if "=" not in word]
        self.kinds = [word for word in self.operands if word in SOURCE_KINDS]


SOURCE_KINDS = frozenset("fuinbx_")
# A shader has few of them, so a line is parsed only when it is asked for.
_LINES: dict[str, list[str]] = {}
_PARSED: dict[str, list[Form]] = {}
for _line in _lines():
    for _name in _line.split(None, 2)[:2]:
        _LINES.setdefault(_name, []).append(_line)


def forms_of(name: str) -> list[Form]:
    """Those of an intrinsic, or of an instruction."""
    if name in _LINES and name not in _PARSED:
        _PARSED[name] = [Form(line) for line in _LINES[name]]
    return _PARSED.get(name, [])
