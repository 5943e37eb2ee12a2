"""One line for each finding."""

from lintlife.core.finding import Result
from lintlife.report.style import Paint, in_one_line, level, shown_path


def render(result: Result, paint: Paint) -> str:
    lines = []
    for finding in result.findings:
        at, role = finding.location, level(finding)
        place = f"{paint(shown_path(result.root, at.path), 'bold')}:{at.line}:{at.column}"
        rule = paint(f"{role}[{finding.rule}]", role)
        lines.append(f"{place}: {rule}: {in_one_line(finding)}\n")
    return "".join(lines)
