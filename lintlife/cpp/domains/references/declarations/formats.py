"""The formats of `Py_BuildValue` and `PyArg_ParseTuple`, as a role for each further argument."""

import re
from collections.abc import Iterator

from lintlife.core.signatures import Role

_UNIT = re.compile(r"e[st]#?|[A-Za-z][#*!&]?|\|")
_ESCAPE = re.compile(r"\\(?:x[0-9A-Fa-f]+|.)", re.DOTALL)  # in a valid format, only white space


def build_roles(format_: str) -> Iterator[Role]:
    for unit in _UNIT.findall(_ESCAPE.sub(" ", format_)):
        if unit.endswith("&"):
            yield from (Role.BORROWS, Role.ESCAPES)
        else:
            yield from [Role.STEALS if unit == "N" else Role.BORROWS] * len(unit)


def builds_tuple(format_: str) -> bool:
    """In parentheses, or as several plain units."""
    text = _ESCAPE.sub(" ", format_).strip()
    return text.startswith("(") or (set("[{").isdisjoint(text) and len(_UNIT.findall(text)) > 1)


def parse_units(format_: str) -> Iterator[tuple[str, int, bool]]:
    """Each unit, how many arguments it takes, and whether it is optional."""
    is_optional = False
    for unit in _UNIT.findall(re.split("[:;]", format_)[0]):
        if unit == "|":
            is_optional = True
        else:
            yield unit, len(unit.removesuffix("*")), is_optional
