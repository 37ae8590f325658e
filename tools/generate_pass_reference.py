"""Write docs/passes.md from the passes: their summaries, options and opening comments.

python tools/generate_pass_reference.py
"""

import ast
from pathlib import Path

import nirpy
from nirpy.api.registry import DEFAULT_PIPELINE, PRESETS, build_pipeline, builtin_names

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "passes.md"

INTRODUCTION = """\
<!-- Made by tools/generate_pass_reference.py. Edit the passes, and run it again. -->

# Passes

`nirpy passes` lists them, and `-p` [runs them](cli.md#pipelines). Those outside `-O` are parts of
`simplify` or [lowerings](lowering.md), some of which the writers run for themselves. To add one,
see [writing a pass](writing-a-pass.md).
"""


def description(name):
    """From the source, since a compiled module has no docstring."""
    package = ROOT / "passes" / name / "__init__.py"
    source = package if package.exists() else ROOT / "passes" / f"{name}.py"
    return ast.get_docstring(ast.parse(source.read_text("utf-8")))


def preset_lines(steps, indent=""):
    for step in steps:
        if step.action is None:
            yield f"{indent}{step.group}("
            yield from preset_lines(step.members, indent + "    ")
            yield f"{indent}),"
        else:
            yield f"{indent}{step},"


def presets():
    default, *others = [list(preset_lines(build_pipeline(name).steps)) for name in PRESETS]
    yield "## Presets\n\n`-O` is:\n\n```text\n{}\n```\n".format("\n".join(default).rstrip(","))
    for name, lines in zip(list(PRESETS)[1:], others):
        own = [f"`{line.strip(' ,')}`" for line in lines if line not in default]
        yield f"`{name}` differs in {' and '.join(own)}.\n"


def page():
    passes = [nirpy.find_pass(name) for name in builtin_names()]
    in_default = build_pipeline(DEFAULT_PIPELINE).passes
    rows = [
        f"| [`{found.name}`](#{found.name}) | {'yes' * (found in in_default)} | {found.summary} |\n"
        for found in passes
    ]
    parts = [INTRODUCTION, "".join(["| Pass | In `-O` | Does |\n|---|---|---|\n", *rows])]
    parts += presets()
    for found in passes:
        parts.append(f"## {found.name}\n\n{description(found.name)}\n")
        if found.options:
            options = [f"`{name}={str(value).lower()}`" for name, value in found.options.items()]
            parts.append(f"Options, with their defaults: {', '.join(options)}.\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
