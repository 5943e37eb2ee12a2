"""What stands beside the findings: totals, statistics and warnings."""

import os
from collections import Counter, defaultdict

from lintlife.core.finding import NotChecked, Result
from lintlife.core.language import Language, language_of
from lintlife.project.files import relative_to
from lintlife.report.style import Paint, by_cause, plural, printable, shown_path

BEYOND_A_TRACE = (
    "A run cannot show native code that leaks strings, numbers, arrays or raw memory. "
    "To look for that: lintlife check --select leak --min-confidence low --no-baseline\n"
)


def totals(result: Result, written_baseline: str | None, verdict: str) -> str:
    """A watched run brings its own `verdict`, since it counts no files."""
    files = plural(result.files, "file")
    if verdict:
        head = verdict
    elif written_baseline:
        head = f"Recorded {plural(result.baselined, 'finding')} in {printable(written_baseline)}"
    elif result.findings:
        count, causes = len(result.findings), len(by_cause(result.findings))
        origin = f" from {plural(causes, 'cause')}" if causes < count else ""
        head = f"Found {plural(count, 'hazard')}{origin} in {files}"
    else:
        head = f"No hazards found in {files}" if result.files else "No files were checked"
    reasons = Counter(skip.reason for skip in result.skipped)
    asides = (
        (sum(finding.advisory for finding in result.findings), "only a warning"),
        (len(result.not_checked), "not checked"),
        *((count, f"skipped: {printable(reason)}") for reason, count in sorted(reasons.items())),
        (0 if written_baseline else result.baselined, "in the baseline"),
        (result.suppressed, "suppressed"),
        (result.unchanged, "older than the change, shown without --changed-since"),
    )
    details = "; ".join(f"{count} {what}" for count, what in asides if count)
    return f"{head} ({details}).\n" if details else f"{head}.\n"


def how_to_see_more(result: Result) -> str:
    medium, all_hidden = result.hidden_medium, result.below_confidence
    if not result.is_exhaustive and not all_hidden:
        return "To look for what the code does not prove: --min-confidence medium, or low\n"
    offers = [f"{medium} more with --min-confidence medium"] * (medium > 0)
    offers += [f"{all_hidden} more with --min-confidence low"] * (all_hidden > medium)
    least = "" if result.is_exhaustive else "at least "
    what = "what the code does not prove" if result.files else "what is in doubt"
    return f"To see {what}: {least}{', or '.join(offers)}\n" if offers else ""


def baseline_advice(result: Result, written_baseline: str) -> str:
    path = relative_to(os.path.realpath(written_baseline), str(result.root))
    return f'To use it, set `baseline = "{printable(path)}"` under [tool.lintlife].\n'


def next_step(result: Result) -> str:
    first = next((finding for finding in result.findings if finding.effect), None)
    if first is None:
        return ""
    marker = "//" if language_of(first.location.path) is Language.CPP else "#"
    return (
        f"To learn more about a rule: lintlife explain {first.rule}\n"
        f"To accept a finding, comment its line: {marker} lintlife: ignore[{first.rule}]: reason\n"
    )


def statistics(result: Result) -> str:
    counts = Counter(finding.rule for finding in result.findings)
    ordered = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return "".join(f"{count:5}  {rule}\n" for rule, count in ordered)


def warnings(result: Result, paint: Paint) -> str:
    """Each cause stands once, above its places, and each remedy once, below its causes."""
    groups: dict[tuple[str, str], list[NotChecked]] = defaultdict(list)
    for gap in result.not_checked:
        groups[gap.cause, gap.remedy].append(gap)
    warning = paint("warning", "warning")
    lines = [f"{warning}: {printable(text)}" for text in result.warnings]
    last_with = {remedy: cause for cause, remedy in groups}
    rank = {remedy: number for number, remedy in enumerate(last_with)}
    for (cause, remedy), gaps in sorted(groups.items(), key=lambda item: rank[item[0][1]]):
        places = [
            shown_path(result.root, gap.path)
            + (f":{gap.line}" if gap.line else "")
            + (f" ({gap.rule})" if gap.rule else "")
            for gap in gaps
        ]
        if len(places) == 1:
            lines.append(f"{warning}: not checked: {places[0]}: {printable(cause)}")
        else:
            lines.append(f"{warning}: not checked: {printable(cause)}")
            lines += [f"  {paint('-->', 'frame')} {place}" for place in places]
        if cause == last_with[remedy]:
            lines.append(f"  {paint('help', 'note')}: {printable(remedy)}")
    if stale := result.stale_baseline_entries:
        count = plural(stale, "stale baseline entry")
        lines.append(f"{warning}: {count}; drop what is fixed with --write-baseline")
    for bug in result.internal_errors:
        lines.append(f"{paint('error', 'error')}: lintlife has a bug: {printable(bug)}")
    return "".join(line + "\n" for line in lines)
