"""Which Python files are worth parsing."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

from lintlife.names import last_part
from lintlife.project import Project
from lintlife.python.index import MAKES_CALLABLE, Index, indexed_content
from lintlife.python.lexical import code_of
from lintlife.python.sketch import WORD, Definition, Sketch
from lintlife.rule import Rule, Sign

CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__attrs_post_init__")
TEARDOWN_NAME = re.compile(
    r"close|clean|release|shutdown|tear_?down|dispose|destroy|stop|finish|finali[sz]e|free|exit$"
)
# A method or closure, a store or call as a statement, or an attribute as an argument.
_MAY_ACT = re.compile(
    r"^[ \t]+(?:async[ \t]+)?def[ \t]|\b(?:lambda|partial|global|del)\b|^[ \t]*+[\w.]++[(\[]"
    r"|^[ \t]*+\w++\.[^\n=]*+=|[(,=][ \t]*+\w++\.\w++[ \t]*+[,)]|\bid\w*\(|\.(?:setdefault|add|append)\(",
    re.MULTILINE,
)
_REGISTERING = re.compile(r"register|subscribe", re.IGNORECASE)
_UNCALLED_ATTRIBUTE = re.compile(r"\w\.(\w++)(?=[ \t]*+(?:[,)\]}\n]|if\b|else\b|or\b))")


def may_hold_candidate(text: str, rules: Sequence[Rule]) -> bool:
    """From the file alone. Whatever passes or stores a value stays a candidate for now."""
    code = code_of(text)
    triggers = {trigger for rule in rules for trigger in rule.triggers}
    if any(re.search(trigger, code) for trigger in triggers if isinstance(trigger, str)):
        return True
    needs_index = any(rule.relays for rule in rules) or any(isinstance(t, Sign) for t in triggers)
    return needs_index and (_MAY_ACT.search(code) is not None or "data_ptr" in code)


def index_clears(project: Project, path: str, text: str, rules: Sequence[Rule]) -> bool:
    sketch = Sketch(text)
    triggers = {trigger for rule in rules for trigger in rule.triggers}
    if any(re.search(trigger, sketch.code) for trigger in triggers if isinstance(trigger, str)):
        return False
    indexed_content(project)
    index = project.service(Index)
    index.require(relay for rule in rules for relay in rule.relays)
    if path not in index.files:
        return False
    words = set(WORD.findall(sketch.code))
    if any(not words.isdisjoint(index.relaying(relay)) for rule in rules for relay in rule.relays):
        return False
    signs = _Signs(project, index, sketch, words)
    return not any(signs.shows(trigger) for trigger in triggers if isinstance(trigger, Sign))


class _Signs:
    def __init__(self, project: Project, index: Index, sketch: Sketch, words: set[str]) -> None:
        self._facts = project.facts
        self._index = index
        self._sketch = sketch
        self._words = words

    def shows(self, sign: Sign) -> bool:
        functions = self._sketch.functions
        if sign is Sign.KEEPS_CALLABLE:
            return any(self._has_callable(f) and self._may_keep(f) for f in functions)
        if sign is Sign.KEEPS_INSTANCE:
            return any(f.name in CONSTRUCTORS and self._may_keep_instance(f) for f in functions)
        if sign is Sign.PATCHES_SHARED_STATE:
            return any(self._shared_writes(f) + self._writing_calls(f) > 1 for f in functions)
        if sign is Sign.OVERRIDES_TEARDOWN:
            run = self._index.run_by_destructors
            return any(
                f.owner and f.name in run and TEARDOWN_NAME.search(f.name) for f in functions
            )
        table = (
            self._facts.method_caches
            if sign is Sign.CACHES_CALLS
            else self._facts.address_accessors
        )
        return any(self._words.issuperset(WORD.findall(name)) for name in table)

    @cached_property
    def _fields(self) -> set[str]:
        return set(
            re.findall(
                r"\.(\w++)[ \t]*+(?::[^\n=]{1,80})?=(?![^\n]*(?:lambda|partial|self\.))",
                self._sketch.code,
            )
        )

    def _has_callable(self, function: Definition) -> bool:
        if MAKES_CALLABLE.search(function.body) or not function.called.isdisjoint(
            self._index.makers
        ):
            return True
        attributes = set(_UNCALLED_ATTRIBUTE.findall(function.body)) - self._fields
        return not attributes.isdisjoint(self._index.methods)

    def _shared_writes(self, function: Definition) -> int:
        return sum(map(self._index.is_shared, function.writes))

    def _writing_calls(self, function: Definition) -> int:
        process_wide = {last_part(name).rstrip("*") for name in self._facts.process_wide_calls}
        statements = re.findall(
            r"^[ \t]++(?:[\w, ]+= |await )?[\w.()]*?\b(\w++)\(", function.body, re.MULTILINE
        )
        return sum(
            name in self._index.writers or name.startswith(tuple(process_wide))
            for name in statements
        )

    def _may_keep(self, function: Definition) -> bool:
        if self._shared_writes(function) or _REGISTERING.search(function.body):
            return True
        keeping = {last_part(name) for name in self._facts.keeping_calls}
        if not function.called.isdisjoint(self._index.keepers) or not function.called.isdisjoint(
            keeping
        ):
            return True
        return any(  # a method of a shared object keeps what it stores on that object
            name in self._index.field_keepers
            and self._index.is_shared(function.depends_on(root, rest))
            for root, rest, name in re.findall(
                r"(?<![\w.])(\w++)((?:\.\w++|\(\))*?)\.(\w++)\(", function.body
            )
        )

    def _may_keep_instance(self, constructor: Definition) -> bool:
        return self._may_keep(constructor) or not constructor.called.isdisjoint(self._index.writers)
