#!/usr/bin/env python3
"""Check nirpy's passes on many generated programs. The tests make a few of the same checks.

An example is a program and a pipeline that changes it: one pass, a preset, or random passes with
random options. The result must validate after each pass, behave as the program does, and survive
printing and reading, and the prover must find no difference. One example in ten goes through SPIR-V
and spirv-val instead. To share a run among processes, give each a range of its own.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from random import Random

import nirpy
from nirpy.api.registry import builtin_names
from nirpy.debug.proving import prove_runs
from nirpy.ir import INTRINSICS, Decoration, Intrinsic, Variable, modes, types
from nirpy.ir.types import U32
from nirpy.rewrite import builder_before
from nirpy.testing import generate_shader, run_checked

NAMES = builtin_names()
KINDS = ("pass", "O", "pass", "pipeline", "pass", "O", "pass", "pipeline", "pass", "spirv")
# The first three sets of inputs have small and wide numbers, whole workgroups and aliased buffers.
# Beyond those, another program finds more than another input.
ROUNDS = 3
PROOF_SECONDS = 1
MAX_DRAWS = 1000


def with_options(name, random):
    """The pass with some switches flipped and some limits made tight."""
    chosen = [
        f"{option}={str(not default).lower() if isinstance(default, bool) else random.randrange(3)}"
        for option, default in nirpy.find_pass(name).options.items()
        # Inexact rules change results on purpose.
        if option != "inexact" and random.random() < 0.3
    ]
    return f"{name}({','.join(chosen)})" if chosen else name


def random_pipeline(random):
    steps = [with_options(name, random) for name in random.choices(NAMES, k=random.randint(2, 9))]
    if random.random() < 0.2:
        steps.insert(random.randrange(len(steps) + 1), "O")
    return ",".join(steps)


def first_to_change(shader, pipelines):
    copy = nirpy.clone(shader)
    for pipeline in pipelines:
        try:
            if nirpy.optimize(copy, pipeline, validate=False).changed:
                return pipeline
        except nirpy.NirpyError:
            return pipeline
    return None


@contextmanager
def example(pipeline, shader, origin):
    try:
        yield
    except (AssertionError, nirpy.NirpyError) as error:
        error.add_note(f"pipeline {pipeline!r} on {origin}")
        error.text = f"// pipeline: {pipeline}\n{nirpy.dumps(shader)}"
        raise


def keep_textures_in_locals(shader):
    """As HLSL's front ends do. A generated program must be valid as it is, and so does not."""
    shader.preamble.append(Decoration("Capability", ("Shader",)))
    for function in shader.functions:
        homes = {}
        for instr in function.instructions():
            if isinstance(instr, Intrinsic) and instr.roles:
                handle, build = instr.srcs[0], builder_before(instr)
                if handle.type not in homes:
                    homes[handle.type] = function.add_local("texture", handle.type)
                home = build.deref_var(homes[handle.type])
                build.store(home, handle)
                instr.set_src(0, build.load(home))


def add_half_varyings(shader):
    """As WGSL's reader declares them. The output ends as zero, which is alike in both widths."""
    build = builder_before(shader.entry_points[0].function.body.first)
    ends = []
    for name, mode in (("tint", modes.SHADER_IN), ("shade", modes.SHADER_OUT)):
        variable = Variable(name, types.resized(types.F16, 2), types.space(mode, 64))
        shader.variables.append(variable)
        variable.location, variable.flags = 7, modes.RELAXED_PRECISION
        ends.append(build.deref_var(variable))
    build.store(ends[1], build.load(ends[0]))
    build.store(ends[1], shader.zero(ends[1].pointee))


def run_and_prove(pipeline, shader, seconds=PROOF_SECONDS, **options):
    """Returns the prover's verdict. Only "different" fails, since it may give up on right code."""
    result = nirpy.loads(run_checked(pipeline, shader, **options))
    proof = prove_runs([(shader, result, pipeline)], seconds=seconds, trips=0)
    assert proof.verdict != "different", proof.describe()
    return proof.verdict


def reach_buffers_as_mesa_does(shader):
    """Through a descriptor, and a cast to the type that the address has already."""
    shader.info["name"] = ""
    for root in [deref for function in shader.functions for deref in function.derefs()]:
        block = root.variable
        if block and block.mode == modes.SSBO and block.type.is_block and block.binding >= 0:
            block.access &= ~modes.RESTRICT
            build = builder_before(root)
            index = build.intrinsic(INTRINSICS["vulkan_resource_index"], U32, [shader.integer(0)])
            place = {"desc_set": block.descriptor_set, "binding": block.binding}
            index.indices = {**place, "desc_type": "SSBO"}
            root.replace_with(build.deref_cast(build.deref_cast(index, root.type), root.type))


