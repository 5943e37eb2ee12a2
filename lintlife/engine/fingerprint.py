"""A finding's identity across edits."""

from lintlife.project.questions import digest


def fingerprint(rule: str, path: str, symbol: str, text: str) -> str:
    """Baselines store this, so it must never change."""
    return digest("\0".join((rule, path, symbol, text)).encode("utf-8", "replace"))[:16]
