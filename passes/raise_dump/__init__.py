"""Replace the forms that only Mesa has by those that SPIR-V and Metal can express.

    decl_var uniform uint64_t #0 (0, 0, 0)    =>  impl k (ptr<global uint> out)
    %t = @image_deref_load (%i, %xyzw, ...)   =>  %t = (float32)image_load %i (texture_deref), ...

A kernel's argument variables become parameters, image intrinsics texture operations, and system
values built-in variables. Casts that
change nothing go, with Mesa's own qualifiers and the resources and built-ins that nothing uses.
`non-uniform` moves from an access to its address, and `coherent` to its variable. A private struct
gets just the members that the dump shows. Each new form means what the old one did.
The writers run this pass by themselves, after `raise_descriptors`.

It does nothing to a shader that Mesa did not print. What has no other form, such as a driver's
intrinsic, stays for the writer to refuse by name.
"""

from __future__ import annotations

from nirpy.ir import Deref, Intrinsic, Shader
from nirpy.ir.modes import SHADER_OUT
from nirpy.ir.ops.index_table import EXECUTION_SCOPE, MEM_MODES, MEMORY_SCOPE, SyncScope
from nirpy.ir.ops.intrinsics import TEXTURE_OP
from nirpy.manager.protocol import Context, shader_pass
from nirpy.passes.raise_dump import arguments, declarations, images, private_structs, system_values


def raise_dump(shader: Shader, context: Context) -> bool:
    before = context.rewrites
    if not shader.is_dump:
        return False
    for entry in shader.entry_points:
        if entry.stage == "kernel":
            arguments.raise_arguments(shader, entry, context)
    stages = {entry.stage for entry in shader.entry_points}
    has_derivatives = "derivative_group" in shader.info or "fragment" in stages
    for function in shader.functions:
        for instr in function.instructions():
            if isinstance(instr, Deref):
                declarations.remove_idle_cast(instr, context)
            elif isinstance(instr, Intrinsic):
                declarations.move_qualifiers(instr, context)
                if instr.op.name.endswith("barrier") and stages == {"tess_ctrl"}:
                    _raise_patch_barrier(instr, context)
                elif instr.op.flags & TEXTURE_OP:
                    images.raise_texture_op(instr, has_derivatives, context)
                elif instr.op.name.startswith("image_deref_"):
                    images.raise_image_op(instr, context)
                elif "kernel" not in stages:
                    system_values.raise_system_value(instr, context)
    declarations.raise_variables(shader, context)
    if "kernel" not in stages:
        private_structs.close_private_structs(shader, context)
    return context.rewrites != before


def _raise_patch_barrier(barrier: Intrinsic, context: Context) -> None:
    """In SPIR-V, waiting for the patch orders its outputs by itself, and may not say so."""
    if MEMORY_SCOPE.of(barrier) is not SyncScope.WORKGROUP or barrier.op.implied:
        return
    waits = EXECUTION_SCOPE.of(barrier) is SyncScope.WORKGROUP
    if waits and context.rewrite("restate a barrier of a patch", barrier):
        scope = SyncScope.INVOCATION if MEM_MODES.of(barrier) == SHADER_OUT else SyncScope.DEVICE
        barrier.indices = {**barrier.indices, MEMORY_SCOPE.name: scope.value}
        barrier.touch()


PASS = shader_pass(
    "raise_dump",
    "Turn Mesa's own forms of arguments, images and qualifiers into those of SPIR-V",
    raise_dump,
)