def check(pipelines, random, size, seconds=PROOF_SECONDS):
    """Check the first of `pipelines` that changes a drawn program. Returns it, and the verdict."""
    if pipelines == ["lower_large_copies"]:  # generated arrays are short
        pipelines = ["lower_large_copies(max_unrolled=1)"]
    for _ in range(MAX_DRAWS):
        seed = random.getrandbits(32)
        shader = generate_shader(seed, size=size)
        if pipelines[0] == "legalize_hlsl" and not shader.target.casts:
            keep_textures_in_locals(shader)
        if pipelines[0] in ("raise_descriptors", "raise_dump"):
            reach_buffers_as_mesa_does(shader)
        if pipelines[0] == "lower_half_io" and shader.target.casts:
            add_half_varyings(shader)
        if pipeline := first_to_change(shader, pipelines):
            with example(pipeline, shader, f"generate_shader({seed}, size={size})"):
                return pipeline, run_and_prove(pipeline, shader, seconds, rounds=ROUNDS)
    raise AssertionError(f"{pipelines} changes no generated program: add a statement that it would")


def check_spirv(random, size, flavour, validator):
    """Write a program, and then take the way of a user's module: read, -O and write."""
    while True:
        seed = random.getrandbits(32)
        original = generate_shader(seed, size=size, flavour=flavour)
        # OpenCL has no memory that is private to an invocation and outlives a call.
        if flavour != "kernel" or all(v.mode != modes.SHADER_TEMP for v in original.variables):
            break
    # The reader carries a projected sample without knowing it, so it could not be compared.
    first = random.choice(("lower_tex_projector", "lower_tex_projector,O"))
    environment = ["--target-env", "vulkan1.3"] if flavour == "vulkan" else []
    origin = f"generate_shader({seed}, size={size}, flavour={flavour!r}), through SPIR-V"
    with example(first, original, origin):
        shader = nirpy.clone(original)
        for pipeline in (first, "O"):
            nirpy.optimize(shader, pipeline)
            module = nirpy.dumps(shader, "spv")
            done = subprocess.run([validator, *environment, "-"], input=module, capture_output=True)
            assert done.returncode == 0, done.stderr.decode()
            shader = nirpy.loads(module)
        comparison = nirpy.compare(original, shader, rounds=ROUNDS)
        assert comparison.verdict == "same", comparison.describe()


def check_example(number, kind, checked, validator):
    """`checked` counts the examples of each single pass. The one with the fewest goes first."""
    random = Random(number)
    size = 600 if random.random() < 0.005 else random.choice((30, 50, 80, 120))
    if kind == "pass":
        steps = {with_options(name, random): name for name in sorted(NAMES, key=checked.get)}
        step, verdict = check(list(steps), random, size)
        checked[steps[step]] += 1
    elif kind == "spirv":
        check_spirv(random, size, random.choice(("vulkan", "vulkan", "kernel")), validator)
        verdict = "not tried"
    else:
        first = random.choice(("O", "O", "Ofast", "Os")) if kind == "O" else random_pipeline(random)
        _, verdict = check([first, "O"], random, size)
    return verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, metavar="NUMBER")
    parser.add_argument("--count", type=int, default=50_000)
    parser.add_argument("--only", choices=sorted(set(KINDS)), help="make every example of one kind")
    parser.add_argument("--save", type=Path, metavar="DIR", help="write failing programs here")
    options = parser.parse_args()
    validator = shutil.which("spirv-val") or parser.error("spirv-val is not installed")
    done, checked, failures = Counter(), dict.fromkeys(NAMES, 0), 0
    verdicts = Counter()
    for number in range(options.first, options.first + options.count):
        kind = options.only or KINDS[number % len(KINDS)]
        try:
            verdicts[check_example(number, kind, checked, validator)] += 1
        except (AssertionError, nirpy.NirpyError) as error:
            failures += 1
            print(f"example {number}:", *getattr(error, "__notes__", ()))
            print(str(error).partition("\n\n")[0], flush=True)
            if options.save and hasattr(error, "text"):
                options.save.mkdir(parents=True, exist_ok=True)
                (options.save / f"{number}.nir").write_text(error.text, "utf-8")
        done[kind] += 1
        if done.total() % 1000 == 0 or done.total() == options.count:
            cost = f"{1000 * sum(os.times()[:4]) / done.total():.0f} ms of CPU each"
            print(f"{done.total()} examples, {failures} failures, {cost}: {dict(done)}", flush=True)
    print("proofs:", dict(verdicts))
    if done["pass"]:
        print("alone:", ", ".join(f"{name} {count}" for name, count in checked.items()))
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
