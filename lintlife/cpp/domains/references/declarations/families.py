"""Which built-in type a call makes or works on. A type goes by the prefix of its functions."""

from functools import cache

from lintlife.core.names import listed


def family_made_by(name: str, rows: tuple[str, ...]) -> str:
    return next((family for family, makers in _table(rows).items() if listed(name, makers)), "")


def family_served_by(name: str, rows: tuple[str, ...]) -> str:
    prefix = name.partition("_")[0]
    return prefix if prefix in _table(rows) else ""


@cache
def _table(rows: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    table: dict[str, tuple[str, ...]] = {}
    for family, _, makers in (row.partition(":") for row in rows):
        table[family] = (*table.get(family, ()), *makers.split())
    return table
