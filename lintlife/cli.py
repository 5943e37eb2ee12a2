"""Arguments in, exit code out."""

import contextlib
import dataclasses
import gc
import os
import re
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import click

from lintlife.core.errors import UsageError
from lintlife.core.finding import Confidence, Effect
from lintlife.core.rule import Rule
from lintlife.core.symptoms import nearest_rule
from lintlife.core.version import VERSION
from lintlife.project.settings import Flags
from lintlife.report import FORMATS, catalogue
from lintlife.report.output import Output, write
from lintlife.report.style import printable, shown_path

CLEAN, FINDINGS, ERROR, INTERRUPTED = 0, 1, 2, 130
_GC_THRESHOLD = 100_000  # the screen makes many small objects, and few cycles
_POSITIVE = click.FloatRange(min=0, max=1e9, min_open=True)
_PROCESS = os.getpid()

_interrupts: list[int] = []


def _rules() -> dict[str, Rule]:
    from lintlife.engine.registry import all_rules, watched_rules

    return all_rules() | watched_rules()


def _complete_rule(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from lintlife.engine.registry import selectors

    done, comma, start = typed.rpartition(",")
    return [done + comma + name for name in selectors() if name.startswith(start)]


def _split(_context: click.Context, _parameter: click.Parameter, values: list[str]) -> object:
    return tuple(part.strip() for value in values for part in value.split(",") if part.strip())


def _shard(_context: click.Context, _parameter: click.Parameter, value: str | None) -> object:
    if value is None:
        return None
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", value)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UsageError(f"--shard: `{value}` is not K/N with K from 1 to N")
    return int(match[1]), int(match[2])


def _list_option(name: str, metavar: str, text: str) -> Callable[[Any], Any]:
    complete = _complete_rule if metavar == "RULES" else None
    return click.option(
        name, multiple=True, callback=_split, metavar=metavar, help=text, shell_complete=complete
    )


def _output_options(command: Callable[..., int]) -> Callable[..., int]:
    option = click.option
    for decorate in (
        option("-e", "--exit-zero", is_flag=True, help="Exit with 0 even if there are findings."),
        option("-q", "--quiet", is_flag=True, help="Show findings and warnings, but no summary."),
        option("--statistics", is_flag=True, help="Show a count for each rule instead."),
        option("-o", "--output-file", metavar="FILE", help="Write the report here, and show text."),
        option("--output-format", type=click.Choice(FORMATS), default="text", show_default=True),
    ):
        command = decorate(command)
    return command


def _output(root: str, given: dict[str, Any]) -> Output:
    names = ("output_format", "output_file", "quiet", "statistics")
    return Output(root, *(given[name] for name in names))


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(VERSION, "-V", "--version", message="lintlife %(version)s")
def lintlife() -> None:
    """Find objects that live too long, die too early or die at the wrong moment."""


@lintlife.command()
@click.argument("paths", nargs=-1, type=click.Path(readable=False))
@_list_option("--select", "RULES", "Run only these rules or effects (comma-separated, or ALL).")
@_list_option("--ignore", "RULES", "Do not run these rules or effects.")
@_list_option("--warn", "RULES", "Show these rules or effects, but do not fail on them.")
@click.option(
    "--min-confidence",
    type=click.Choice([level.value for level in Confidence]),
    help="Hide findings below this level.  [default: high; medium for a rule selected by name]",
)
@_list_option("--exclude", "PATTERNS", "Skip these paths instead of the default ones.")
@_list_option("--extend-exclude", "PATTERNS", "Skip these paths too.")
@click.option("--force-exclude/--no-force-exclude", default=None, help="Exclude named paths too.")
@click.option(
    "--package", "packages", multiple=True, metavar="NAME", help="Check an installed package."
)
@click.option(
    "--follow-imports/--no-follow-imports",
    default=None,
    help="Also report hazards in installed packages that the code reaches.",
)
@click.option("--config", metavar="FILE", help="Read settings from this file alone.")
@click.option("--baseline", metavar="FILE", help="Hide the findings recorded in this file.")
@click.option("--no-baseline", is_flag=True, help="Show what the configured baseline hides.")
@click.option("--write-baseline", metavar="FILE", help="Record today's findings in this file.")
@click.option("--changed-since", metavar="REF", help="Show only findings due to a change.")
@click.option("--affected", is_flag=True, help="Also show what the named files cause elsewhere.")
@click.option("--shard", metavar="K/N", callback=_shard, help="Check part K of N of the files.")
@_output_options
@click.option("-v", "--verbose", is_flag=True, help="Show each C++ file's flags and their origin.")
@click.option("--show-files", is_flag=True, help="List the files that would be checked, and stop.")
@click.option(
    "--strict/--no-strict",
    default=None,
    help="Also fail on the unchecked, and on needless suppressions.",
)
@click.option("-I", "include_dirs", multiple=True, metavar="DIR", help="Add an include folder.")
@click.option("-D", "defines", multiple=True, metavar="NAME[=VALUE]", help="Define a macro.")
@click.option("--std", metavar="STANDARD", help="The C++ standard.  [default: c++20]")
@click.option("-p", "compile_commands", metavar="DIR", help="Where compile_commands.json is.")
@click.option("-j", "--jobs", type=click.IntRange(min=1), help="Workers.  [default: one a core]")
@click.option("-n", "--no-cache", is_flag=True, help="Neither read nor write the cache.")
@click.option("--no-screen", is_flag=True, help="Run every rule on all code. Slower.")
@click.option("--max-file-size", type=_POSITIVE, metavar="MB", help="[default: 10]")
@click.option("--max-seconds", type=_POSITIVE, metavar="N", help="For one file.  [default: 120]")
@click.option("--max-memory", type=_POSITIVE, metavar="MB", help="For one worker.  [default: 4096]")
def check(paths: tuple[str, ...], **given: Any) -> int:
    """Check files and folders (by default the current one)."""
    from lintlife.engine.registry import all_rules, watched_rules
    from lintlife.engine.run import Options, Run
    from lintlife.report.progress import ProgressBar

    if names := set(given["select"]).intersection(watched_rules()):
        raise UsageError(f"--select: only `lintlife trace` reports `{min(names)}`")
    given["select"] = given["select"] or None
    given["baseline"] = "" if given["no_baseline"] else given["baseline"]
    given["min_confidence"] = given["min_confidence"] and Confidence(given["min_confidence"])
    flags = Flags(**{field.name: given[field.name] for field in dataclasses.fields(Flags)})
    with contextlib.closing(ProgressBar(enabled=not given["quiet"])) as progress:
        options = Options(
            jobs=given["jobs"],
            cache=not given["no_cache"],
            screen=not given["no_screen"],
            shard=given["shard"],
            changed_since=given["changed_since"],
            affected=given["affected"],
            write_baseline=given["write_baseline"],
            progress=progress.update,
            log=_warn if given["verbose"] else None,
        )
        run = Run(paths, flags, options)
        if given["show_files"]:
            write(sys.stdout, "".join(f"{shown_path(Path(run.root), p)}\n" for p in run.files))
            return CLEAN
        output = _output(run.root, given)
        result = run.execute()
    written = given["write_baseline"]
    output.show(result, all_rules(), written, bool(written) and run.is_baseline(written))
    if result.internal_errors:
        return ERROR
    failed = any(not finding.advisory for finding in result.findings)
    failed |= any(map(run.fails_strictly, result.not_checked))
    return FINDINGS if failed and not given["exit_zero"] else CLEAN


@lintlife.command(context_settings={"allow_interspersed_args": False}, no_args_is_help=True)
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
@click.option(
    "--min-confidence",
    type=click.Choice([level.value for level in Confidence]),
    default="medium",
    show_default=True,
    help="Hide findings below this level.",
)
@click.option(
    "--exit-timeout",
    type=_POSITIVE,
    default=6,
    metavar="SECONDS",
    help="How long an exit may wait idly before the run is ended.  [default: 6]",
)
@click.option("--strict", is_flag=True, help="Also fail on the unchecked.")
@_output_options
def trace(command: tuple[str, ...], **given: Any) -> int:
    """Run a Python command, and name what piles up or blocks its exit.

    \b
        lintlife trace -- python reproduce.py
        lintlife trace -- pytest tests/test_export.py
    """
    from lintlife.engine.registry import watched_rules
    from lintlife.project.tree import find_root
    from lintlife.trace import outcome
    from lintlife.trace.command import Command

    if os.name != "posix":
        raise UsageError("`trace` needs Linux or macOS")
    root = find_root([os.path.realpath(os.getcwd())])
    output = _output(root, given)
    run = Command(command, given["exit_timeout"], (lambda _: None) if given["quiet"] else _warn)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _interrupt)
    run.run(stdout=sys.stderr.fileno() if output.needs_stdout else None)
    result = outcome.result_of(run, root, Confidence(given["min_confidence"]))
    output.show(result, watched_rules(), verdict=outcome.verdict(run, result))
    if run.was_interrupted or result.internal_errors:
        return INTERRUPTED if run.was_interrupted else ERROR
    failed = result.findings or (given["strict"] and result.not_checked)
    return FINDINGS if failed and not given["exit_zero"] else CLEAN


