"""Which Python files, and which of their functions, are worth parsing."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

from lintlife.frontend import Focus
from lintlife.names import last_part, words_in
from lintlife.project import Project
from lintlife.python.index import (
    CALLABLE_WORDS,
    CONSTRUCTORS,
    Index,
    indexed_content,
)
from lintlife.python.lexical import code_of
from lintlife.python.sketch import CALLED, WORD, Definition, Sketch
from lintlife.rule import Rule, Sign

TEARDOWN_NAME = re.compile(
    r"close|clean|release|shutdown|tear_?down|dispose|destroy|stop|finish|finali[sz]e|free|exit$"
)
_SWITCH_WORDS = frozenset(
    {
        *("set", "reset", "unset", "restore", "push", "pop", "enable", "disable", "patch"),
        *("unpatch", "install", "uninstall", "undo", "put", "use", "swap", "revert"),
    }
)
# A method or closure, a store or call as a statement, or an attribute as an argument.
_MAY_ACT = re.compile(
    r"\n(?:[ \t]+(?:async[ \t]+)?def[ \t]|[ \t]*+[\w.]++[(\[]|[ \t]*+\w++\.[^\n=]*+=)"
    r"|\b(?:lambda|partial|global|del|data_ptr|buffer_info)\b|[(,=][ \t]*+\w++\.\w++[ \t]*+[,)]"
    r"|\.(?:setdefault|add|append)\("
)
_SWITCH_HINT = re.compile("|".join(sorted(_SWITCH_WORDS)))
_STATEMENT_CALL = re.compile(r"\n[ \t]++(?:await )?([\w.]++\()")
_ONLY_WORDS = {code: " " for code in range(128) if not (chr(code).isalnum() or chr(code) == "_")}
_REGISTERING = re.compile(r"egister|ubscribe")
_UNCALLED_ATTRIBUTE = re.compile(r"\.(\w++)(?= ?(?:[,)\]}\n]|if |else |or ))")
_METHOD_CALL = re.compile(r"(?<![\w.])(\w++)((?:\.\w++|\(\))*?)\.(\w++)\(")


def is_switch_name(name: str) -> bool:
    """Of a helper that sets shared state or sets it back."""
    return not _SWITCH_WORDS.isdisjoint(words_in(name))


def may_hold_candidate(text: str, rules: Sequence[Rule]) -> bool:
    """From the file alone. Whatever passes or stores a value stays a candidate for now."""
    triggers = {trigger for rule in rules for trigger in rule.triggers}
    needs_index = any(rule.relays for rule in rules) or any(isinstance(t, Sign) for t in triggers)
    if needs_index and "(self" in text:
        return True
    code = "\n" + code_of(text)
    if needs_index and _MAY_ACT.search(code):
        return True
    return any(re.search(trigger, code) for trigger in triggers if isinstance(trigger, str))


def candidate_functions(project: Project, path: str, rules: Sequence[Rule]) -> Focus:
    indexed_content(project)
    index = project.service(Index)
    index.require(relay for rule in rules for relay in rule.relays)
    return (
        _Candidates(project, index, index.sketch(path), rules).names()
        if path in index.files
        else None
    )


class _Candidates:
    def __init__(
        self, project: Project, index: Index, sketch: Sketch, rules: Sequence[Rule]
    ) -> None:
        triggers = {trigger for rule in rules for trigger in rule.triggers}
        self._facts = project.facts
        self._index = index
        self._sketch = sketch
        self._signs = {trigger for trigger in triggers if isinstance(trigger, Sign)}
        patterns = [trigger for trigger in triggers if isinstance(trigger, str)]
        if Sign.TAKES_ADDRESS in self._signs:
            patterns += (
                re.escape(name.removesuffix("()")) for name in self._facts.address_accessors
            )
        if Sign.CACHES_CALLS in self._signs:
            patterns += (
                rf"{last_part(name)}\b(?![.\[]| =)"
                for name in self._facts.method_caches
                if name.partition(".")[0] in sketch.code
            )
        self._patterns = [pattern for pattern in patterns if re.search(pattern, sketch.code)]
        relaying = [index.relaying(relay) for relay in {r for rule in rules for r in rule.relays}]
        words = set(sketch.code.translate(_ONLY_WORDS).split())
        self._leads: set[str] = set().union(*(names & words for names in relaying))
        for statement in filter(self._has_pattern, sketch.imports):
            self._leads.update(WORD.findall(statement.partition("import ")[2]))
        self._leads.discard("as")

    def names(self) -> tuple[str, ...]:
        names = {
            function.name for function in self._sketch.functions if self._is_candidate(function)
        }
        outside = "\n".join(
            line for line in self._sketch.top_level.split("\n") if "import " not in line
        )
        is_marked = self._has_pattern(outside) or not self._leads.isdisjoint(
            re.findall(r"(\w++)[(\n]", outside.replace("def ", "def"))
        )
        if is_marked or (
            "lambda" in outside
            and Sign.KEEPS_CALLABLE in self._signs
            and _REGISTERING.search(outside)
        ):
            names.add("")
            # A decorator or a call in the class body may wrap any method.
            wrapped = (
                re.findall(r"@[^\n]*+(?:\s*+@[^\n]*+)*+\s*+def (\w++)|\((\w++)\)", outside)
                if is_marked
                else []
            )
            names.update(a or b for a, b in wrapped if (a or b) in self._index.methods)
        return tuple(sorted(names))

    def _has_pattern(self, text: str) -> bool:
        return any(re.search(pattern, text) for pattern in self._patterns)

    def _is_candidate(self, function: Definition) -> bool:
        body, signs, index = function.body, self._signs, self._index
        if self._has_pattern(body) or any(
            re.search(rf"\b{lead}\b", body) for lead in self._leads if lead in body
        ):
            return True
        is_teardown = function.owner and function.name in index.run_by_destructors
        if Sign.OVERRIDES_TEARDOWN in signs and is_teardown and TEARDOWN_NAME.search(function.name):
            return True
        stores = [line for needs, line in function.stores if index.is_shared(needs)]
        if Sign.PATCHES_SHARED_STATE in signs and self._may_patch(function, len(stores)):
            return True
        if Sign.KEEPS_INSTANCE in signs and function.name in CONSTRUCTORS:
            given = function.carriers((*function.parameters, "__new__"))
            if any(key[0] == "." and key in index.writers for key in function.callees(body)):
                return True
            if self._may_keep(function, stores, given):
                return True
        callables = self._callables(function) if Sign.KEEPS_CALLABLE in signs else set()
        return bool(callables) and self._may_keep(function, stores, function.carriers(callables))

    def _may_patch(self, function: Definition, stores: int) -> bool:
        if self._process_wide:
            stores += sum(
                name.startswith(self._process_wide) for name in CALLED.findall(function.body)
            )
        if stores > 1 or (stores == 0 and not _SWITCH_HINT.search(function.body)):
            return stores > 1
        statements = (
            call
            for call in _STATEMENT_CALL.findall(function.body)
            if stores or is_switch_name(last_part(call))
        )
        return (
            stores
            + sum(
                not self._index.writers.isdisjoint(function.callees(call, True))
                for call in statements
            )
            > 1
        )

    @cached_property
    def _process_wide(self) -> tuple[str, ...]:
        """As this file may call them."""
        imports = " ".join(self._sketch.imports)
        known = (
            name for name in self._facts.process_wide_calls if name.partition(".")[0] in imports
        )
        names = [
            name for name in (last_part(n).rstrip("*") for n in known) if name in self._sketch.code
        ]
        renamed = re.findall(r"(\w++) as (\w++)", imports)
        return (*names, *(alias for name, alias in renamed if name in names))

    @cached_property
    def _fields(self) -> set[str]:
        """Attributes that this file assigns something other than a callable."""
        code = self._sketch.code
        assigned = re.findall(
            r"\.(\w++)(?::[^\n=]{1,80})? ?=(?![^\n]*(?:lambda|partial|self[.,)]))", code
        )
        return {*assigned, *re.findall(r"property\s++def (\w++)", code)}

    def _callables(self, function: Definition) -> set[str]:
        """The words that may stand for a closure, a bound method or what makes one."""
        body = function.body
        words = {word.strip(" (") for word in CALLABLE_WORDS if word in body}
        words.update(map(last_part, self._index.makers.intersection(function.callees(body))))
        attributes = self._index.methods.intersection(_UNCALLED_ATTRIBUTE.findall(body))
        return words | (attributes - self._fields if attributes else attributes)

    def _may_keep(self, function: Definition, stores: list[str], carried: set[str]) -> bool:
        if any(not carried.isdisjoint(WORD.findall(line)) for line in stores):
            return True
        index, body = self._index, function.body
        keeping = {last_part(name) for name in self._facts.keeping_calls}
        if _REGISTERING.search(body) or any(name in body for name in self._facts.registry_lookups):
            keeping.update(re.findall(r"(\w++) = [\w.]++\(\"", body))  # fetched by a string
        for line in body.split("\n"):
            if line.lstrip().startswith("@"):
                line += "("
            elif "(" not in line or carried.isdisjoint(WORD.findall(line, line.index("("))):
                continue
            called = set(function.callees(line, through_locals=True))
            if (
                _REGISTERING.search(line)
                or not called.isdisjoint(index.keepers)
                or not called.isdisjoint(keeping)
            ):
                return True
            for root, rest, name in (
                _METHOD_CALL.findall(line) if called & index.field_keepers else ()
            ):
                # A method of a shared object keeps what it stores on that object.
                if f".{name}" in index.field_keepers and index.is_shared(
                    function.needs(root, rest.replace("()", "\0"))
                ):
                    return True
        return False
