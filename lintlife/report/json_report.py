"""Everything in the result, as versioned JSON."""

import json
from dataclasses import asdict

from lintlife.core.finding import Result
from lintlife.core.version import VERSION

FORMAT = 1


def dump(document: object) -> str:
    """ASCII, and free of the marker that a CI runner obeys anywhere in a line."""
    return json.dumps(document, indent=2).replace("##", "#\\u0023") + "\n"


def render(result: Result) -> str:
    counts = ("files", "below_confidence", "suppressed", "baselined", "stale_baseline_entries")
    return dump(
        {
            "version": FORMAT,
            "lintlife_version": VERSION,
            "findings": [asdict(finding) for finding in result.findings],
            "not_checked": [asdict(gap) for gap in result.not_checked],
            "warnings": result.warnings,
            "internal_errors": result.internal_errors,
            "summary": {name: getattr(result, name) for name in counts},
        }
    )
