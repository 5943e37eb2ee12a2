"""Everything in the result, as versioned JSON."""

import json
from dataclasses import asdict

from lintlife.core.finding import Finding, Result
from lintlife.core.version import VERSION

FORMAT = 1
_COUNTS = (
    *("files", "below_confidence", "hidden_medium", "suppressed", "baselined"),
    *("stale_baseline_entries", "unchanged"),
)


def dump(document: object) -> str:
    """ASCII, and free of the marker that a CI runner obeys anywhere in a line."""
    return json.dumps(document, indent=2).replace("##", "#\\u0023") + "\n"


def render(result: Result) -> str:
    return dump(
        {
            "version": FORMAT,
            "lintlife_version": VERSION,
            "findings": list(map(_finding, result.findings)),
            "not_checked": [asdict(gap) for gap in result.not_checked],
            "skipped": [asdict(skip) for skip in result.skipped],
            "warnings": result.warnings,
            "internal_errors": result.internal_errors,
            "summary": {name: getattr(result, name) for name in _COUNTS},
        }
    )


def _finding(finding: Finding) -> dict[str, object]:
    return {key: value for key, value in asdict(finding).items() if key != "merged"}
