"""Which Python files, and which of their functions, are worth parsing."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

from lintlife.core.frontend import Focus
from lintlife.core.names import last_part, words_in
from lintlife.core.rule import Rule, Sign
from lintlife.project.questions import Project
from lintlife.python.index.names import (
    CALLABLE_WORDS,
    CONSTRUCTORS,
    Index,
    indexed_content,
)
from lintlife.python.index.sketch import CALLED, WORD, Definition, Sketch
from lintlife.python.syntax.lexical import code_of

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
    r"|\.setdefault\("
)
_SWITCH_HINT = re.compile("|".join(sorted(_SWITCH_WORDS)))
_STATEMENT_CALL = re.compile(r"\n[ \t]++(?:await )?([\w.]++\()")
_ONLY_WORDS = {code: " " for code in range(128) if not (chr(code).isalnum() or chr(code) == "_")}
_REGISTERING_CALL = re.compile(
    r"^\s*+[\w.]*(?:egister|egistration|ubscribe)\w*+\(|^\s*+[\w.]++\(\"[\w.]*(?:egister|ubscribe)"
)
_REGISTERING = re.compile(r"egister|ubscribe")
_UNCALLED_ATTRIBUTE = re.compile(r"\.(\w++)(?= ?(?:[,)\]}\n]|if |else |or ))")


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
    if path not in index.files:
        return None
    candidates = _Candidates(project, index, index.sketch(path))
    return {rule.name: tuple(sorted(names)) for rule in rules if (names := candidates.of(rule))}


class _Candidates:
    """Functions of one file, as `name` or `Class.name`, with "" for the code outside them."""

    def __init__(self, project: Project, index: Index, sketch: Sketch) -> None:
        self._facts = project.facts
        self._index = index
        self._sketch = sketch
        self._words = set(sketch.code.translate(_ONLY_WORDS).split())
        self._by_trigger: dict[str | Sign, set[str]] = {}

    def of(self, rule: Rule) -> set[str]:
        for trigger in set(rule.triggers) - self._by_trigger.keys():
            found = self._matching(trigger) if isinstance(trigger, str) else self._showing(trigger)
            self._by_trigger[trigger] = found
        leads = set[str]().union(
            *(self._words & self._index.relaying(relay) for relay in rule.relays)
        )
        return self._using(leads).union(*(self._by_trigger[trigger] for trigger in rule.triggers))

    def _matching(self, pattern: str) -> set[str]:
        if not re.search(pattern, self._sketch.code):
            return set()
        imports = (statement for statement in self._sketch.imports if re.search(pattern, statement))
        leads = {
            word
            for statement in imports
            for word in WORD.findall(statement.partition("import ")[2])
        }
        return self._where(pattern) | self._using(leads - {"as"})

    def _using(self, names: set[str]) -> set[str]:
        return self._where(rf"\b(?<!def )(?:{'|'.join(sorted(names))})\b") if names else set()

    def _where(self, pattern: str) -> set[str]:
        search = re.compile(pattern).search
        names = {f.title for f in self._sketch.functions if search(f.signature) or search(f.body)}
        lines = self._sketch.top_level.split("\n")
        for number, line in enumerate(lines):
            if "import " not in line and search(line):
                # A decorator or a call in a class body may wrap a method.
                below = lines[number : number + 10] if line.lstrip().startswith("@") else []
                names.update(
                    [
                        "",
                        *re.findall(r"\((\w++)\)", line),
                        *re.findall(r"def (\w++)", " ".join(below))[:1],
                    ]
                )
        return names

    def _showing(self, sign: Sign) -> set[str]:
        if sign is Sign.TAKES_ADDRESS:
            patterns = [
                re.escape(name.removesuffix("()")) for name in self._facts.address_accessors
            ]
        elif sign is Sign.CACHES_CALLS:
            imported = set(WORD.findall(" ".join(self._sketch.imports)))
            caches = (
                name
                for name in self._facts.method_caches
                if name.partition(".")[0] in self._words or last_part(name) in imported
            )
            patterns = [rf"{n}\b(?<!\w{n})(?![.\[]| =)" for n in map(last_part, caches)]
        else:
            return {f.title for f in self._sketch.functions if self._shows(sign, f)}
        return set[str]().union(*map(self._matching, patterns))

    def _shows(self, sign: Sign, function: Definition) -> bool:
        index = self._index
        if sign is Sign.OVERRIDES_TEARDOWN:
            is_run = bool(function.owner) and function.name in index.run_by_destructors
            return is_run and TEARDOWN_NAME.search(function.name) is not None
        stores = [line for needs, line in function.stores if index.is_shared(needs)]
        if sign is Sign.PATCHES_SHARED_STATE:
            return self._may_patch(function, len(stores))
        if sign is Sign.KEEPS_CALLABLE:
            callables = self._callables(function)
            return bool(callables) and self._may_keep(
                function, stores, function.carriers(callables)
            )
        if function.name not in CONSTRUCTORS:
            return False
        has_helper = any(
            key[0] == "." and key in index.writers for key in function.callees(function.body)
        )
        return has_helper or self._may_keep(
            function, stores, function.carriers((*function.parameters, "__new__"))
        )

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

    @cached_property
    def _callable_words(self) -> tuple[str, ...]:
        renamed = re.findall(r"(\w++) as (\w++)", " ".join(self._sketch.imports))
        aliases = (alias for name, alias in renamed if f"{name}(".startswith(CALLABLE_WORDS))
        return (*CALLABLE_WORDS, *aliases)

    def _callables(self, function: Definition) -> set[str]:
        """The words that may stand for a closure, a bound method or what makes one."""
        body = function.body
        words = {word.strip(" (") for word in self._callable_words if word in body}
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
                _REGISTERING_CALL.search(line)
                or not called.isdisjoint(index.keepers)
                or not called.isdisjoint(keeping)
            ):
                return True
            # A method of a shared object keeps what it stores on that object.
            if called & index.field_keepers and any(
                index.keeps_on(*call) for call in function.method_calls(line)
            ):
                return True
        return False
