"""The rows of the intrinsics that nirpy understands, under NIR's names where it has them.

Indices keep Mesa's spelling: `atomic_op=iadd`, `execution_scope=WORKGROUP`, `memory_scope=DEVICE`,
`mem_semantics=ACQ|REL`, `mem_modes=ssbo|shared`. An atomic without `mem_semantics` is relaxed.
"""

from __future__ import annotations

from nirpy.ir.modes import (
    BUFFER_MODES,
    FUNCTION_TEMP,
    SHADER_OUT,
    SHARED,
    VISIBLE_MODES,
)
from nirpy.ir.ops.intrinsics import (
    ATOMIC,
    CAN_ELIMINATE,
    CONVERGENT,
    FENCE,
    MAY_EXIT,
    PURE,
    TEXTURE_OP,
    IntrinsicOp,
)

_ATOMIC = ATOMIC | FENCE
_OLD_ATOMICS = "add imin umin imax umax and or xor exchange fadd fmin fmax".split()


def _rows(
    names: str, srcs: str | None, flags: int = 0, reads: int = 0, writes: int = 0
) -> list[IntrinsicOp]:
    has_result = bool(flags & (CAN_ELIMINATE | ATOMIC))
    return [IntrinsicOp(name, srcs, flags, reads, writes, has_result) for name in names.split()]


def _atomics(prefix: str, address: str, modes: int) -> list[IntrinsicOp]:
    """The sources are the address, then the operand; for a swap, expected and new value."""
    plain = " ".join([f"{prefix}_atomic", *(f"{prefix}_atomic_{op}" for op in _OLD_ATOMICS)])
    swaps = f"{prefix}_atomic_swap {prefix}_atomic_comp_swap"
    return _rows(plain, address + "v", _ATOMIC, modes, modes) + _rows(
        swaps, address + "vv", _ATOMIC, modes, modes
    )


_DEREFS = [
    *_rows("load_deref", "r", CAN_ELIMINATE),
    *_rows("store_deref", "wv"),
    *_rows("copy_deref", "wr"),  # member by member: padding stays as it is
    *_rows("memcpy_deref", "wrv"),
    *_atomics("deref", "m", 0),
    *_rows("deref_atomic_load", "m", _ATOMIC),
    IntrinsicOp("deref_atomic_store", "mv", _ATOMIC, has_result=False),
    *_rows("deref_buffer_array_length deref_mode_is", "a", PURE),
    *_rows("lifetime_start lifetime_end", "a"),  # hints, which passes may drop
    *_rows("interp_deref_at_centroid", "a", PURE | CONVERGENT),
    *_rows("interp_deref_at_sample interp_deref_at_offset", "av", PURE | CONVERGENT),
]

# A block is named by its first source; the offset is in bytes. Stores take their value first.
_EXPLICIT = [
    *_rows("load_ubo", "vv", PURE),
    *_rows("load_push_constant load_uniform load_constant load_kernel_input", "v", PURE),
    *_rows("load_ssbo", "vv", CAN_ELIMINATE, BUFFER_MODES),
    *_rows("store_ssbo", "vvv", 0, 0, BUFFER_MODES),
    *_atomics("ssbo", "vv", BUFFER_MODES),
    *_rows("ssbo_atomic_load", "vv", _ATOMIC, BUFFER_MODES, BUFFER_MODES),
    IntrinsicOp("ssbo_atomic_store", "vvv", _ATOMIC, BUFFER_MODES, BUFFER_MODES, False),
    *_rows("get_ssbo_size load_vulkan_descriptor vulkan_resource_index", "v", PURE),
    *_rows("load_global", "v", CAN_ELIMINATE, BUFFER_MODES),
    *_rows("store_global", "vv", 0, 0, BUFFER_MODES),
    *_atomics("global", "v", BUFFER_MODES),
    *_rows("load_shared", "v", CAN_ELIMINATE, SHARED),
    *_rows("store_shared", "vv", 0, 0, SHARED),
    *_atomics("shared", "v", SHARED),
    *_rows("load_scratch", "v", CAN_ELIMINATE, FUNCTION_TEMP),
    *_rows("store_scratch", "vv", 0, 0, FUNCTION_TEMP),
    *_rows("load_input", "v", PURE),
    *_rows("load_interpolated_input", "vv", PURE),
    *_rows("store_output", "vv", 0, 0, SHADER_OUT),
]

