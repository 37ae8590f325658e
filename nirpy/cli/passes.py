"""`nirpy passes`: what can stand in a pipeline."""

from __future__ import annotations

import argparse

from nirpy.api.registry import PRESETS, available_passes, build_pipeline
from nirpy.cli.options import add_plugin_option
from nirpy.cli.own_code import defined_in
from nirpy.manager.pipeline import option_text
from nirpy.manager.protocol import Pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "pipeline",
        nargs="?",
        metavar="PIPELINE",
        help="print the passes of this preset or pipeline instead",
    )
    for name in PRESETS:
        add(f"-{name}", dest="preset", action="store_const", const=name, help=argparse.SUPPRESS)
    add_plugin_option(parser)


def main(args: argparse.Namespace) -> int:
    own = defined_in(args.plugin, Pass)
    if (pipeline := args.preset or args.pipeline) is not None:
        print(build_pipeline(pipeline, own))
        return 0
    passes = {found.name: found for found in [*available_passes(), *own]}.values()
    width = max(len(found.name) for found in passes)
    for found in passes:
        print(f"{found.name:{width}}  {found.summary}")
        if found.options:
            options = [option_text(name, value) for name, value in found.options.items()]
            print(f"{'':{width}}  options: {', '.join(options)}")
    for name in PRESETS:
        print(f"\n{'-' * name.startswith('O')}{name} is {build_pipeline(name)}")
    return 0
