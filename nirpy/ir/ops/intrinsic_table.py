"""The rows of the intrinsics that nirpy understands, under NIR's names where it has them."""

from __future__ import annotations

from typing import Any

from nirpy.ir.modes import (
    BUFFER_MODES,
    CONSTANT,
    FUNCTION_TEMP,
    GENERIC_MODES,
    SHADER_OUT,
    SHARED,
    VISIBLE_MODES,
)
from nirpy.ir.ops import index_table as ix
from nirpy.ir.ops.indices import Index
from nirpy.ir.ops.intrinsics import (
    ATOMIC,
    CAN_ELIMINATE,
    CAN_SPECULATE,
    CONVERGENT,
    FENCE,
    MAY_EXIT,
    PURE,
    TEXTURE_OP,
    IntrinsicOp,
    unknown_intrinsic,
)

_ATOMIC = ATOMIC | FENCE
_ANYWHERE = PURE | CAN_SPECULATE
_COLLECTIVE = CAN_ELIMINATE | CONVERGENT
_ORDER = (ix.MEMORY_SCOPE, ix.MEM_SEMANTICS, ix.MEM_MODES)
_BARRIER = (ix.EXECUTION_SCOPE, *_ORDER)
_SCOPED = (ix.MEMORY_SCOPE,)
_OFFSET = (ix.BASE, ix.COMPONENT, ix.ALIGN_MUL, ix.ALIGN_OFFSET, ix.MEMORY_SCOPE)
# What the end of an atomic's name implies. Older dumps have the operation there.
_ATOMIC_NAMES = {
    **{f"_{name}": name for name in "imin umin imax umax fadd fmin fmax".split()},
    **{f"_{name}": f"i{name}" for name in ("add", "and", "or", "xor")},
    "_exchange": "xchg",
    "_swap": "cmpxchg",
    "_comp_swap": "cmpxchg",
}
_ATOMIC_OPERANDS = {"cmpxchg": "vv", "load": ""}


def _rows(
    names: str,
    srcs: str | None,
    flags: int = 0,
    reads: int = 0,
    writes: int = 0,
    indices: tuple[Index[Any], ...] = (),
    **implied: str,
) -> list[IntrinsicOp]:
    """`srcs` is a letter for each source, or a signature where all of them are plain values."""
    signature = srcs if srcs and "->" in srcs else ""
    letters = None if signature else srcs
    has_result = bool(flags & (CAN_ELIMINATE | ATOMIC))
    return [
        IntrinsicOp(
            name, letters, flags, reads, writes, has_result, None, signature, indices, implied
        )
        for name in names.split()
    ]


def _atomics(prefix: str, address: str, modes: int, accesses: bool = False) -> list[IntrinsicOp]:
    """The sources are the address, then the operand; for a swap, expected and new value."""
    indices = (ix.ATOMIC_OP, ix.UNEQUAL_SEMANTICS, ix.BASE, *_ORDER)
    rows = _rows(f"{prefix}_atomic", address + "v", _ATOMIC, modes, modes, indices)
    names = _ATOMIC_NAMES | ({"_load": "load", "_store": "store"} if accesses else {})
    for suffix, op in names.items():
        name, srcs = f"{prefix}_atomic{suffix}", address + _ATOMIC_OPERANDS.get(op, "v")
        implied = {"atomic_op": op}
        rows.append(
            IntrinsicOp(
                name, srcs, _ATOMIC, modes, modes, op != "store", None, "", indices, implied
            )
        )
    return rows


def _old_barrier(name: str, scope: str, modes: str, execution: str = "NONE") -> list[IntrinsicOp]:
    """Before it had indices for them, Mesa had a barrier for each use."""
    implied = {"execution_scope": execution, "memory_scope": scope, "mem_modes": modes}
    seen = VISIBLE_MODES
    return _rows(name, "", CONVERGENT, seen, seen, _BARRIER, mem_semantics="ACQ|REL", **implied)


_DEREFS = [
    *_rows("load_deref", "r", CAN_ELIMINATE, indices=_SCOPED),
    *_rows("store_deref", "wv", indices=_SCOPED),
    *_rows("copy_deref", "wr", indices=_SCOPED),  # member by member: padding stays as it is
    *_rows("memcpy_deref", "wrv", indices=_SCOPED),
    *_atomics("deref", "m", 0, accesses=True),
    *_rows("deref_buffer_array_length", "a", PURE),
    *_rows("deref_mode_is", "a", _ANYWHERE, indices=(ix.MEM_MODES,)),
    *_rows("lifetime_start lifetime_end", "a", indices=(ix.SIZE,)),  # hints, which passes may drop
    *_rows("interp_deref_at_centroid", "a", PURE | CONVERGENT),
    *_rows("interp_deref_at_sample interp_deref_at_offset", "av", PURE | CONVERGENT),
    # HLSL's front ends interpolate a copy of an input, until `legalize_hlsl` finds the input.
    *_rows("interp_at_centroid", "v", PURE | CONVERGENT),
    *_rows("interp_at_sample interp_at_offset", "vv", PURE | CONVERGENT),
]

