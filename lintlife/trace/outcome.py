"""From a finished command to the usual result, with what could not be judged."""

import os
import signal
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from lintlife.core.errors import UsageError
from lintlife.core.finding import Confidence, Finding, NotChecked, Result, TrailStep
from lintlife.engine import suppressions
from lintlife.engine.fingerprint import fingerprint
from lintlife.engine.registry import watched_rules
from lintlife.project.files import relative_to
from lintlife.python.syntax import lexical
from lintlife.report.style import plural, printable
from lintlife.trace import hazards
from lintlife.trace.command import Command
from lintlife.trace.hazards import Sighting
from lintlife.trace.probe.records import FEWEST_TURNS, Series
from lintlife.trace.sources import text_of

_HUNT = "run `lintlife check --select {} --min-confidence low --no-baseline`"


def result_of(command: Command, root: str, least: Confidence) -> Result:
    if not command.told("started"):
        raise UsageError(
            f"nothing was watched: the command {ending(command)} without starting CPython 3.10 or "
            "later, or started it with -E, -I or -S, or without PYTHONPATH"
        )

    def comments_in(path: str) -> list[suppressions.Suppression]:
        text = text_of(os.path.join(root, path))
        return suppressions.parse(path, text, lexical.comments(text), lexical.masked(text))

    by_line: dict[object, Sighting] = {}
    for seen in sorted(_sightings(command), key=lambda s: (bool(s.doubt), -s.size)):
        is_placed = seen.steps[0][1].startswith(("stores", "makes", "starts", "waits"))
        by_line.setdefault((seen.rule, seen.steps[0][0], is_placed or seen.steps[-1]), seen)
    findings = [_finding(seen, root) for seen in by_line.values()]
    comments = suppressions.Suppressions(root, comments_in)
    kept = [finding for finding in findings if not comments.hides(finding)]
    hidden = [finding for finding in kept if finding.confidence.rank < least.rank]
    result = Result(
        Path(root), tuple(f for f in kept if f not in hidden), (), 0, len(hidden), 0, 0, 0, (), ()
    )
    return replace(
        result,
        not_checked=tuple(_gaps(command, root)),
        suppressed=len(findings) - len(kept),
        hidden_medium=sum(finding.confidence is Confidence.MEDIUM for finding in hidden),
        warnings=(f"the command {ending(command)}",) if command.status else (),
        internal_errors=tuple(f"the probe met a {fault}" for _, fault in command.told("fault")),
    )


def ending(command: Command) -> str:
    if command.process_id in command.ended:
        return "hung at exit, and was ended"
    if command.status >= 0:
        return f"exited with {command.status}"
    names = {number.value: number.name for number in signal.Signals}
    return f"died of {names.get(-command.status, f'signal {-command.status}')}"


def verdict(command: Command, result: Result) -> str:
    """The start of the summary line."""
    compared = [series for _, series in command.told("series") if series["is_compared"]]
    rounds = ""
    if longest := max(compared, key=lambda series: series["seconds"], default=None):
        loop = f"{os.path.basename(longest['loop']['file'])}:{longest['loop']['line']}"
        rounds = plural(longest["rounds"], longest["unit"])
        rounds += f" of the loop at {printable(loop)}" if longest["unit"] == "turn" else ""
    if result.findings:
        found = f"Found {plural(len(result.findings), 'hazard')}{rounds and f' in {rounds}'}"
    else:
        found = f"No hazards seen in {rounds}" if compared else "There was nothing to compare"
    return f"{found}; the command {ending(command)}"


def _sightings(command: Command) -> Iterator[Sighting]:
    every: list[tuple[int, Series]] = [s for s in command.told("series") if s[1]["is_compared"]]
    for process, series in every:
        own = [other for its, other in every if its == process]
        yield from filter(None, (hazards.pile_up(pile, series, own) for pile in series["piles"]))
    idle = sorted((one for _, one in command.told("idle")), key=lambda one: str(one["wait"]))
    yield from (hazards.idle_threads([*of]) for _, of in groupby(idle, lambda one: one["wait"]))
    for process, waiters in command.told("waiting"):
        if (was_ended := command.ended.get(process, False)) or command.was_interrupted:
            yield from filter(None, (hazards.blocked_exit(w, was_ended) for w in waiters))


def _finding(seen: Sighting, root: str) -> Finding:
    (line, label), *trail = seen.steps
    at = line.locate(root)
    return Finding(
        rule=seen.rule,
        message=seen.message,
        location=at,
        label=label,
        trail=tuple(TrailStep(step.locate(root), words) for step, words in trail),
        help=seen.help,
        confidence=seen.confidence,
        symbol=line.symbol,
        fingerprint=fingerprint(seen.rule, at.path, line.symbol, line.text.strip()),
        effect=watched_rules()[seen.rule].effect,
        missing_evidence=seen.doubt,
    )


def _gaps(command: Command, root: str) -> Iterator[NotChecked]:
    file = next((word for word in command.words if word.endswith(".py")), command.words[0])
    path = relative_to(os.path.realpath(file), root) if os.path.isfile(file) else file
    is_exiting = command.has(command.process_id, "exiting")
    if not all(command.ended.values()):
        yield NotChecked(
            path, None, "its exit hung in native code or a destructor", _HUNT.format("crash,hang")
        )
    elif command.status < 0 and not command.was_interrupted and not command.ended:
        cause = f"it {ending(command)} {'during' if is_exiting else 'before'} shutdown"
        cause += ", as when memory runs out" * (command.status == -signal.SIGKILL)
        yield NotChecked(path, None, cause, _HUNT.format("crash,hang" if is_exiting else "crash"))
    if not any(series["is_compared"] for _, series in command.told("series")):
        remedy = (
            f"repeat the work {FEWEST_TURNS} times or more, better 30, in a loop at the top level "
            "of a script file, or in passing tests under pytest. A loop in an imported module "
            "does not count"
        )
        yield NotChecked(path, None, "there were no rounds to compare", remedy, "objects-pile-up")
    if tests := [test for _, tests in command.told("unrepeatable") for test in tests]:
        cause = f"{plural(len(tests), 'test')} failed when repeated, the first being {tests[0]}"
        path, remedy = tests[0].partition("::")[0], "repeat their work in a script"
        yield NotChecked(path, None, cause, remedy, "objects-pile-up")
