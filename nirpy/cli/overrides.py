"""The `--override` option, which several commands have."""

from __future__ import annotations

import argparse

from nirpy.errors import UsageError
from nirpy.ir.overrides import Overrides


def add_override_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--override",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="fix a WGSL override or a specialization constant, by name or id",
    )


def overrides_from(args: argparse.Namespace, may_be_unknown: bool = False) -> Overrides:
    given: dict[str, str] = {}
    for setting in args.override:
        name, _, value = map(str.strip, setting.partition("="))
        if not name or not value:
            raise UsageError(f"--override takes NAME=VALUE, not '{setting}'")
        given[name] = value
    return Overrides(given, may_be_unknown)