# A block is named by its first source; the offset is in bytes. Stores take their value first.
_EXPLICIT = [
    *_rows("load_ubo", "vv", PURE, indices=_OFFSET),
    *_rows(
        "load_push_constant load_uniform load_constant load_kernel_input",
        "v",
        PURE,
        indices=_OFFSET,
    ),
    *_rows("load_ssbo", "vv", CAN_ELIMINATE, BUFFER_MODES, indices=_OFFSET),
    *_rows("store_ssbo", "vvv", 0, 0, BUFFER_MODES, indices=_OFFSET),
    *_atomics("ssbo", "vv", BUFFER_MODES, accesses=True),
    *_rows("get_ssbo_size load_vulkan_descriptor", "v", PURE),
    *_rows("vulkan_resource_index", "v", PURE, indices=(ix.DESC_SET, ix.BINDING)),
    *_rows("load_global", "v", CAN_ELIMINATE, BUFFER_MODES, indices=_OFFSET),
    *_rows("store_global", "vv", 0, 0, BUFFER_MODES, indices=_OFFSET),
    *_atomics("global", "v", BUFFER_MODES),
    *_rows("load_shared", "v", CAN_ELIMINATE, SHARED, indices=_OFFSET),
    *_rows("store_shared", "vv", 0, 0, SHARED, indices=_OFFSET),
    *_atomics("shared", "v", SHARED),
    *_rows("load_scratch", "v", CAN_ELIMINATE, FUNCTION_TEMP, indices=_OFFSET),
    *_rows("store_scratch", "vv", 0, 0, FUNCTION_TEMP, indices=_OFFSET),
    *_rows("load_input", "v", PURE, indices=_OFFSET),
    *_rows("load_interpolated_input", "vv", PURE, indices=_OFFSET),
    *_rows("store_output", "vv", 0, 0, SHADER_OUT, indices=_OFFSET),
]

_ORDERING = [
    *_rows("barrier scoped_barrier", "", FENCE | CONVERGENT, indices=_BARRIER),
    *_old_barrier("control_barrier", "WORKGROUP", "shared", execution="WORKGROUP"),
    *_old_barrier("memory_barrier", "DEVICE", "ssbo|global|shared|image"),
    *_old_barrier("group_memory_barrier", "WORKGROUP", "ssbo|global|shared|image"),
    *_old_barrier("memory_barrier_buffer", "DEVICE", "ssbo|global"),
    *_old_barrier("memory_barrier_shared", "WORKGROUP", "shared"),
    *_old_barrier("memory_barrier_image", "DEVICE", "image"),
    *_old_barrier("memory_barrier_tcs_patch", "WORKGROUP", "shader_out"),
    *_old_barrier("begin_invocation_interlock end_invocation_interlock", "DEVICE", "none"),
    *_rows("emit_vertex end_primitive", "", 0, SHADER_OUT, SHADER_OUT, (ix.STREAM_ID,)),
    # Where SPIR-V ends the block with one of the first two, `halt` follows it.
    *_rows("discard terminate demote", "", MAY_EXIT),
    *_rows("discard_if terminate_if demote_if", "1b*->", MAY_EXIT),
    *_rows("is_helper_invocation", "->1b*", CAN_ELIMINATE),
]

# The built-in variable that each of these reads, and its shape.
_BUILT_INS = {
    "load_local_invocation_index": ("LocalInvocationIndex", "1u*"),
    "load_local_invocation_id": ("LocalInvocationId", "3u*"),
    "load_workgroup_id": ("WorkgroupId", "3u*"),
    "load_global_invocation_id": ("GlobalInvocationId", "3u*"),
    "load_base_global_invocation_id": ("GlobalOffset", "3u*"),
    "load_num_workgroups": ("NumWorkgroups", "3u*"),
    "load_workgroup_size": ("WorkgroupSize", "3u*"),
    "load_vertex_id": ("VertexIndex", "1u*"),
    "load_base_instance": ("BaseInstance", "1u*"),
    "load_frag_coord": ("FragCoord", "4f*"),
    "load_front_face": ("FrontFacing", "1b*"),
}
SYSTEM_VALUES = {name: builtin for name, (builtin, _) in _BUILT_INS.items()}

