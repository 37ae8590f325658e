"""The `--msl` options."""

from __future__ import annotations

import argparse
import json

from nirpy.api import msl_binding_map
from nirpy.cli.streams import read_json, write_output
from nirpy.formats.msl import MslOptions
from nirpy.ir import Shader


def options_from(args: argparse.Namespace) -> MslOptions:
    return MslOptions(
        argument_buffers=args.msl_argument_buffers,
        entry_point=args.msl_entry,
        bindings=read_json(args.msl_bindings) if args.msl_bindings else None,
        point_size=args.msl_point_size,
    )


def write_map(shader: Shader, options: MslOptions | None, path: str) -> None:
    write_output(path, json.dumps(msl_binding_map(shader, options), indent=2) + "\n")