@lintlife.command()
def rules() -> None:
    """List the rules, each with its language and its effect."""
    write(sys.stdout, catalogue.table(_rules().values()))


@lintlife.command()
@click.argument("rule", shell_complete=_complete_rule)
def explain(rule: str) -> None:
    """Show a rule's page, or the rules of an effect."""
    effects = [effect.value for effect in Effect]
    if rule in effects:
        write(sys.stdout, catalogue.effect_page(Effect(rule), _rules().values()))
    elif rule in _rules():
        write(sys.stdout, f"# {rule}\n\n{_rules()[rule].documentation}\n")
    else:
        hint = nearest_rule(rule, [*_rules(), *effects]) or "; `lintlife rules` lists the names"
        raise UsageError(f"unknown rule `{rule}`{hint}")


def _warn(line: str) -> None:
    write(sys.stderr, printable(line) + "\n")


def _interrupt(number: int, _frame: object) -> NoReturn:
    if os.getpid() != _PROCESS:  # a worker that has not yet set its own handlers
        os._exit(INTERRUPTED)
    _interrupts.append(number)
    raise KeyboardInterrupt(number)


def _open_closed_streams() -> None:
    """Otherwise the next file to be opened would take a stream's place."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


def _run() -> int:
    try:
        signal.signal(signal.SIGTERM, _interrupt)  # so that workers and their files are removed
        if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
            signal.signal(signal.SIGINT, _interrupt)
        return lintlife.main(prog_name="lintlife", standalone_mode=False) or CLEAN
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        _warn(f"error: {error.format_message()}")
    except UsageError as error:
        _warn(f"error: {error}")
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED
    except Exception as error:
        if _interrupts:  # during an import, it may arrive wrapped in any error
            return INTERRUPTED
        if os.environ.get("LINTLIFE_TRACEBACK"):
            raise
        _warn(f"error: lintlife has a bug; please report it: {error!r}")
    return ERROR


def main() -> NoReturn:
    gc.set_threshold(_GC_THRESHOLD)
    _open_closed_streams()
    code = _run()
    gc.freeze()  # spares a last collection of all that was read
    sys.exit(code)
