#!/usr/bin/env python3
"""Count the source variables that a debugger can show after spirv-opt -O and after nirpy.

Give it folders of modules with debug information, such as `glslang -gVS` makes. A variable counts
if a DebugDeclare, or a DebugValue of anything but an OpUndef, names it. This also checks that
nirpy's output is valid, and has the same code as for the module without debug information.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import nirpy

_NOT_CODE = re.compile(r"OpExtInst \S+ \S+ Debug|OpLine|OpNoLine")


def _tool(*command: str, data: bytes) -> bytes:
    return subprocess.run([*command, "-"], input=data, capture_output=True, check=True).stdout


def _listing(module: bytes) -> str:
    return _tool("spirv-dis", "--raw-id", "--no-indent", data=module).decode(errors="replace")


def variables_shown(listing: str) -> set[tuple[str, str]]:
    """Each by its name and line, since the optimizers number them differently."""
    strings = dict(re.findall(r'(%\d+) = OpString "(.*)"', listing))
    numbers = dict(re.findall(r"(%\d+) = OpConstant \S+ (\S+)", listing))
    undefined = set(re.findall(r"(%\d+) = OpUndef", listing))
    uses = re.findall(r" Debug(?:Value|Declare) (%\d+) (%\d+)", listing)
    shown = {variable for variable, value in uses if value not in undefined}
    declared = re.findall(r"(%\d+) = .* DebugLocalVariable (\S+) \S+ \S+ (\S+)", listing)
    return {(strings[name], numbers.get(line, line)) for id, name, line in declared if id in shown}


def opcodes(listing: str) -> list[str]:
    lines = listing[listing.find(" = OpFunction ") :].splitlines()
    return [op for line in lines if not _NOT_CODE.search(line) for op in re.findall(r"Op\w+", line)]


def optimized(module: bytes, pipeline: str) -> bytes:
    shader = nirpy.loads(module)
    nirpy.optimize(shader, pipeline)
    return nirpy.dumps(shader, "spv")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("-p", "--passes", default="O")
    parser.add_argument("--target-env", default="vulkan1.3")
    parser.add_argument(
        "--missing", action="store_true", help="name each variable that nirpy lacks"
    )
    args = parser.parse_args()
    total: Counter[str] = Counter()
    for path in sorted(path for folder in args.folders for path in folder.rglob("*.spv")):
        module = path.read_bytes()
        try:
            theirs = variables_shown(_listing(_tool("spirv-opt", "-O", "-o", "-", data=module)))
            stripped = _tool("spirv-opt", "--strip-nonsemantic", "-o", "-", data=module)
        except subprocess.CalledProcessError:
            total["refused by spirv-opt"] += 1
            continue
        output = optimized(module, args.passes)
        listing = _listing(output)
        ours = variables_shown(listing)
        total.update(
            {"modules": 1, "spirv-opt": len(theirs), "nirpy": len(ours), "both": len(ours & theirs)}
        )
        try:
            _tool(
                "spirv-val", "--scalar-block-layout", "--target-env", args.target_env, data=output
            )
        except subprocess.CalledProcessError as error:
            total["invalid"] += 1
            print(f"{path}: {error.stderr.decode(errors='replace').strip()}")
        prints = b"NonSemantic.DebugPrintf" in module  # which the stripping removes too
        if not prints and opcodes(listing) != opcodes(_listing(optimized(stripped, args.passes))):
            total["other code"] += 1
            print(f"{path}: debug information changes the code")
        if args.missing and theirs - ours:
            print(f"{path}:", *(f"{name}:{line}" for name, line in sorted(theirs - ours)))
    print(*(f"{name}: {count}" for name, count in total.items()), sep="\n")
    print(f"nirpy shows {total['both'] / max(total['spirv-opt'], 1):.1%} of spirv-opt's variables")
    return int(bool(total["invalid"] or total["other code"]))


if __name__ == "__main__":
    sys.exit(main())
