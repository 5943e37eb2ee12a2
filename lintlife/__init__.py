"""Find object-lifetime hazards in Python, in C++ and across the boundary between them."""

from lintlife.api import check
from lintlife.core.errors import UsageError
from lintlife.core.finding import (
    Confidence,
    Effect,
    Finding,
    Location,
    NotChecked,
    Result,
    TrailStep,
)
from lintlife.core.version import VERSION as __version__

__all__ = [
    "Confidence",
    "Effect",
    "Finding",
    "Location",
    "NotChecked",
    "Result",
    "TrailStep",
    "UsageError",
    "__version__",
    "check",
]
