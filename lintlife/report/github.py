"""Workflow commands that GitHub Actions shows as annotations."""

from lintlife.core.finding import Result
from lintlife.report.style import doubt, level, printable

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}


def render(result: Result) -> str:
    commands = []
    for finding in result.findings:
        at = finding.location
        properties: dict[str, object] = {"title": f"lintlife ({finding.rule})", "file": at.path}
        properties |= {"line": at.line, "col": at.column, "endLine": at.end_line}
        if at.end_line == at.line:
            properties["endColumn"] = at.end_column
        else:  # GitHub refuses columns on an annotation of several lines
            del properties["col"]
        trail = [f"{s.location.path}:{s.location.line}: {s.label}" for s in finding.trail]
        lines = [finding.message, *trail, *filter(None, [doubt(finding)]), f"help: {finding.help}"]
        commands.append(_command(_COMMANDS[level(finding)], properties, lines))
    for gap in result.not_checked:
        properties = {"title": "lintlife (not checked)", "file": gap.path, "line": gap.line or 1}
        commands.append(_command("warning", properties, [gap.cause, f"help: {gap.remedy}"]))
    return "".join(commands)


def _command(name: str, properties: dict[str, object], lines: list[str]) -> str:
    fields = ",".join(f"{key}={_property(str(value))}" for key, value in properties.items())
    message = "%0A".join(printable(line).replace("%", "%25") for line in lines)
    return f"::{name} {fields}::{message}\n"


def _property(value: str) -> str:
    for character in "%\r\n:,":
        value = value.replace(character, f"%{ord(character):02X}")
    return printable(value)
