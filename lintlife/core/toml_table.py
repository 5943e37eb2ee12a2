"""Checks on TOML values, with messages that name the file and the key."""

from collections.abc import Collection
from typing import Any, NoReturn

from lintlife.core.errors import UsageError, did_you_mean


class Table:
    """A TOML table whose keys are all known."""

    def __init__(
        self,
        data: object,
        keys: Collection[str] | None,
        file: str,
        name: str,
        nested: Collection[str] = (),
    ) -> None:
        """`nested` has the dotted keys of tables inside it, which one may misplace here."""
        self.file = file
        self.prefix = f"{name}." if name else ""
        if not isinstance(data, dict):
            raise UsageError(f"{file}: `{name}` must be a table")
        self.data: dict[str, Any] = data
        for key in data:
            if keys is not None and key not in keys:
                meant = [n for n in nested if n.partition(".")[2] == key.replace("_", "-")]
                hint = (
                    f"; did you mean `{meant[0]}`?"
                    if meant
                    else did_you_mean(key, keys) or did_you_mean(key, nested)
                )
                raise UsageError(f"{file}: unknown key `{self.prefix}{key}`{hint}")

    def refuse(self, key: str, problem: str) -> NoReturn:
        raise UsageError(f"{self.file}: `{self.prefix}{key}` {problem}")

    def table(self, key: str, keys: Collection[str] | None) -> "Table":
        return Table(self.data.get(key, {}), keys, self.file, self.prefix + key)

    def strings(self, key: str, default: tuple[str, ...] = ()) -> tuple[str, ...]:
        value = self.data.get(key, list(default))
        if not isinstance(value, list) or not all(_is_text(item) for item in value):
            self.refuse(key, "must be a list of strings")
        return tuple(value)

    def string(self, key: str) -> str | None:
        value: str | None = self.data.get(key)
        if value is not None and not _is_text(value):
            self.refuse(key, "must be a string")
        return value

    def choice(self, key: str, choices: Collection[str]) -> str | None:
        value = self.string(key)
        if value and value not in choices:
            hint = did_you_mean(value, choices) or f"; use one of {', '.join(choices)}"
            self.refuse(key, f"cannot be `{value}`{hint}")
        return value

    def flag(self, key: str) -> bool:
        value = self.data.get(key, False)
        if not isinstance(value, bool):
            self.refuse(key, "must be true or false")
        return value

    def amount(self, key: str, default: float) -> float:
        value = self.data.get(key, default)
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1e9:
            self.refuse(key, "must be a positive number")
        return float(value)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value != "" and "\0" not in value
