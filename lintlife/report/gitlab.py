"""A GitLab code quality report."""

from lintlife.core.finding import Confidence, Result
from lintlife.report.json_report import dump
from lintlife.report.style import printable, with_unique_fingerprints

_SEVERITIES = {Confidence.HIGH: "major", Confidence.MEDIUM: "minor", Confidence.LOW: "info"}


def render(result: Result) -> str:
    return dump(
        [
            {
                "description": printable(finding.message),
                "check_name": finding.rule,
                "fingerprint": fingerprint,
                "severity": _SEVERITIES[finding.confidence],
                "location": {
                    "path": finding.location.path,
                    "lines": {"begin": finding.location.line, "end": finding.location.end_line},
                },
            }
            for finding, fingerprint in with_unique_fingerprints(result.findings)
        ]
    )
