"""Find object-lifetime hazards in Python, in C++ and across the boundary between them."""

from lintlife.api import check
from lintlife.errors import UsageError
from lintlife.finding import Confidence, Finding, Location, NotChecked, Result, TrailStep
from lintlife.version import VERSION as __version__

__all__ = [
    "Confidence",
    "Finding",
    "Location",
    "NotChecked",
    "Result",
    "TrailStep",
    "UsageError",
    "__version__",
    "check",
]
