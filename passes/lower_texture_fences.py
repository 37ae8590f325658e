"""Put a fence before each read or atomic on a texture that the invocation may have written.

    image_store %t, %p, %v     =>  image_store %t, %p, %v
    %x = image_load %t, %q         fence %t
                                   %x = image_load %t, %q

On Metal a thread need not see its own write to a `read_write` texture until it calls `fence()` on
it. A fence only orders accesses, so adding one changes no defined result. A texture is followed
through the parameters that it is passed to.

No fence is added where no write can have come before, nor right after another. A write through
another binding counts too, unless one of the two is restrict. The fence makes the texture that is
read `read_write`, so one that is declared read-only gets none: its host need not allow that. Vulkan
promises such a read, like a sample, nothing written through another descriptor until a barrier, and
barriers are written with a fence of their own.
"""

from __future__ import annotations

from typing import final

from nirpy.analysis.aliasing import bindings_may_alias
from nirpy.analysis.calls import called_functions
from nirpy.analysis.loops import earliest_after
from nirpy.analysis.texture_uses import (
    READ,
    STORED,
    WRITTEN,
    TextureRoot,
    TextureUses,
    root_of,
    texture_use,
    used_texture,
)
from nirpy.ir import (
    INTRINSICS,
    Builder,
    Call,
    Deref,
    Function,
    Instr,
    Intrinsic,
    Shader,
    Value,
    Variable,
)
from nirpy.ir.modes import IMAGE, READ_ONLY
from nirpy.ir.types import VOID_TYPE, without_arrays
from nirpy.ir.values import CONTROL_KINDS
from nirpy.manager.protocol import Context, shader_pass

_FENCE = INTRINSICS["image_fence"]


def lower_texture_fences(shader: Shader, context: Context) -> bool:
    hazards = _Hazards(shader, TextureUses(shader.functions))
    called = called_functions(shader.functions)
    progress = False
    for function in shader.functions:
        writes = [instr for instr in function.instructions() if _may_write(instr)]
        start = 0 if function in called or function.exported else earliest_after(function, writes)
        progress |= _add_fences(function, start, hazards, context)
    return progress


@final
class _Hazards:
    """How each texture is written, by its own name or by any other binding that may be the same."""

    def __init__(self, shader: Shader, textures: TextureUses) -> None:
        self.textures = textures
        self.by_other_names: dict[TextureRoot, int] = {}
        used = [
            variable for variable in shader.variables if textures.of(variable) & (READ | WRITTEN)
        ]
        written = [variable for variable in used if textures.of(variable) & WRITTEN]
        for variable in used:
            group = textures.group(variable)
            for other in written:
                if not variable.access & READ_ONLY and _may_be_one_texture(variable, other):
                    self.by_other_names[group] = self.of(variable) | textures.of(other)

    def of(self, root: TextureRoot) -> int:
        return self.textures.of(root) | self.by_other_names.get(self.textures.group(root), 0)


def _may_be_one_texture(one: Variable, other: Variable) -> bool:
    left, right = without_arrays(one.type).shape, without_arrays(other.type).shape
    if left is None or right is None or (left.dim == "Buffer") != (right.dim == "Buffer"):
        return False
    return left.dim != "SubpassData" and bindings_may_alias(one, other)


def _may_write(instr: Instr) -> bool:
    if not isinstance(instr, Intrinsic):
        return isinstance(instr, Call)
    return _is_texel_atomic(instr) or bool(texture_use(instr) & STORED)


def _is_texel_atomic(instr: Intrinsic) -> bool:
    return instr.op.name.startswith("deref_atomic") and instr.deref().modes == IMAGE


def _add_fences(function: Function, start: int, hazards: _Hazards, context: Context) -> bool:
    builder = Builder(function)
    fenced: set[object] = set()
    progress = False
    for instr in function.instructions()[start:]:
        if isinstance(instr, Intrinsic) and instr.op is _FENCE:
            fenced.add(_identity(instr.srcs[0]))
        texture = _read_after_write(instr, hazards)
        is_needed = texture is not None and _identity(texture) not in fenced
        if texture and is_needed and context.rewrite("fence a texture before reading it", instr):
            builder.move_before(instr)
            builder.intrinsic(_FENCE, VOID_TYPE, [texture])
            fenced.add(_identity(texture))
            progress = True
        if instr.kind & CONTROL_KINDS or _may_write(instr):
            fenced.clear()
    return progress


def _read_after_write(instr: Instr, hazards: _Hazards) -> Value | None:
    """The texture that `instr` reads, if it is also written. Atomics see each other unaided."""
    if not isinstance(instr, Intrinsic):
        return None
    if _is_texel_atomic(instr):
        texture, hazard = instr.srcs[0], STORED
        while isinstance(texture, Deref) and texture.srcs:
            texture = texture.srcs[0]
        if not isinstance(texture, Intrinsic) or texture.op.name != "image_texel_pointer":
            return None
        texture = texture.srcs[0]
    elif texture_use(instr) == READ:
        texture, hazard = used_texture(instr), WRITTEN
    else:
        return None
    root = root_of(texture)
    return texture if root is not None and hazards.of(root) & hazard else None


def _identity(texture: Value) -> object:
    """Equal for two handles only if they are the same texture."""
    address = texture.srcs[0] if isinstance(texture, Intrinsic) else texture
    return address.variable or address if isinstance(address, Deref) else texture


PASS = shader_pass(
    "lower_texture_fences",
    "Fence storage textures between a write and a read",
    lower_texture_fences,
)
