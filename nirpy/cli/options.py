"""The options that several commands have."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nirpy.api.dump_types import known_types
from nirpy.api.reading import read_file
from nirpy.api.registry import DEFAULT_PIPELINE
from nirpy.errors import UsageError
from nirpy.ir.overrides import Overrides

if TYPE_CHECKING:
    import argparse

    from nirpy.formats.text import KnownTypes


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
        name, _, value = map(str.strip, as_utf8(setting).partition("="))
        if not name or not value:
            raise UsageError(f"--override takes NAME=VALUE, not '{setting}'")
        given[name] = value
    return Overrides(given, may_be_unknown)


def as_utf8(word: str) -> str:
    """Names in a shader are UTF-8, also where the locale could not decode the command line."""
    return word.encode(errors="surrogateescape").decode(errors="replace")


def add_types_option(parser: argparse._ActionsContainer) -> None:
    about = "take a Mesa dump's structs and bindings from this SPIR-V module or NIR text"
    parser.add_argument("--types-from", metavar="FILE", help=about)


def types_from(args: argparse.Namespace, overrides: Overrides) -> KnownTypes | None:
    path = getattr(args, "types_from", None)
    return None if path is None else known_types(read_file(path), path, overrides.given)


def add_pipeline_options(parser: argparse._ActionsContainer) -> None:
    add = parser.add_argument
    add("-O", dest="steps", action="append_const", const="O", help="optimize (the default)")
    add(
        "-Ofast",
        dest="steps",
        action="append_const",
        const="Ofast",
        help="optimize, and let float rounding change",
    )
    add(
        "-p",
        dest="steps",
        action="append",
        metavar="PIPELINE",
        help="run these passes, written as a,b(n=3),repeat(c,d); see `nirpy passes`",
    )
    add_plugin_option(parser)


def pipeline_from(args: argparse.Namespace) -> str:
    return ",".join(filter(str.strip, args.steps or [DEFAULT_PIPELINE]))


def add_plugin_option(parser: argparse._ActionsContainer) -> None:
    add = parser.add_argument
    add(
        "--plugin",
        action="append",
        default=[],
        metavar="FILE",
        help="load the passes and formats that this Python file defines",
    )


def add_output_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--emit",
        metavar="FORMAT",
        help="the output format: nir, spv or msl (default: told from the name after -o)",
    )
    add("-q", "--quiet", action="store_true", help="print no notes, progress or summary")
    add(
        "--color",
        choices=["auto", "always", "never"],
        default="auto",
        help="when to colour IR and diffs",
    )


def add_jobs_option(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-j",
        dest="jobs",
        type=whole,
        default=1,
        metavar="N",
        help="use N processes for a folder; 0 for one per core",
    )


def whole(text: str) -> int:
    if not text.isdecimal():
        raise _mistake(f"'{text}' is not a whole number")
    return int(text)


def positive(text: str) -> int:
    if int(text) < 1:
        raise _mistake("must be 1 or more")
    return int(text)


def _mistake(message: str) -> Exception:
    from argparse import ArgumentTypeError

    return ArgumentTypeError(message)
