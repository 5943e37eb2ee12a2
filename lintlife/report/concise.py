"""One line for each finding."""

from lintlife.core.finding import Result
from lintlife.report.style import LEVELS, Paint, printable, shown_path


def render(result: Result, paint: Paint) -> str:
    lines = []
    for finding in result.findings:
        at, level = finding.location, LEVELS[finding.confidence]
        place = f"{paint(shown_path(result.root, at.path), 'bold')}:{at.line}:{at.column}"
        rule = paint(f"{level}[{finding.rule}]", level)
        lines.append(f"{place}: {rule}: {printable(finding.message)}\n")
    return "".join(lines)
