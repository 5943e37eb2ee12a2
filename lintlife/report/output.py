"""Where each part of a report goes."""

import os
import sys
from collections.abc import Mapping
from typing import TextIO

from lintlife.core.errors import UsageError
from lintlife.core.finding import Result
from lintlife.core.rule import Rule
from lintlife.project.files import refuse_link_out_of
from lintlife.report import concise, github, gitlab, json_report, summary, text
from lintlife.report.style import Paint

_FOR_PEOPLE = ("text", "concise")


class Output:
    def __init__(
        self, root: str, form: str, file: str | None, quiet: bool, statistics: bool
    ) -> None:
        self._form = form
        self._file = None if file == "-" else file
        self._quiet = quiet
        self._statistics = statistics
        if self._file is not None:
            refuse_link_out_of(root, self._file)
            _refuse_unwritable(self._file)

    @property
    def needs_stdout(self) -> bool:
        """For itself alone, since a program will read it."""
        return self._file is None and self._form not in _FOR_PEOPLE

    def show(
        self,
        result: Result,
        rules: Mapping[str, Rule],
        written_baseline: str | None = None,
        is_in_settings: bool = False,
        verdict: str = "",
    ) -> None:
        if self._file is not None:
            try:
                with open(self._file, "w", encoding="utf-8") as file:
                    file.write(_render(self._form, result, rules, Paint()))
            except OSError as error:
                raise UsageError(f"cannot write {self._file}: {error.strerror}") from error
        form = "text" if self._file and self._form not in _FOR_PEOPLE else self._form
        aside = sys.stdout if form in _FOR_PEOPLE else sys.stderr
        if form not in _FOR_PEOPLE or not self._statistics:
            write(sys.stdout, _render(form, result, rules, Paint.for_stream(sys.stdout)))
        if self._statistics:
            write(aside, summary.statistics(result))
        write(sys.stderr, summary.warnings(result, Paint.for_stream(sys.stderr)))
        if form in _FOR_PEOPLE and not self._quiet:
            if verdict and not result.findings:
                write(sys.stdout, summary.BEYOND_A_TRACE)
            if not written_baseline:
                write(sys.stdout, summary.next_step(result) + summary.how_to_see_more(result))
            elif not is_in_settings:
                write(sys.stdout, summary.baseline_advice(result, written_baseline))
            write(sys.stdout, summary.totals(result, written_baseline, verdict))


def _refuse_unwritable(path: str) -> None:
    """Before the run, and without harming a report that is already there."""
    try:
        if not os.path.lexists(path):
            open(path, "x").close()
            os.unlink(path)
        elif os.path.isfile(path) or os.path.isdir(path):
            open(path, "a").close()
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from error


def _render(form: str, result: Result, rules: Mapping[str, Rule], paint: Paint) -> str:
    if form == "sarif":
        from lintlife.report import sarif

        return sarif.render(result, rules)
    if form in _FOR_PEOPLE:
        return {"text": text.render, "concise": concise.render}[form](result, paint)
    return {"json": json_report.render, "github": github.render, "gitlab": gitlab.render}[form](
        result
    )


def write(stream: TextIO, content: str) -> None:
    """A closed pipe is silent, and a narrow encoding loses nothing."""
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(content.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError) and stream is sys.stdout:
            raise UsageError(f"cannot write the report: {error.strerror}") from error
