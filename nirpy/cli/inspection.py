"""`nirpy opt` with any of the options that watch or check the passes."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import attrs

from nirpy.api.optimizing import optimize
from nirpy.api.registry import find_pass
from nirpy.cli.outcome import Outcome, numbered
from nirpy.cli.settings import Settings
from nirpy.cli.streams import write_output
from nirpy.cli.tables import counts_table, time_table
from nirpy.cli.terminal import Log
from nirpy.debug.printing import ChangePrinter, IrPrinter, RewritePrinter, Tracer
from nirpy.debug.report import Report
from nirpy.errors import NirpyError, UsageError
from nirpy.ir import Shader
from nirpy.manager.observer import Observer

if TYPE_CHECKING:
    from nirpy.manager.results import Result


class Inspection:
    def __init__(self, settings: Settings, has_many_inputs: bool) -> None:
        self.settings = settings
        self.has_many_inputs = has_many_inputs
        self.args = args = settings.args
        needs_one_run = args.html or args.remarks_json or args.opt_bisect_limit is not None
        if needs_one_run and len(settings.plan.pipelines) > 1:
            raise UsageError(
                "--html, --remarks-json and --opt-bisect-limit follow one run of passes: "
                "put the flags that specialize or drop things before or after them all"
            )
        self.print_before = self._chosen(args.print_before)
        self.print_after = self._chosen(args.print_after)
        self.traced = self._chosen(args.trace)

    def optimize(
        self,
        shader: Shader,
        pipeline: str,
        subject: str,
        place: tuple[int, int],
        outcome: Outcome,
        log: Log,
    ) -> None:
        args = self.args
        report = Report(subject)
        printers, heading = self._printers(log), [f"== {subject}"]
        if printers and (place[1] > 1 or self.has_many_inputs):
            log.line(heading.pop())
        try:
            result = optimize(
                shader,
                pipeline,
                passes=self.settings.passes,
                validate=self.settings.plan.validates,
                verify=args.verify,
                statistics=bool(args.stats or args.time_passes or args.html),
                remarks=bool(args.remarks or args.remarks_json or args.html),
                rewrite_limit=args.opt_bisect_limit,
                observers=[*printers, *([report] if args.html else [])],
            )
        except NirpyError as error:
            if args.html:
                write_output(numbered(args.html, *place), report.html(error))
            raise
        shader.notes.extend(result.notes)
        self._tell(result, heading, log)
        if args.html:
            write_output(numbered(args.html, *place), report.html(result))
        if args.remarks_json:
            records = [attrs.asdict(remark) for remark in result.remarks]
            write_output(numbered(args.remarks_json, *place), json.dumps(records, indent=2) + "\n")
        if (checked := result.verification) is not None:
            if args.quiet and checked.not_compared:  # silence would read as a pass
                log.note(subject, result.notes[-1])
            outcome.unverified += checked.not_compared > 0
            outcome.verified += checked.not_compared == 0

    def _printers(self, log: Log) -> list[Observer]:
        printers: list[Observer] = []
        if self.print_before or self.print_after:
            printers.append(IrPrinter(self.print_before, self.print_after, log.ir))
        if self.args.print_changed:
            printers.append(ChangePrinter(log.diff))
        if self.traced:
            printers.append(Tracer(self.traced, log.ir))
        if self.args.opt_bisect_limit is not None:
            printers.append(RewritePrinter(log.line))
        return printers

    def _tell(self, result: Result, heading: list[str], log: Log) -> None:
        args, lines = self.args, []
        if args.remarks:
            lines += [str(remark) for remark in result.remarks] or ["there are no loads"]
            lines += result.decisions
        if args.stats and result.statistics:
            lines.append(counts_table(result.statistics))
        if args.time_passes and result.statistics:
            lines.append("\n" * args.stats + time_table(result.statistics))
        if lines:
            log.line("\n".join([*heading, *lines]))

    def _chosen(self, text: str) -> frozenset[str]:
        known = self.settings.pass_names
        if text == "all":
            return frozenset(known)
        spelled = [name.strip() for name in text.split(",") if name.strip()]
        names = frozenset(name if name in known else find_pass(name).name for name in spelled)
        if missing := names - known:
            raise UsageError(f"the pipeline does not run {', '.join(sorted(missing))}")
        return names