_INVOCATION = [
    *[_rows(name, f"->{shape}", _ANYWHERE)[0] for name, (_, shape) in _BUILT_INS.items()],
    *_rows("load_vertex_id_zero_base load_instance_id", "->1u*", _ANYWHERE),
    *_rows(
        "load_barycentric_pixel load_barycentric_centroid load_barycentric_sample",
        "->2f*",
        _ANYWHERE,
    ),
    *_rows("ddx ddy ddx_fine ddy_fine ddx_coarse ddy_coarse", "f->f", PURE | CONVERGENT),
    *_rows("fwidth fwidth_fine fwidth_coarse", "f->f", PURE | CONVERGENT),
]

_SUBGROUPS = [
    *_rows("elect", "->1b*", _COLLECTIVE),
    *_rows("vote_all vote_any quad_vote_all quad_vote_any", "1b*->1b*", _COLLECTIVE),
    *_rows("vote_ieq", "Nu->1b*", _COLLECTIVE),
    *_rows("vote_feq", "Nf->1b*", _COLLECTIVE),
    *_rows("ballot", "1b*->Nu*", _COLLECTIVE),
    *_rows("inverse_ballot", "Nu->1b*", _COLLECTIVE),
    *_rows("ballot_bitfield_extract", "Nu,1u*->1b*", _COLLECTIVE),
    *_rows(
        "ballot_bit_count_reduce ballot_bit_count_inclusive ballot_bit_count_exclusive "
        "ballot_find_lsb ballot_find_msb",
        "Nu->1u*",
        _COLLECTIVE,
    ),
    *_rows(
        "read_first_invocation quad_swap_horizontal quad_swap_vertical quad_swap_diagonal",
        "x->x",
        _COLLECTIVE,
    ),
    *_rows(
        "read_invocation shuffle shuffle_xor shuffle_up shuffle_down quad_broadcast",
        "x,1u*->x",
        _COLLECTIVE,
    ),
    *_rows("rotate", "x,1u*->x", _COLLECTIVE, indices=(ix.CLUSTER_SIZE,)),
    # These two take the size of a cluster as their last source, so that it can be specialized.
    *_rows("clustered_rotate", "x,1u*,1u*->x", _COLLECTIVE),
    *_rows("clustered_reduce", "x,1u*->x", _COLLECTIVE, indices=(ix.REDUCTION_OP,)),
    *_rows("reduce", "x->x", _COLLECTIVE, indices=(ix.REDUCTION_OP, ix.CLUSTER_SIZE)),
    *_rows("inclusive_scan exclusive_scan", "x->x", _COLLECTIVE, indices=(ix.REDUCTION_OP,)),
]

_CONVERSION = (ix.SRC_TYPE, ix.DEST_TYPE, ix.ROUNDING_MODE, ix.SATURATE)
_VALUES = [
    *_rows("convert_alu_types", "x->x*", PURE, indices=_CONVERSION),
    # Lanes are extended to the result's size, and a scalar source is four bytes.
    # The `_sat` forms add a third source, saturating.
    *_rows("sdot sudot", "Ni,Ni->1i*", _ANYWHERE),
    *_rows("udot", "Nu,Nu->1u*", _ANYWHERE),
    *_rows("sdot_sat sudot_sat", "Ni,Ni,1i*->1i*", _ANYWHERE),
    *_rows("udot_sat", "Nu,Nu,1u*->1u*", _ANYWHERE),
    *_rows("ptr_equal ptr_not_equal ptr_diff", "vv", PURE),
    *_rows("address_bitcast", "v", PURE),  # between a pointer and a vector
    *_rows("cast_from_generic", "v", PURE),  # null if the address has another mode
    *_rows("deref_into_opaque", None, PURE),  # (pointer, indices...), as into a cooperative matrix
    *_rows("replicate", "v", PURE),  # a vector or an aggregate, with the source in each part
    *_rows("expect", "x,x->x", PURE),  # (value, its likely value)
    *_rows("assume", "1b->"),
    *_rows("debug_printf", None),
]

