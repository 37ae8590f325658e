"""`nirpy run`: execute a shader on the cases of a JSON file."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

import nirpy
from nirpy.api.formats import Source
from nirpy.api.reading import all_read, read_each
from nirpy.cli.options import (
    add_override_option,
    add_types_option,
    overrides_from,
    positive,
    types_from,
)
from nirpy.cli.streams import name_of, read_input, read_json
from nirpy.errors import InputError, UsageError, ValidationError
from nirpy.interp.cases import run_cases
from nirpy.interp.execution import DEFAULT_STEPS
from nirpy.interp.report import count
from nirpy.ir import Shader
from nirpy.ir.overrides import Overrides

if TYPE_CHECKING:
    from nirpy.formats.text import KnownTypes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="INPUT", help="a shader in any format, or -")
    add("--case", required=True, metavar="CASE.json", help="inputs and expected values")
    add_override_option(parser)
    add_types_option(parser)
    limit = "give up on a case after N instructions (default: %(default)s)"
    add("--steps", type=positive, default=DEFAULT_STEPS, metavar="N", help=limit)
    add("-q", "--quiet", action="store_true", help="print only failures and warnings")


def main(args: argparse.Namespace) -> int:
    if args.input == args.case == "-":
        raise UsageError("only one of the two files can be standard input")
    overrides, data = overrides_from(args), read_input(args.input)
    shader, *others = load_valid(args.input, data, overrides, types_from(args, overrides))
    if others:
        raise InputError(f"{args.input}: holds {len(others) + 1} shaders, and `run` takes one")
    cases = read_json(args.case)
    try:
        results = run_cases(shader, cases, args.steps)
    except InputError as error:
        raise InputError(f"{args.case}: {error}") from None
    for result in results:
        if not (args.quiet and result.passed and not result.warnings):
            print(result.describe(buffers=not args.quiet))
    failed = sum(not result.passed for result in results)
    if len(results) > 1 and (failed or not args.quiet):
        print(f"{count(len(results), 'case')}, {failed} failed")
    return 1 if failed else 0


def load_valid(
    path: str, data: bytes, overrides: Overrides, known: KnownTypes | None = None
) -> list[Shader]:
    name = name_of(path)
    return require_valid(name, read_each(Source(data, name, True, (), overrides, False, known)))


def require_valid(name: str, found: list[Shader | InputError]) -> list[Shader]:
    """The interpreter trusts the rules of the IR."""
    shaders = all_read(found)
    for shader in shaders:
        try:
            nirpy.optimize(shader, "")
        except ValidationError as error:
            raise InputError(f"{name}: {error}") from None
    return shaders
