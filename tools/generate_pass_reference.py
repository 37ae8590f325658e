"""Write docs/passes.md from the passes: their options, and parts of their opening comments.

python tools/generate_pass_reference.py
"""

import ast
import textwrap
from itertools import groupby
from pathlib import Path

import nirpy
from nirpy.api.registry import DEFAULT_PIPELINE, PRESETS, build_pipeline, builtin_names

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "passes.md"

INTRODUCTION = """\
<!-- Made by tools/generate_pass_reference.py. Edit the passes, and run it again. -->

# Passes

This page shows what each pass does, with its options. The examples are sketches of [the IR](ir.md),
with the result to the right of `=>`. Each pass's source opens by saying why the pass is sound and
where it stops. `nirpy passes` lists the passes, and `-p` [runs them](cli.md#pipelines).
To add one, see [writing a pass](writing-a-pass.md).
"""
OPTIMIZATIONS = "## Optimizations\n"
LOWERINGS = """\
## Lowerings

These rewrite a shader into a form that some consumer needs. The SPIR-V and Metal writers
[run the ones that they need](lowering.md) by themselves.
"""
LOWERING_PREFIXES = ("flatten_", "guard_", "legalize_", "lower_", "raise_")


def source_of(name):
    package = Path("passes", name, "__init__.py")
    return package if (ROOT / package).exists() else Path("passes", f"{name}.py")


def opening_comment(name):
    """Its paragraphs. They come from the source, since a compiled module has no docstring."""
    text = (ROOT / source_of(name)).read_text("utf-8")
    return ast.get_docstring(ast.parse(text)).split("\n\n")


def entry(name):
    """The first sentence, the example, and the paragraphs that explain an option."""
    purpose, example, *paragraphs = opening_comment(name)
    assert example.startswith("    ") and paragraphs, (
        f"{name} must open with an example and reasons"
    )
    options = nirpy.find_pass(name).options
    parts = [f"### {name}", f"{purpose} [Source](../{source_of(name).as_posix()})", example]
    parts += [text for text in paragraphs if any(f"`{option}`" in text for option in options)]
    if options:
        defaults = [f"`{option}={str(value).lower()}`" for option, value in options.items()]
        parts.append(f"Options, with their defaults: {', '.join(defaults)}.")
    return "\n\n".join(parts) + "\n"


def steps_in(steps):
    return [each for step in steps for each in (steps_in(step.members) or [step])]


def presets():
    default = build_pipeline(DEFAULT_PIPELINE).steps
    runs = [", ".join(map(spelled, run)) for _, run in groupby(default, key=own_line)]
    listing = ",\n".join(textwrap.fill(run, 100, subsequent_indent="    ") for run in runs)
    yield f"## Presets\n\n`-O` runs this pipeline:\n\n```text\n{listing}\n```\n"
    usual = steps_in(default)
    rows = ["| Preset | Adds or changes | Leaves out |\n|---|---|---|\n"]
    for name in PRESETS:
        if name != DEFAULT_PIPELINE:
            own = steps_in(build_pipeline(name).steps)
            added = [str(step) for step in own if str(step) not in map(str, usual)]
            kept = {step.action.name for step in own}
            dropped = [step.action.name for step in usual if step.action.name not in kept]
            rows.append(f"| `{name}` | {listed(added)} | {listed(dropped)} |\n")
    yield "".join(rows)


def own_line(step):
    """A key that keeps single passes together, and each group apart."""
    return None if step.action else id(step)


def spelled(step):
    return str(step) if step.action else f"{step.group}({', '.join(map(spelled, step.members))})"


def listed(names):
    return ", ".join(f"`{name}`" for name in dict.fromkeys(names))


def page():
    names = builtin_names()
    lowerings = [name for name in names if name.startswith(LOWERING_PREFIXES)]
    lowerings.remove("lower_global_vars_to_local")  # Mesa's name for an optimization
    parts = [INTRODUCTION, *presets(), OPTIMIZATIONS]
    parts += [entry(name) for name in names if name not in lowerings]
    return "\n".join([*parts, LOWERINGS, *map(entry, lowerings)])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
