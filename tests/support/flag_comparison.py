"""Runs one flag through spirv-opt and nirpy, and compares what a build could see of the two."""

import re
import subprocess

import nirpy
from nirpy.api.flags.table import FLAGS

VALUES = {
    "--set-spec-const-default-value": "0:2 1:3 77:1",
    "--switch-descriptorset": "0:3",
    "--modify-maximal-reconvergence": "add",
    "--max-id-bound": "5000000",
    "--target-env": "spv1.6",
}
ACCEPTED = [name for name, flag in FLAGS.items() if not flag.is_refused]
CHANGE_BEHAVIOUR = (
    "--set-spec-const-default-value",
    "--freeze-spec-const",
    "--switch-descriptorset",
)

_DEBUG_KINDS = {
    "names": r"OpName ",
    "source": r"OpSource ",
    "lines": r"OpLine | DebugLine ",
    "records": r" DebugCompilationUnit ",
    "printing": r'"NonSemantic.DebugPrintf"',
    "reflection": r"UserSemantic|UserTypeGOOGLE|CounterBuffer",
}


def spelled(name):
    return f"{name}={VALUES.get(name, 2)}" if FLAGS[name].takes else name


def theirs(tools, module, *flags):
    """None if spirv-opt fails."""
    output = tools.folder / "theirs.spv"  # it prints warnings to standard output
    command = [tools.program("spirv-opt"), *flags, "-", "-o", output]
    done = subprocess.run(command, input=module, capture_output=True)
    return None if done.returncode else output.read_bytes()


def interface(module):
    """What a host reflects on, without the names that some flags strip."""
    shader = nirpy.loads(module)
    seen = nirpy.reflect(shader)
    return {
        "bindings": {(b.set, b.binding, b.kind) for b in seen.bindings},
        "constants": {constant.id for constant in seen.specialization_constants},
        **{
            f"{entry.stage} {entry.name} {side}": {
                (a.location, a.builtin) for a in getattr(entry, side)
            }
            for entry in seen.entry_points
            for side in ("inputs", "outputs")
        },
    }


def debug_kinds(tools, module):
    text = tools.disassemble(module)
    return {kind for kind, mark in _DEBUG_KINDS.items() if re.search(mark, text)}
