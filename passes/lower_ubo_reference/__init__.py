"""Turn derefs of uniform, storage and push-constant blocks into a block index and a byte offset.

    %x = @load_deref (&block.items[%i])  =>  %b = @vulkan_resource_index (0)
                                             %offset = imul %i, 16
                                             %x = @load_ubo (%b, %offset)

Loads, stores, copies, atomics and the length of an unsized array become `load_ubo`, `load_ssbo`,
`store_ssbo`, `ssbo_atomic`, `get_ssbo_size` and `load_push_constant`. A block is named by
`vulkan_resource_index`, and its variable stays declared. Aggregates are accessed vector by vector,
a column of a row-major matrix lane by lane, and a bool as 32 bits. The qualifiers of the variable
and of each member on the way go on the access. A sampler or image in a block becomes a 64-bit
handle, whose format and qualifiers go on the operation that uses it. With `clamp`, the index into
an array of blocks is kept in range.

In a Mesa dump, `raise_descriptors` runs first.

Every offset comes from the types. A block is left alone, with a message, if its layout is not
stated, if its address is passed on, or if the target could not express the result.
"""

from __future__ import annotations

from nirpy.analysis.locations import Locations
from nirpy.ir import Builder, Intrinsic, Shader
from nirpy.ir.modes import BLOCK_MODES
from nirpy.ir.ops.known import COPY_DEREF, MEMCPY_DEREF
from nirpy.manager.protocol import Context, shader_pass
from nirpy.passes import lower_memcpy
from nirpy.passes.lower_ubo_reference.accesses import AccessLowering
from nirpy.passes.lower_ubo_reference.survey import Survey
from nirpy.passes.raise_descriptors import raise_descriptors
from nirpy.rewrite.copies import MAX_UNROLLED, split_copy


def lower_ubo_reference(shader: Shader, context: Context) -> bool:
    before = context.rewrites
    if shader.is_dump:
        raise_descriptors(shader, context)
    survey = Survey(shader)
    # Copies go first, so that only loads and stores are left to address.
    if _lower_memcpys(survey, context):
        survey = Survey(shader)
    survey.report(context)
    survey.ask_for_push_constants(context)
    if _split_copies(survey, context):
        survey.refresh()
    clamp = bool(context.options.get("clamp", False))
    for function, accesses in survey.accesses.items():
        lowering = AccessLowering(function, clamp)
        for access in accesses:
            if access.op is COPY_DEREF or access.op is MEMCPY_DEREF or access.body is None:
                continue
            if survey.may_lower(access, context, "address a block by byte offset"):
                lowering.lower(access, survey.lowered_sides(access))
    survey.remove_unused_derefs(context)
    return context.rewrites != before


def _lower_memcpys(survey: Survey, context: Context) -> bool:
    progress = False
    for function, accesses in survey.accesses.items():
        builder, locations = Builder(function), Locations(function)
        for copy in accesses:
            if copy.op is MEMCPY_DEREF and _touches_known_block(survey, copy):
                limit = lower_memcpy.MAX_UNROLLED
                progress |= lower_memcpy.lower_one_memcpy(builder, locations, copy, context, limit)
    return progress


def _split_copies(survey: Survey, context: Context) -> bool:
    progress = False
    for function, accesses in survey.accesses.items():
        builder, locations = Builder(function), Locations(function)
        for copy in accesses:
            if copy.op is COPY_DEREF and survey.may_lower(copy, context, "split a block's copy"):
                split_copy(builder, locations, copy, MAX_UNROLLED)
                progress = True
    return progress


def _touches_known_block(survey: Survey, copy: Intrinsic) -> bool:
    sides = [copy.deref(0), copy.deref(1)]
    return any(side.modes & BLOCK_MODES and survey.block_of(side).is_laid_out for side in sides)


PASS = shader_pass(
    "lower_ubo_reference",
    "Turn derefs of uniform, storage and push-constant blocks into a block index and a byte offset",
    lower_ubo_reference,
    {"clamp": False},
)
