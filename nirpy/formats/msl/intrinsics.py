"""Finds the writer of each intrinsic."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from nirpy.formats.msl import accesses, library, textures
from nirpy.formats.msl.emitter import Emitter
from nirpy.formats.msl.interpolation import interpolate
from nirpy.formats.msl.subgroups import SUBGROUP_OPS, write_subgroup_op
from nirpy.formats.msl.syntax import (
    Expr,
    Line,
    braced,
    convert,
    refuse,
    reinterpret,
    truth,
)
from nirpy.ir import types
from nirpy.ir.control import Exit
from nirpy.ir.instructions import Intrinsic
from nirpy.ir.ops.intrinsic_table import SYSTEM_VALUES


def write_intrinsic(emitter: Emitter, instr: Intrinsic) -> None:
    name = instr.op.name
    writer = _WRITERS.get(name) or refuse(f"the instruction {name.partition('.')[2] or name}")
    writer(emitter, instr)


def _nothing(emitter: Emitter, instr: Intrinsic) -> None:
    """A hint, or an interlock, which the entry point's raster order group stands for."""


def _system_value(emitter: Emitter, instr: Intrinsic) -> None:
    value = emitter.builtin(SYSTEM_VALUES[instr.op.name])
    is_resized = value.type.bit_size != instr.type.bit_size
    emitter.define(instr, convert(value, instr.type) if is_resized else value)


def _derivative(emitter: Emitter, instr: Intrinsic) -> None:
    function = instr.op.name.partition("_")[0].replace("dd", "dfd")
    operand = reinterpret(emitter.expr(instr.srcs[0]), types.FLOAT)
    emitter.define(instr, Expr(f"{function}({operand.text})", operand.type))


def _discard(emitter: Emitter, instr: Intrinsic) -> None:
    """Metal's discard is a demote: the invocation goes on as a helper."""
    lines: list[Line] = ["discard_fragment();"]
    is_last = isinstance(instr.next, Exit) and not instr.srcs
    if not instr.op.name.startswith("demote"):
        if emitter.entry is None:
            refuse("an invocation that ends in a called function: run lower_halt first")
        lines += [] if is_last else emitter.epilogue
    if instr.srcs:
        lines = braced(f"if ({truth(emitter.expr(instr.srcs[0])).text})", lines)
    emitter.emit(*lines)


def _is_helper(emitter: Emitter, instr: Intrinsic) -> None:
    emitter.define(instr, Expr("simd_is_helper_thread()", types.B1))


def _table() -> dict[str, Callable[[Emitter, Intrinsic], None]]:
    groups: list[tuple[str, Callable[[Emitter, Intrinsic], None]]] = [
        ("load_deref", accesses.load),
        ("store_deref", accesses.store),
        ("copy_deref", accesses.copy),
        ("deref_buffer_array_length", accesses.array_length),
        ("deref_atomic deref_atomic_swap deref_atomic_load deref_atomic_store", accesses.atomic),
        ("barrier scoped_barrier", accesses.barrier),
        ("tex txb txl txd tex_proj txl_proj tex_sparse txl_sparse", textures.sample),
        ("tg4 tg4_general tg4_sparse", textures.gather),
        ("txf txf_ms image_load txf_sparse image_read image_sparse_read", textures.read),
        ("image_read_volatile image_sparse_read_volatile", textures.read),
        ("image_store image_write image_write_volatile", textures.write),
        ("image_fence", textures.fence),
        ("image_texel_pointer", textures.texel_pointer),
        ("txs", textures.size),
        ("query_levels texture_samples", textures.count),
        ("lod", textures.query_level),
        ("combine_sampler texture_of", textures.combine),
        ("ddx ddy ddx_fine ddy_fine ddx_coarse ddy_coarse", _derivative),
        ("fwidth fwidth_fine fwidth_coarse", _derivative),
        ("discard terminate demote discard_if terminate_if demote_if", _discard),
        ("interp_deref_at_centroid interp_deref_at_sample interp_deref_at_offset", interpolate),
        ("is_helper_invocation", _is_helper),
        ("lifetime_start lifetime_end assume", _nothing),
        ("begin_invocation_interlock end_invocation_interlock", _nothing),
        (" ".join(SYSTEM_VALUES.keys() - {"load_base_global_invocation_id"}), _system_value),
        (" ".join(SUBGROUP_OPS), write_subgroup_op),
        (" ".join(library.FORMULAS), library.write_formula),
        ("ptr_equal ptr_not_equal", library.compare_pointers),
        (" ".join(library.DOT_PRODUCTS), library.integer_dot),
        ("expect", library.expect),
        ("address_bitcast", library.cast_address),
        ("replicate", library.replicate),
        ("is_sparse_texels_resident", library.is_resident),
        ("debug_printf", library.drop_printf),
    ]
    return {name: writer for names, writer in groups for name in names.split()}


_WRITERS: Final = _table()
