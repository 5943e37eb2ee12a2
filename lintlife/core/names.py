"""What names say: of files, of identifiers, and against the lists in the table of facts."""

import re
from collections.abc import Iterable
from fnmatch import translate
from functools import cache

_TEST_CODE = re.compile(
    r"(?:^|/)(?:(?:\w+_|_)?tests?|unittests|testing|fuzz(?:ing|ers?)?)/"
    r"|(?:^|/)(?:test_[^/]*|conftest\.py|tests\.py)$|_(?:unit)?test\.\w+$"
)


def is_test_code(relative_path: str) -> bool:
    return _TEST_CODE.search(relative_path.replace("\\", "/")) is not None


def listed(name: str, globs: tuple[str, ...]) -> bool:
    return _matcher(globs).match(name) is not None


def any_listed(names: Iterable[str], globs: tuple[str, ...]) -> bool:
    return any(map(_matcher(globs).match, names))


@cache
def _matcher(globs: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, globs)) or "(?!)")


def last_part(name: str) -> str:
    """`c` of `a.b.c` or `a::b::c`."""
    return name.replace("::", ".").rpartition(".")[2]


def words_in(name: str) -> set[str]:
    """The lower-case words of an identifier in any style."""
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}
