"""Finds the files in which a word stands, without reading all of them for each word."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

_WORD = re.compile(rb"\w+")
# The index costs about as much as this many searches through every file.
_SEARCHES_BEFORE_INDEXING = 25


class Search:
    def __init__(self, paths: Sequence[str], text_of: Callable[[str], bytes]) -> None:
        self._paths = paths
        self._text_of = text_of
        self._searches = 0

    def files_with(self, phrase: bytes) -> list[str]:
        """Where it is not part of a longer word."""
        words = _WORD.findall(phrase)
        self._searches += 1
        paths = self._paths
        if words and self._searches > _SEARCHES_BEFORE_INDEXING:
            paths = min((self._index.get(word, []) for word in words), key=len)
            if words == [phrase]:
                return list(paths)
        literal = re.escape(phrase)
        starts = rb"(?<!\w" + literal + rb")" if _WORD.match(phrase[:1]) else b""
        whole = re.compile(literal + starts + (rb"(?!\w)" if _WORD.match(phrase[-1:]) else b""))
        return [p for p in paths if phrase in (text := self._text_of(p)) and whole.search(text)]

    @cached_property
    def _index(self) -> dict[bytes, list[str]]:
        files = defaultdict(list)
        for path in self._paths:
            for word in set(_WORD.findall(self._text_of(path))):
                files[word].append(path)
        return files
