#!/usr/bin/env python3
"""Run OpenCL cases on PoCL after a pipeline. Without arguments, those of the corpus.

A case is `NAME.json`, as docs/running.md describes it, beside `NAME.spv`. One that fails is tried
on the input too. The exit status is 1 if any passes there but not after the pipeline.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import sys
import warnings
from collections import Counter
from pathlib import Path

from harness import SHARED

import nirpy
from nirpy.interp.case_data import Node, runs_of


class Pocl:
    def __init__(self) -> None:
        compiler = shutil.which("poclcc") or sys.exit("PoCL's poclcc is not on PATH")
        vendors = Path(compiler).parents[1] / "etc/OpenCL/vendors"
        os.environ.setdefault("OCL_ICD_VENDORS", str(vendors))
        import pyopencl

        warnings.simplefilter("ignore", pyopencl.CompilerWarning)
        self.cl = pyopencl
        platform = next(p for p in pyopencl.get_platforms() if "Portable" in p.name)
        self.context = pyopencl.Context(platform.get_devices()[:1])
        self.queue = pyopencl.CommandQueue(self.context)

    def failures(self, module: bytes, cases: list[dict]) -> list[str]:
        """What went wrong in each case, or "" where it passes."""
        try:
            program = self.cl.Program(self.context, module).build()
            kernels = [self.cl.Kernel(program, case["kernel"]) for case in cases]
        except self.cl.Error as error:
            return [f"does not build: {str(error)[:200]}"] * len(cases)
        return [self._run(kernel, case) for kernel, case in zip(kernels, cases)]

    def _run(self, kernel, case: dict) -> str:
        arguments = [self._argument(argument) for argument in case["args"]]
        kernel.set_args(*arguments)
        sizes = [case.get(name) for name in ("global_size", "local_size", "global_offset")]
        self.cl.enqueue_nd_range_kernel(self.queue, kernel, *sizes).wait()
        wrong = []
        for argument, buffer in zip(case["args"], arguments):
            for run in runs_of(Node(argument.get("expected"))):
                data = bytearray(argument["bytes"])
                self.cl.enqueue_copy(self.queue, data, buffer)
                starts = map(run.offset, range(len(run.bits)))
                found = [int.from_bytes(data[at : at + run.size], "little") for at in starts]
                wrong += run.mismatches(found)
        return "; ".join(wrong)

    def _argument(self, argument: dict):
        if argument["kind"] == "local":
            return self.cl.LocalMemory(argument["bytes"])
        data = bytearray(argument["bytes"])
        for run in runs_of(Node(argument.get("input"))):
            for index, bits in enumerate(run.bits):
                at = run.offset(index)
                data[at : at + run.size] = bits.to_bytes(run.size, "little")
        if argument["kind"] == "value":
            return bytes(data)
        return self.cl.Buffer(self.context, self.cl.mem_flags.COPY_HOST_PTR, hostbuf=data)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="CASE.json")
    parser.add_argument("--passes", default="O", metavar="PIPELINE", help="default: O")
    options = parser.parse_args()
    paths = options.files or sorted(SHARED.glob("corpus/spirv/piglit-cl/*.json"))
    if not paths:
        sys.exit(f"there is no corpus in {SHARED}")
    pocl, count = Pocl(), Counter[str]()
    for path in paths:
        cases, module = (
            json.loads(path.read_bytes())["tests"],
            path.with_suffix(".spv").read_bytes(),
        )
        shader = nirpy.loads(module)
        nirpy.optimize(shader, options.passes)
        results = zip(cases, pocl.failures(nirpy.dumps(shader, "spv"), cases))
        failed = [(case, failure) for case, failure in results if failure]
        count["passed"] += len(cases) - len(failed)
        before = pocl.failures(module, [case for case, _ in failed]) if failed else []
        for (case, failure), old_failure in zip(failed, before):
            count["failing" if old_failure else "broken"] += 1
            if not old_failure:
                print(f"{path.stem}, {case.get('name', case['kernel'])}: {failure}", flush=True)
    print(
        f"{count['passed']} cases pass after {options.passes}, {count['broken']} only before, "
        f"{count['failing']} neither before nor after"
    )
    return int(count["broken"] > 0)


if __name__ == "__main__":
    sys.exit(main())