# The ALU rows that give the two results of an intrinsic. It returns them as a struct. With
# `_deref` after its name, it stores the second through its last source.
RESULT_PAIRS = {
    "uadd_with_carry": ("iadd", "uadd_carry"),
    "usub_with_borrow": ("isub", "usub_borrow"),
    "umul_extended": ("imul", "umul_high"),
    "imul_extended": ("imul", "imul_high"),
    "modf": ("fmodf_fraction", "ftrunc"),
    "frexp": ("frexp_sig", "frexp_exp"),
    "fract": ("ffract_below_one", "ffloor"),
    "sincos": ("fsin", "fcos"),
    "lgamma": ("flgamma", "fgamma_sign"),
    "remquo": ("fremainder", "fquotient_bits"),
}
_POINTED = GENERIC_MODES | BUFFER_MODES
_LIBRARY = [
    *_rows("uadd_with_carry usub_with_borrow umul_extended imul_extended", "vv", PURE),
    *_rows("modf frexp", "v", PURE),
    *[
        IntrinsicOp(f"{name}_deref", "vvw" if name == "remquo" else "vw", has_result=True)
        for name in ("modf", "frexp", "fract", "sincos", "lgamma", "remquo")
    ],
    # (index, pointer), after the value for a store. The index counts vectors, of which an aligned
    # one of three lanes has room for four.
    *_rows("load_half load_halves load_aligned_halves", "vv", CAN_ELIMINATE, _POINTED | CONSTANT),
    *_rows(
        "store_half store_halves store_aligned_halves", "vvv", 0, 0, _POINTED, (ix.ROUNDING_MODE,)
    ),
    *_rows("prefetch", "vv"),
    unknown_intrinsic("group_async_copy"),
    unknown_intrinsic("group_wait_events"),
]

# Sources go by `Intrinsic.roles`, Mesa's texture source names: texture_deref or texture_handle,
# sampler_deref or sampler_handle (absent if the texture is combined), coord (with the layer
# last), projector, comparator, bias, lod, min_lod, ddx, ddy, offset, ms_index; and `value`.
# The index `bounds_check` marks a txs that only guards an access.
_TEXEL = (ix.GATHER_COMPONENT, ix.EXTEND)
_TEXTURES = [
    *_rows("tex txb lod", None, TEXTURE_OP | PURE | CONVERGENT, indices=_TEXEL),
    *_rows(
        "txl txd txf txf_ms txs tg4 query_levels texture_samples",
        None,
        TEXTURE_OP | PURE,
        indices=_TEXEL,
    ),
    *_rows("image_load", None, TEXTURE_OP | CAN_ELIMINATE, BUFFER_MODES, indices=_TEXEL),
    *_rows("image_store", None, TEXTURE_OP, 0, BUFFER_MODES, indices=_TEXEL),
    # (texture): lets this invocation read what it wrote, which Metal does not promise otherwise.
    *_rows("image_fence", "v", 0, BUFFER_MODES, BUFFER_MODES),
    *_rows("combine_sampler", "vv", PURE),  # (texture, sampler) -> sampled texture
    *_rows("texture_of", "v", PURE),  # the reverse
    *_rows("image_texel_pointer", "avv", PURE),  # (image, coord, sample), for deref atomics
    # The rest have roles too, but no pass may change their sources: `Intrinsic.operands` describes
    # those to the format that they came from. A projector is the lane after the coordinate, and
    # a sparse result is a struct of a residency code and the texel.
    *_rows("tex_proj tex_sparse tg4_sparse tg4_general", None, PURE | CONVERGENT),
    *_rows("txl_proj txl_sparse txf_sparse image_sample image_extent", None, PURE),
    *_rows("image_read image_sparse_read", None, CAN_ELIMINATE, BUFFER_MODES),
    *_rows("image_write", None, 0, 0, BUFFER_MODES),
    *[
        IntrinsicOp(f"image_{name}_volatile", None, CONVERGENT, BUFFER_MODES, BUFFER_MODES)
        for name in ("read", "sparse_read", "write")
    ],
    *_rows("is_sparse_texels_resident", "1u->1b*", _ANYWHERE),
]


def _mesa_images(prefix: str, image: str) -> list[IntrinsicOp]:
    return [
        *_rows(f"{prefix}_load", image + "vvv", CAN_ELIMINATE, BUFFER_MODES, 0, (ix.IMAGE_ARRAY,)),
        *_rows(f"{prefix}_store", image + "vvvv", 0, 0, BUFFER_MODES, (ix.IMAGE_ARRAY,)),
        *_rows(f"{prefix}_size {prefix}_samples", None, PURE),
        *_atomics(prefix, image + "vv", BUFFER_MODES),
    ]


INTRINSIC_ROWS = [
    *_DEREFS,
    *_EXPLICIT,
    *_ORDERING,
    *_INVOCATION,
    *_SUBGROUPS,
    *_VALUES,
    *_LIBRARY,
    *_TEXTURES,
    *_mesa_images("image_deref", "a"),
    *_mesa_images("bindless_image", "v"),
]
