"""A GitLab code quality report."""

from lintlife.core.finding import Result
from lintlife.report.json_report import dump
from lintlife.report.style import in_one_line, level, with_unique_fingerprints

_SEVERITIES = {"error": "major", "warning": "minor", "note": "info"}


def render(result: Result) -> str:
    return dump(
        [
            {
                "description": in_one_line(finding),
                "check_name": finding.rule,
                "fingerprint": fingerprint,
                "severity": _SEVERITIES[level(finding)],
                "location": {
                    "path": finding.location.path,
                    "lines": {"begin": finding.location.line, "end": finding.location.end_line},
                },
            }
            for finding, fingerprint in with_unique_fingerprints(result.findings)
        ]
    )
