"""Find object-lifetime hazards in Python, in C++ and across the boundary between them."""

from lintlife.core.version import VERSION as __version__

TYPE_CHECKING = False  # even `typing` would delay the command's handling of Ctrl-C
if TYPE_CHECKING:
    from lintlife.api import check
    from lintlife.core.errors import UsageError
    from lintlife.core.finding import (
        Confidence,
        Effect,
        Finding,
        Location,
        NotChecked,
        Proof,
        Result,
        Skipped,
        TrailStep,
    )

__all__ = [
    "Confidence",
    "Effect",
    "Finding",
    "Location",
    "NotChecked",
    "Proof",
    "Result",
    "Skipped",
    "TrailStep",
    "UsageError",
    "__version__",
    "check",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'lintlife' has no attribute {name!r}")
    from lintlife import api
    from lintlife.core import finding

    return getattr(finding, name, None) or getattr(api, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