_ORDERING = [
    *_rows("barrier scoped_barrier", "", FENCE | CONVERGENT),
    *_rows(
        "control_barrier memory_barrier group_memory_barrier memory_barrier_buffer "
        "memory_barrier_shared memory_barrier_image memory_barrier_tcs_patch "
        "begin_invocation_interlock end_invocation_interlock",
        "",
        CONVERGENT,
        VISIBLE_MODES,
        VISIBLE_MODES,
    ),
    *_rows("emit_vertex end_primitive", "", 0, SHADER_OUT, SHADER_OUT),  # index: stream_id
    # Where SPIR-V ends the block with one of the first two, `halt` follows it.
    *_rows("discard terminate demote", "", MAY_EXIT),
    *_rows("discard_if terminate_if demote_if", "v", MAY_EXIT),
    *_rows("is_helper_invocation", "", CAN_ELIMINATE),
]

_INVOCATION = [
    *_rows(
        "load_local_invocation_index load_local_invocation_id load_workgroup_id "
        "load_global_invocation_id load_base_global_invocation_id load_num_workgroups "
        "load_workgroup_size load_vertex_id load_vertex_id_zero_base load_instance_id "
        "load_base_instance load_frag_coord load_front_face load_barycentric_pixel "
        "load_barycentric_centroid load_barycentric_sample",
        "",
        PURE,
    ),
    *_rows("ddx ddy ddx_fine ddy_fine ddx_coarse ddy_coarse", "v", PURE | CONVERGENT),
    *_rows("fwidth fwidth_fine fwidth_coarse", "v", PURE | CONVERGENT),
    *_rows("elect", "", CAN_ELIMINATE | CONVERGENT),
    *_rows(
        "ballot reduce inclusive_scan exclusive_scan read_first_invocation vote_all vote_any",
        "v",
        CAN_ELIMINATE | CONVERGENT,
    ),
    *_rows("read_invocation shuffle", "vv", CAN_ELIMINATE | CONVERGENT),
    *_rows("convert_alu_types", "v", PURE),
]

# Sources go by `Intrinsic.roles`, Mesa's texture source names: texture_deref or texture_handle,
# sampler_deref or sampler_handle (absent if the texture is combined), coord (with the layer
# last), projector, comparator, bias, lod, min_lod, ddx, ddy, offset, ms_index; and `value`.
# The index `gather_component` completes tg4. `bounds_check` marks a txs that only guards an access.
_TEXTURES = [
    *_rows("tex txb lod", None, TEXTURE_OP | PURE | CONVERGENT),
    *_rows("txl txd txf txf_ms txs tg4 query_levels texture_samples", None, TEXTURE_OP | PURE),
    *_rows("image_load", None, TEXTURE_OP | CAN_ELIMINATE, BUFFER_MODES),
    *_rows("image_store", None, TEXTURE_OP, 0, BUFFER_MODES),
    # (texture): lets this invocation read what it wrote, which Metal does not promise otherwise.
    *_rows("image_fence", "v", 0, BUFFER_MODES, BUFFER_MODES),
    *_rows("combine_sampler", "vv", PURE),  # (texture, sampler) -> sampled texture
    *_rows("texture_of", "v", PURE),  # the reverse
    *_rows("image_texel_pointer", "avv", PURE),  # (image, coord, sample), for deref atomics
]


def _mesa_images(prefix: str, image: str) -> list[IntrinsicOp]:
    return [
        *_rows(f"{prefix}_load", image + "vvv", CAN_ELIMINATE, BUFFER_MODES),
        *_rows(f"{prefix}_store", image + "vvvv", 0, 0, BUFFER_MODES),
        *_rows(f"{prefix}_size {prefix}_samples", None, PURE),
        *_atomics(prefix, image + "vv", BUFFER_MODES),
    ]


INTRINSIC_ROWS = [
    *_DEREFS,
    *_EXPLICIT,
    *_ORDERING,
    *_INVOCATION,
    *_TEXTURES,
    *_mesa_images("image_deref", "a"),
    *_mesa_images("bindless_image", "v"),
]
