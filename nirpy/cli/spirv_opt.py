"""The flags of spirv-opt that build scripts use."""

from __future__ import annotations

import argparse

from nirpy.api.spirv_options import ENVIRONMENTS

_ALWAYS_SO = ["--preserve-bindings", "--preserve-interface", "--preserve-spec-constants"]
# They relax or repeat spirv-opt's validation, and ask nothing of the output.
_FOR_ITS_VALIDATOR = [
    "--validate-after-all",
    "--before-hlsl-legalization",
    "--relax-block-layout",
    "--relax-logical-pointer",
    "--relax-struct-store",
    "--scalar-block-layout",
    "--skip-block-layout",
    "--workgroup-scalar-block-layout",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("as in spirv-opt").add_argument
    add("-Os", dest="steps", action="append_const", const="Os", help="optimize for size")
    add("--strip-debug", action="store_true", help="drop names, lines and debug records")
    add("--skip-validation", action="store_true", help="validate neither input nor passes")
    add("--target-env", choices=ENVIRONMENTS, metavar="ENV", help="what will consume the SPIR-V")
    add(*_ALWAYS_SO, action="store_true", help="accepted: these are always preserved")
    add(*_FOR_ITS_VALIDATOR, action="store_true", help=argparse.SUPPRESS)
