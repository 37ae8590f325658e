"""The `--msl` options."""

from __future__ import annotations

import argparse
import json

from nirpy.api import msl_binding_map
from nirpy.api.reading import read_file
from nirpy.cli.streams import write_output
from nirpy.errors import InputError
from nirpy.formats.msl import MslOptions
from nirpy.ir import Shader


def options_from(args: argparse.Namespace) -> MslOptions:
    bindings = None
    if args.msl_bindings:
        try:
            bindings = json.loads(read_file(args.msl_bindings))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{args.msl_bindings} is not JSON: {error}") from None
    return MslOptions(
        argument_buffers=args.msl_argument_buffers,
        entry_point=args.msl_entry,
        bindings=bindings,
        point_size=args.msl_point_size,
    )


def write_map(shader: Shader, options: MslOptions | None, path: str) -> None:
    write_output(path, json.dumps(msl_binding_map(shader, options), indent=2) + "\n")
