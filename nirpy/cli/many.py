"""`nirpy opt` on several files or on folders."""

from __future__ import annotations

import argparse
import io
import os
import re
import sys
from collections import Counter
from contextlib import suppress
from functools import cache, cached_property, partial

from nirpy.api.reading import read_file
from nirpy.cli.folders import each_file, find_sources
from nirpy.cli.job import Job, side_outputs
from nirpy.cli.outcome import Outcome
from nirpy.cli.proof import UNPROVED, proof_summary
from nirpy.cli.streams import is_input, write_output
from nirpy.cli.terminal import Log, wants_colour
from nirpy.errors import NirpyError, UsageError, as_nirpy_error

_NAMES_IGNORE_CASE = sys.platform in ("win32", "darwin")


def optimize_many(args: argparse.Namespace) -> int:
    _check_usage(args)
    job = Job(args, has_many_inputs=True)
    log = Log(sys.stderr, wants_colour(args.color, sys.stderr))
    sources, unreadable = find_sources(args.inputs, args.output, job.readers)
    for problem in unreadable:
        log.error("", problem)
    if args.output:
        _leave_out_earlier_outputs(sources, args.output, job.emit.suffix if job.emit else ".nir")
    writer = _Writer(args.output, list(sources))
    totals = Counter(failed=len(unreadable))
    status = int(bool(unreadable))
    with each_file(partial(_convert, job, log.colour), list(sources), args) as results:
        for source, result in results:
            outcome, messages = (result, "") if isinstance(result, NirpyError) else result
            sys.stderr.write(messages)
            try:
                if isinstance(outcome, NirpyError):
                    raise outcome
                writer.write(source, sources[source], outcome)
                status = max(status, outcome.status)
                totals.update(_figures(outcome))
                totals.update(outcome.proofs)
            except NirpyError as error:
                log.error("" if error is outcome and source in str(error) else source, str(error))
                status = max(status, error.exit_status)
                totals["failed"] += 1
    if not args.quiet:
        log.line(_summary(totals, args))
    return status or UNPROVED * bool(totals["bounded"] + totals["unknown"])


def _leave_out_earlier_outputs(sources: dict[str, str], folder: str, suffix: str) -> None:
    """After a run in place, `a.nir` lies beside `a.wgsl`, and is no input of its own.

    It is known by the name of its source, which its line information holds.
    """
    paths = {os.path.abspath(source): source for source in sources}
    for source, name in list(sources.items()):
        output = os.path.join(folder, os.path.splitext(name)[0] + suffix)
        rival = paths.get(os.path.abspath(output), source)
        if rival != source and name.lower().endswith(".wgsl"):
            quoted = rb'(?<![\w.-])%s["\0]' % re.escape(os.fsencode(os.path.basename(name)))
            with suppress(NirpyError):
                if re.search(quoted, read_file(rival)):
                    sources.pop(rival, None)


def _convert(job: Job, colour: bool, source: str) -> tuple[Outcome | NirpyError, str]:
    """The messages are returned, so that they come out in the order of the files."""
    messages = io.StringIO()
    try:
        return job.run(source, None, Log(messages, colour)), messages.getvalue()
    except Exception as error:
        return as_nirpy_error(error), messages.getvalue()


def _check_usage(args: argparse.Namespace) -> None:
    for flag in side_outputs(args):
        raise UsageError(f"{flag} takes one input, and a file as output")
    if "-" in args.inputs or args.output == "-":
        raise UsageError("many inputs cannot come from standard input or go to standard output")
    if args.output and os.path.exists(args.output) and not os.path.isdir(args.output):
        raise UsageError(f"with many inputs -o must name a folder, but {args.output} is a file")


class _Writer:
    """It is all that the workers cannot share, so it asks the file system as little as it can."""

    def __init__(self, folder: str | None, sources: list[str]) -> None:
        self.folder = folder
        self.sources = sources
        self.real_folder = cache(os.path.realpath)
        self.make_folder = cache(partial(os.makedirs, exist_ok=True))

    @cached_property
    def owners(self) -> dict[str, str]:
        """An input is replaced by its own output only, and an output by nothing."""
        return {self._identity(source): source for source in self.sources}

    def write(self, source: str, name: str, outcome: Outcome) -> None:
        if self.folder is None:
            return
        if not outcome.same_format:
            name = os.path.splitext(name)[0] + outcome.suffix
        for path, content in outcome.files(os.path.join(self.folder, name)):
            owner = self.owners.setdefault(self._identity(path), source)
            if owner != source and is_input(source, owner):
                continue  # a link led to this file a second time
            if owner != source and _holds(path, content):
                continue
            if owner != source:
                raise NirpyError(f"its output would be {path}, which belongs to {owner}")
            if is_input(source, path):
                outcome.require_replaceable(path)
            try:
                self.make_folder(os.path.dirname(path))
            except OSError as error:
                raise NirpyError(f"cannot make a folder for {path}: {error.strerror}") from error
            write_output(path, content)

    def _identity(self, path: str) -> str:
        folder, name = os.path.split(os.path.realpath(path) if os.path.islink(path) else path)
        real = os.path.join(self.real_folder(folder), name)
        return real.casefold() if _NAMES_IGNORE_CASE else real


def _holds(path: str, content: str | bytes) -> bool:
    data = content.encode() if isinstance(content, str) else content
    return os.path.isfile(path) and read_file(path) == data


def _figures(outcome: Outcome) -> dict[str, int]:
    if outcome.status:
        return {"failed": 1}
    figures = {
        "done": 1,
        "instructions before": outcome.instructions_before,
        "instructions after": outcome.instructions_after,
        "verified": outcome.verified,
        "unverified": outcome.unverified,
    }
    if outcome.same_format:
        figures["bytes before"] = outcome.bytes_before
        figures["bytes after"] = len(outcome.outputs[0])
    return figures


def _summary(totals: Counter[str], args: argparse.Namespace) -> str:
    files = totals["done"] + totals["failed"]
    lines = [f"{files} file{'s' * (files != 1)}: {totals['done']} done, {totals['failed']} failed"]
    for measure, label in (("instructions", "instructions"), ("bytes", "SPIR-V bytes")):
        before, after = totals[f"{measure} before"], totals[f"{measure} after"]
        if before:
            lines.append(f"{label}: {before:,} -> {after:,} ({after / before - 1:+.1%})")
    if args.verify:
        lines.append(f"shaders: {totals['verified']} verified, {totals['unverified']} not verified")
    if args.prove:
        lines.append(f"proofs: {proof_summary(totals)}")
    if args.output is None:
        lines.append("nothing was written: give -o FOLDER")
    return "\n".join(lines)
