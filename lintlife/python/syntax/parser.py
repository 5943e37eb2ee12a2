"""libcst, on one part of a file. Positions take a second parse, so only findings ask for them."""

import re

import libcst
from libcst.metadata import MetadataWrapper, PositionProvider

from lintlife.core.errors import CannotCheck
from lintlife.python.syntax.chains import balance_chains
from lintlife.python.syntax.lexical import templates_as_formatted
from lintlife.python.syntax.lowering import Lowering
from lintlife.python.syntax.nodes import Scope
from lintlife.python.syntax.parts import Part, Position, Snippet, stubbed_part


class _Wrapper(MetadataWrapper):
    def visit_batched(self, *_: object, **__: object) -> libcst.Module:
        """Positions need no visitor, and libcst would walk the whole tree with none."""
        return self.module


def fill(scope: Scope, part: Part) -> None:
    _lower(scope, part, part.snippet())


def positions(scratch: Scope, part: Part) -> list[Position]:
    """Of the part's nodes, by their order. `scratch` is an empty scope, to be thrown away."""
    snippet = part.snippet()
    tree, origins = _lower(scratch, part, snippet)
    balance_chains(origins)
    ranges = _Wrapper(tree, unsafe_skip_copy=True).resolve(PositionProvider)
    found = []
    for origin in origins:
        start, end = ranges[origin].start, ranges[origin].end
        first, last = snippet.lines[start.line - 1], snippet.lines[end.line - 1]
        stubbed = stubbed_part(origin, scratch.file.parts)
        left = stubbed.name_column if stubbed else start.column
        found.append((first, left, last, left + len(stubbed.name) if stubbed else end.column))
    return found


def _lower(
    scope: Scope, part: Part, snippet: Snippet
) -> tuple[libcst.Module, list[libcst.CSTNode]]:
    try:
        tree = _parse(snippet.text)
    except (libcst.ParserSyntaxError, libcst.CSTValidationError) as error:
        raise _syntax_error(snippet, error) from error
    except libcst.CSTLogicError as error:
        raise CannotCheck("has syntax that libcst cannot represent", "exclude the file") from error
    lowering = Lowering(part, scope)
    lowering.lower(tree)
    return tree, lowering.origins


def _parse(text: str) -> libcst.Module:
    try:
        return libcst.parse_module(text)
    except libcst.CSTLogicError:  # it has no node for adjacent t-strings
        return libcst.parse_module(templates_as_formatted(text))


def _syntax_error(snippet: Snippet, error: Exception) -> CannotCheck:
    text, lines = snippet
    if conflict := re.search(r"^<{7} ", text, re.MULTILINE):
        line = lines[text.count("\n", 0, conflict.start())]
        return CannotCheck("has merge-conflict markers", "resolve the conflict", line)
    detail = str(getattr(error, "message", error)).partition("\n")[0]
    detail = re.sub(r"^parser error: |error at \d+:\d+: ", "", detail)
    detail = re.sub(r" at byte range .*", "", detail)
    detail = "invalid syntax" if detail.startswith("expected one of") else detail[:100]
    line = lines[min(getattr(error, "raw_line", 1) - 1, text.count("\n"))]
    remedy = "fix the syntax, or exclude the file"
    return CannotCheck(f"does not parse as Python 3 ({detail})", remedy, line)
