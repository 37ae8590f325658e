"""Turn accesses at byte offsets back into derefs, for a language that has only typed blocks.

    %b = @vulkan_resource_index (0)  =>  %x = @load_deref (&block.words[2])
    %x = @load_ssbo (%b, 8)

It undoes `lower_ubo_reference` as far as a writer needs: a uniform buffer is declared as an array
of uvec4, the push constants as one array of words, and a storage buffer as one array for each
width in use, all on its binding and aliased. Each is valid under the strictest layout rules, and
uses no scalar type that the accesses did not have. A store never touches a byte that it did not
touch before.

Accesses that name no declared variable, as in a dump from a driver, stay as they are.
"""

from __future__ import annotations

from nirpy.ir import Alu, Deref, Intrinsic, Phi, Shader, Value, Variable
from nirpy.ir.modes import PUSH_CONST, SSBO, UBO
from nirpy.ir.ops.known import BCSEL, BLOCK_ACCESSES, MOV
from nirpy.ir.values import UNDEF
from nirpy.manager.protocol import Context, shader_pass
from nirpy.passes.raise_buffer_access.storage import raise_storage_access
from nirpy.passes.raise_buffer_access.views import Binding, Site, bindings_of
from nirpy.passes.raise_buffer_access.words import raise_word_load
from nirpy.rewrite.control import builder_before

_Key = tuple[int, int, int]


def raise_buffer_access(shader: Shader, context: Context) -> bool:
    bindings = bindings_of(shader)
    indices: list[Intrinsic] = []
    still_used: set[Variable] = set()
    for function in shader.functions:
        for instr in function.instructions():
            if isinstance(instr, Deref) and instr.variable is not None:
                still_used.add(instr.variable)
            elif isinstance(instr, Intrinsic):
                if instr.op.name == "vulkan_resource_index":
                    indices.append(instr)
                    continue
                key = _accessed_binding(instr)
                if key is not None and key in bindings:
                    bindings[key].accesses.append(instr)
    raised: set[_Key] = set()
    for key, binding in bindings.items():
        # One binding is one change: half of it raised could not be written.
        if binding.accesses and context.rewrite("declare a block as arrays", binding.accesses[0]):
            binding.begin(still_used)
            _raise_binding(binding)
            raised.add(key)
    progress = bool(raised)
    for index in indices:
        if _key_of(index) in raised and not _has_foreign_user(index):
            index.replace_with(index.srcs[0])
        elif index.use_count == 0 and context.rewrite("remove an unused block index", index):
            index.remove()
            progress = True
    return progress


def _raise_binding(binding: Binding) -> None:
    for access in binding.accesses:
        site = Site(builder_before(access), binding, access, _block_source(access))
        if binding.mode == SSBO:
            raise_storage_access(site)
        else:
            raise_word_load(site)
    binding.finish()


def _block_source(access: Intrinsic) -> int:
    """Which source names the block; the offset is the next. It is -1 for push constants."""
    return {"store_ssbo": 1, "load_push_constant": -1}.get(access.op.name, 0)


def _has_foreign_user(index: Intrinsic) -> bool:
    return any(isinstance(user, Intrinsic) for user in index.users())


def _key_of(index: Intrinsic) -> _Key | None:
    stated = index.indices
    number, binding = stated.get("desc_set"), stated.get("binding")
    mode = {"UBO": UBO, "SSBO": SSBO}.get(str(stated.get("desc_type")))
    if mode is None or not isinstance(number, int) or not isinstance(binding, int):
        return None
    return (mode, number, binding)


def _accessed_binding(access: Intrinsic) -> _Key | None:
    """Follow the block source through phis and selects, which must all stay on one binding."""
    if access.op.name == "load_push_constant":
        return (PUSH_CONST, -1, -1)
    if access.op not in BLOCK_ACCESSES:
        return None
    keys: set[_Key | None] = set()
    pending = [access.srcs[_block_source(access)]]
    seen: set[Value] = set()
    while pending:
        value = pending.pop()
        if value in seen or value.kind == UNDEF:
            continue
        seen.add(value)
        if isinstance(value, Phi) or (isinstance(value, Alu) and value.op is MOV):
            pending.extend(value.srcs)
        elif isinstance(value, Alu) and value.op is BCSEL:
            pending.extend(value.srcs[1:])
        elif isinstance(value, Intrinsic) and value.op.name == "vulkan_resource_index":
            keys.add(_key_of(value) if value.type.components == 1 else None)
        else:
            return None
    return keys.pop() if len(keys) == 1 else None


PASS = shader_pass(
    "raise_buffer_access",
    "Turn buffer accesses at byte offsets into derefs of arrays, for SPIR-V and Metal",
    raise_buffer_access,
)
