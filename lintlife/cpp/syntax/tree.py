"""The syntax tree of one file, in one configuration."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from lintlife.core.language import suffix_of
from lintlife.cpp.syntax.constructs import Call, Function, Record, Variable, variables_of
from lintlife.cpp.syntax.directives import (
    WORD,
    Scanned,
    occurrences,
    without_literals,
    words_of_code,
)
from lintlife.cpp.syntax.nodes import FUNCTION_KINDS, Node
from lintlife.cpp.syntax.prepared import Prepared
from lintlife.cpp.syntax.preprocessor import Configuration, Inactive
from lintlife.cpp.syntax.repairs import parse_repaired

# What holds declarations without being one. A block is what an unknown macro's namespace leaves.
_CONTAINERS = (
    *("namespace_definition", "linkage_specification", "declaration_list", "template_declaration"),
    *("friend_declaration", "compound_statement", "labeled_statement", "ERROR"),
)
_SEARCHES_BEFORE_INDEXING = 200  # the index costs about as much as these
_NAME_WRAPPERS = (
    *("qualified_identifier", "template_function", "template_method", "template_type"),
    *("field_expression", "dependent_name"),
)


class Tree:
    """Nothing is parsed until a node is asked for."""

    def __init__(self, prepared: Prepared) -> None:
        self.prepared = prepared
        self.path = prepared.path
        self.original = prepared.original
        self.inactive = prepared.inactive
        self._searches = 0

    @cached_property
    def words(self) -> frozenset[str]:
        """Those of the prepared text, outside its literals."""
        return words_of_code(without_literals(self.prepared.text))

    @cached_property
    def root(self) -> Node:
        is_c = {".c": True, ".h": None}.get(suffix_of(self.path), False)
        return Node(parse_repaired(self.prepared.text, is_c=is_c), self.prepared)

    @cached_property
    def declarations(self) -> list[Node]:
        """All that stands at namespace scope."""
        return list(_declarations(self.root))

    @cached_property
    def records(self) -> list[Record]:
        """The definitions outside functions, nested ones too."""
        found: list[Record] = []
        waiting = self.declarations[::-1]
        while waiting:
            node = waiting.pop()
            record = node if isinstance(node, Record) else node.field("type")
            if isinstance(record, Record) and record.body:
                found.append(record)
                waiting += reversed(list(_declarations(record.body)))
        return found

    @cached_property
    def functions(self) -> list[Function]:
        """The named definitions outside functions, methods too, in order."""
        members = (n for record in self.records if record.body for n in _declarations(record.body))
        found = (node for node in (*self.declarations, *members) if isinstance(node, Function))
        return sorted((f for f in found if f.body), key=lambda function: function.start)

    @cached_property
    def all_functions(self) -> list[Function]:
        """Lambdas, and the methods of local classes, too. C has neither, which spares a walk."""
        if suffix_of(self.path) == ".c":
            return self.functions
        found = self.root.find(*FUNCTION_KINDS)
        return [function for function in found if isinstance(function, Function) and function.body]

    @cached_property
    def variables(self) -> list[Variable]:
        """At namespace scope."""
        return [v for d in self.declarations if d.kind == "declaration" for v in variables_of(d)]

    @cached_property
    def unread(self) -> list[Node]:
        return list(self.root.unread_parts())

    def mentions(self, word: str) -> Iterator[Node]:
        """Each name or keyword that is this word."""
        for at in self._occurrences(word):
            node = self._covering(at, at + len(word))
            if (node.start, node.stop) == (at, at + len(word)) and "string" not in node.kind:
                yield node

    def _occurrences(self, word: str) -> Iterable[int]:
        self._searches += 1
        if self._searches > _SEARCHES_BEFORE_INDEXING and WORD.fullmatch(word):
            return self._offsets.get(word, ())
        return occurrences(word, self.prepared.text)

    @cached_property
    def _offsets(self) -> dict[str, list[int]]:
        offsets = defaultdict(list)
        for match in re.finditer(r"\w+", self.prepared.text):
            offsets[match[0]].append(match.start())
        return offsets

    def strings(self, content: str) -> Iterator[Node]:
        """Each literal that is this word, and nothing else."""
        for at in self._occurrences(content):
            if (literal := self._covering(at, at + len(content)).parent) is not None:
                if literal.string == content:
                    yield literal

    def calls_to(self, *identifiers: str) -> list[Call]:
        found = []
        for name in (n for word in identifiers if word in self.words for n in self.mentions(word)):
            outer = next((n for n in name.ancestors() if n.kind not in _NAME_WRAPPERS), None)
            if isinstance(outer, Call) and outer.name == name:
                found.append(outer)
        return sorted(found, key=lambda call: call.name.start)

    def branch_at(self, offset: int) -> Inactive | None:
        """The inactive branch around an offset of the original text."""
        index = bisect_right(self.inactive, offset, key=lambda branch: branch.start)
        branch = self.inactive[index - 1] if index else None
        return branch if branch and branch.holds(offset) else None

    def at(self, offset: int) -> Node:
        """The smallest node at an offset of the original text."""
        start = self.prepared.offset_of(offset)
        return self._covering(start, start + 1)

    def on_line(self, line: int, word: str = "") -> Node:
        """A word on a line, or else the line's first token."""
        start, stop = self.prepared.line_extent(line)
        masked = self.prepared.scanned.masked
        first = stop - len(masked[start:stop].lstrip())
        return self.at(next(occurrences(word, masked, start, stop), first) if word else first)

    def _covering(self, start: int, stop: int) -> Node:
        raw = self.root.raw.descendant_for_byte_range(start, stop)
        return self.root if raw is None else self.root.wrap(raw)


def parse(path: str, text: str, configuration: Configuration | None = None) -> Tree:
    return Tree(Prepared(path, Scanned(text), configuration or Configuration()))


def _declarations(container: Node) -> Iterator[Node]:
    waiting = container.children[::-1]
    while waiting:
        node = waiting.pop()
        if node.kind in _CONTAINERS:
            waiting += node.children[::-1]
        elif node.kind not in ("template_parameter_list", "namespace_identifier"):
            yield node
