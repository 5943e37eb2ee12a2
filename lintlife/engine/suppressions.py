"""A suppression comment suppresses nothing, or is misspelt.

## Why it matters

A comment that no longer matches a finding hides the next real one on its line. A misspelt one
leaves its author believing that the matter is settled.

## Example

```python
import weakref


class Spool:
    def __init__(self, file):
        # lintlife: ignore[finalize-pins-referent]: freed at exit
        weakref.finalize(self, file.close)
```

## Use instead

```python
import weakref


class Spool:
    def __init__(self, file):
        weakref.finalize(self, file.close)
```

## Confidence

- High. A misspelt comment is an error, and a needless one a warning that fails a run only under
  `--strict`. A comment that covers a finding of any confidence is needed.

## Not reported

- A comment whose rule is not selected, or whose line was not checked.
- A comment that another file's trail could pass through, unless the run is unsharded and covers
  the whole project.
"""

import inspect
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

from lintlife.core.errors import BEYOND_LIMIT, did_you_mean
from lintlife.core.finding import Confidence, Finding, Location, NotChecked
from lintlife.core.frontend import Comment
from lintlife.core.rule import Rule
from lintlife.core.symptoms import nearest_rule
from lintlife.engine.brackets import Brackets
from lintlife.engine.fingerprint import fingerprint

MARKER = "lintlife:"
UNUSED_SUPPRESSION = Rule(
    name="unused-suppression",
    language=None,
    effect=None,
    documentation=inspect.cleandoc(__doc__ or ""),
    run=lambda _: iter(()),
    triggers=(),
    supersedes=(),
    low_in_tests=False,
)

_DIRECTIVE = re.compile(
    r"(?:#|//|/\*)[ \t]*"
    r"(?P<all>lintlife:[ \t]*(?P<verb>[\w-]*)[ \t]*(?:\[(?P<rules>[^\[\]\n]*)\])?)"
)
_VERBS = ("ignore", "ignore-file")
_COMMENT_LINES = re.compile(r"(?:[ \t]*(?:#(?![a-z])|//)[^\n]*\n)*")


@dataclass
class Suppression:
    location: Location
    verb: str
    rules: tuple[str, ...]
    lines: range | None  # None for the whole file
    openings: frozenset[int]  # the earlier lines on which the code beside it starts
    used: set[str] = field(default_factory=set)

    def covers(self, location: Location) -> bool:
        if self.verb not in _VERBS:
            return False
        if any(location.line <= line <= location.end_line for line in self.openings):
            return True
        lines = self.lines
        return lines is None or (lines.start <= location.end_line and location.line < lines.stop)


def parse(path: str, text: str, comments: Iterable[Comment], masked: str) -> list[Suppression]:
    found = []
    brackets = Brackets(text, masked)
    line, counted = 1, 0
    for offset, comment in comments:
        for match in _DIRECTIVE.finditer(comment):
            verb, names = match["verb"], match["rules"]
            if names is None and not verb.startswith(("ign", "disable", "noqa")):
                continue  # prose about lintlife
            start = offset + match.start("all")
            line, counted = line + text.count("\n", counted, start), start
            column = start - text.rfind("\n", 0, start)
            location = Location(path, line, column, line, column + len(match["all"].rstrip()))
            rules = tuple(dict.fromkeys(re.findall(r"[^,\s]+", names or "")))
            last, openings = line, frozenset[int]()
            if text[text.rfind("\n", 0, offset) + 1 : offset].strip():
                openings = brackets.continued_from(offset)
            else:
                last += _distance_to_code(text, start, offset + len(comment))
            lines = None if verb == "ignore-file" else range(line, last + 1)
            found.append(Suppression(location, verb, rules, lines, openings))
    return found


def _distance_to_code(text: str, start: int, comment_end: int) -> int:
    line_end = text.find("\n", comment_end)
    if line_end < 0 or text[comment_end:line_end].strip():
        return text.count("\n", start, comment_end)
    more = _COMMENT_LINES.match(text, line_end + 1)
    return text.count("\n", start, more.end() if more else line_end + 1)


class Suppressions:
    """The comments of each file that a finding touches, read when first needed."""

    def __init__(self, root: str, load: Callable[[str], list[Suppression]]) -> None:
        self._root = root
        self._load = load
        self._by_path: dict[str, list[Suppression]] = {}

    def of(self, path: str) -> list[Suppression]:
        if path not in self._by_path:
            self._by_path[path] = self._load(os.path.normpath(os.path.join(self._root, path)))
        return self._by_path[path]

    def hides(self, finding: Finding) -> bool:
        return self._covers({finding.rule, finding.effect or finding.rule}, finding.locations)

    def excuses(self, gap: NotChecked, effect: str | None) -> bool:
        """Whoever accepts a finding at a site need not hear that it could not be judged."""
        name = "leak" if gap.remedy == BEYOND_LIMIT else gap.rule
        if name is None or gap.line is None:
            return False
        at = Location(gap.path, gap.line, 1, gap.line, 1)
        return self._covers({name, effect or name}, [at])

    def _covers(self, names: set[str], locations: Iterable[Location]) -> bool:
        covering = [
            suppression
            for location in locations
            for suppression in self.of(location.path)
            if suppression.covers(location) and names.intersection(suppression.rules)
        ]
        for suppression in covering:
            suppression.used |= names
        return bool(covering)


def complaints(
    suppression: Suppression, known: Collection[str], can_judge: Callable[[str], bool]
) -> Iterator[Finding]:
    """What is wrong with a comment, once every finding has been tried against it."""

    def complaint(message: str, label: str, remedy: str, subject: str) -> Finding:
        name, at = UNUSED_SUPPRESSION.name, suppression.location
        identity = fingerprint(name, at.path, "", subject)
        return Finding(name, message, at, label, (), remedy, Confidence.HIGH, "", identity)

    verb = suppression.verb
    if verb not in _VERBS or not suppression.rules:
        message = "this suppression names no rule"
        if verb not in _VERBS:
            message = f"`{verb}` is not a suppression{did_you_mean(verb, _VERBS)}"
        yield complaint(message, "has no effect", "write `lintlife: ignore[rule]: reason`", verb)
        return
    for rule in suppression.rules:
        if rule not in known:
            message = f"unknown rule `{rule}`{nearest_rule(rule, known)}"
            yield complaint(message, "has no effect", "`lintlife rules` lists the names", rule)
        elif rule not in suppression.used and can_judge(rule):
            message = f"nothing here triggers `{rule}`"
            remedy = f"remove `{rule}` from the comment"
            # A better release makes comments needless, and that must not fail anyone's build.
            yield replace(complaint(message, "suppresses nothing", remedy, rule), advisory=True)
