"""A lexical sketch of a module: enough to tell which functions could matter, without a parser."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from lintlife.python.changes import MUTATORS
from lintlife.python.lexical import code_of

_HEADER = re.compile(r"^([ \t]*)(?:async[ \t]+)?(def|class)[ \t]+(\w+)([^\n]*)", re.MULTILINE)
_CALLED = re.compile(r"\b(\w++)\(")
WORD = re.compile(r"\w++")
_CHAIN = r"(?<![\w.])(\w++)((?:\.\w++|\[[^\n\]]{0,200}+\]++|\((?:[^\n()]|\([^\n()]{0,99}+\)){0,200}+\))*?)"
_WRITE = re.compile(
    rf"{_CHAIN}(?:\.(?:{'|'.join(sorted(MUTATORS))})\("
    r"|(?:\.(\w++)|\[[^\n=]{0,200}\])(?:[ \t]*(?:[-+|]?=(?!=)|,[\w., ]{1,80}=(?!=)|:[^\n=]{1,80}=)))"
)
_WRITE_LINE = re.compile(
    rf"^[^\n]*?(?:[\w\]][ \t]*[-+|]?=[ \t(\\]|\.(?:{'|'.join(sorted(MUTATORS))})\()[^\n]*",
    re.MULTILINE,
)
_OTHER_WRITE = re.compile(r"\b(?:del[ \t]+|(?:set|del)attr\(\s*)(\w++)((?:\.\w++)*+)")
_ALIAS = re.compile(
    r"(?:\b(\w++)[ \t]*+(?::[^\n=]{1,80})?:?=|\bfor[ \t]+(\w++)[\w, ]{0,60}[ \t]in)[ \t(]*+(\w++)((?:\.\w++)*+)(\(?)"
)
_IMPORTED = re.compile(r"\bimport[ \t]++(\([^)]*+\)|[^\n]*+)")
_ASSIGNED = re.compile(r"^([ \t]*+)(\w++)[ \t]*+(?::[^\n=]*+)?=([^\n]*+)", re.MULTILINE)
_GLOBAL = re.compile(r"\bglobal[ \t]++([\w, ]++)")
_ALWAYS_SHARED = frozenset({"cls", "klass", "type", "globals", "vars", "__import__"})
_LOOKUPS = ("get", "setdefault", "getLogger", "import_module", "values", "items", "getattr")


class Definition:
    """An outermost function with all that is nested in it, or a module's top-level code."""

    def __init__(self, name: str, owner: str, text: str, shared_names: frozenset[str]) -> None:
        self.name = name
        self.owner = owner
        self.text = text
        self._shared_names = shared_names

    @cached_property
    def called(self) -> frozenset[str]:
        return frozenset(_CALLED.findall(self.body))

    @cached_property
    def body(self) -> str:
        return self.text[self.text.find("(") + 1 :] if self.name else self.text

    @cached_property
    def parameters(self) -> list[str]:
        signature = re.match(r"(?s).*?\)[^\n()]*:", self.body[:4000]) if self.name else None
        return re.findall(r"(?:^|,)\s*\**(\w+)", signature[0]) if signature else []

    @cached_property
    def writes(self) -> list[set[str] | None]:
        """For each store: None if its target is shared, else the names that would make it so."""
        chains = [
            m.groups("")
            for line in _WRITE_LINE.findall(self.body)
            for m in _WRITE.finditer(line[:400])
        ]
        chains += [(root, rest, "") for root, rest in _OTHER_WRITE.findall(self.body)]
        found = [self.depends_on(root, rest) for root, rest, _ in chains]
        for names in _GLOBAL.findall(self.body):
            for name in WORD.findall(names):
                found += [None] * (len(re.findall(rf"\b{name}\b", self.body)) - 1)
        return [write for write in found if write is None or write]

    def depends_on(self, root: str, rest: str, depth: int = 0) -> set[str] | None:
        """None if `root.rest` is shared; otherwise the attributes and calls that could be."""
        if root in _ALWAYS_SHARED or "__class__" in rest:
            return None
        names = set(re.findall(r"\.(\w+)", rest))
        sources = self._aliases.get(root, ()) if depth < 3 else ()
        for source, path, is_call in sources:
            callee = (source + path).rpartition(".")[2]
            if is_call and callee not in _LOOKUPS and source not in _ALWAYS_SHARED:
                names.add(callee + "()")
            elif callee == "getattr" or (inner := self.depends_on(source, path, depth + 1)) is None:
                return None
            else:
                names |= inner
        if root in self._shared_names and root not in self.parameters and not sources:
            return {root + "()"} if rest.startswith("(") else None
        return names

    @cached_property
    def _aliases(self) -> dict[str, list[tuple[str, str, str]]]:
        aliases: dict[str, list[tuple[str, str, str]]] = {}
        for name, loop_name, source, path, call in _ALIAS.findall(self.body):
            if source != (name or loop_name):
                aliases.setdefault(name or loop_name, []).append((source, path, call))
        return aliases


class Sketch:
    def __init__(self, text: str) -> None:
        self.code = code_of(text)
        self.classes: dict[str, list[str]] = {}  # to the words of its bases
        self._spans: list[tuple[str, str, int, int]] = []
        self.top_level = "".join(self._split())

    def _split(self) -> Iterator[str]:
        """Notes each outermost function, and yields the code between them."""
        code, position = self.code, 0
        owners: list[tuple[int, str]] = []
        while header := _HEADER.search(code, position):
            indent, keyword, name, rest = header.groups()
            owners = [owner for owner in owners if owner[0] < len(indent)]
            if keyword == "class":
                self.classes.setdefault(name, []).extend(WORD.findall(rest))
                owners.append((len(indent), name))
                yield code[position : header.end()]
                position = header.end()
                continue
            following = re.compile(rf"\n[ \t]{{0,{len(indent)}}}[^\s)\]}}]").search(
                code, header.end()
            )
            stop = following.start() if following else len(code)
            self._spans.append((name, owners[-1][1] if owners else "", header.start(), stop))
            yield code[position : header.start()]
            position = stop
        yield code[position:]

    @cached_property
    def assignments(self) -> list[tuple[bool, str, str]]:
        """Outside functions: whether it is indented, the name, and the start of the value."""
        return [(bool(indent), n, value) for indent, n, value in _ASSIGNED.findall(self.top_level)]

    @cached_property
    def shared_names(self) -> frozenset[str]:
        imported = WORD.findall(" ".join(_IMPORTED.findall(self.code) + _GLOBAL.findall(self.code)))
        functions = (name for name, owner, _, _ in self._spans if not owner)
        return frozenset(
            (*imported, *functions, *self.classes, *(n for _, n, _ in self.assignments))
        )

    @cached_property
    def functions(self) -> list[Definition]:
        return [
            Definition(name, owner, self.code[start:stop], self.shared_names)
            for name, owner, start, stop in self._spans
        ]
