"""How often code runs, and whether what it pins is an object: what makes a leak grow, or not."""

from __future__ import annotations

from collections.abc import Iterator

from lintlife.core.names import words_in
from lintlife.python.heap.changes import Change, Changes, Kind
from lintlife.python.heap.events import Event, Events
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Scope, spelled_words
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.kinds import (
    Function,
    Item,
    Literal,
    Operand,
    Parameter,
    Receiver,
    Result,
    Value,
    Variable,
    bases_of,
    root_of,
)

_PLAIN_TYPES = frozenset(
    {
        *("str", "int", "float", "bool", "bytes", "None", "Path", "PathLike", "type", "Type"),
        *("Callable", "Literal", "ModuleType"),
    }
)
_TYPE_SYNTAX = frozenset(
    {
        *("Optional", "Union", "typing", "list", "List", "tuple", "Tuple", "set", "Set", "dict"),
        *("Dict", "Sequence", "Iterable", "Mapping", "collections", "abc", "os", "pathlib"),
    }
)
_PLAIN_NAMES = frozenset(
    {
        *("name", "key", "id", "path", "filename", "dir", "folder", "prefix", "suffix", "label"),
        *("tag", "word", "url", "code", "index", "count", "size", "port"),
        *("host", "cls", "klass", "class", "type", "kind", "dtype", "fn", "func", "function", "f"),
        *("callback", "method", "op", "module", "flag", "mode", "level", "version", "number", "n"),
        *("title", "string", "pid", "uid", "hook", "handler", "factory", "token", "timeout"),
    }
)


class Lifespans:
    def __init__(self, evaluator: Evaluator, changes: Changes, events: Events) -> None:
        self._evaluator = evaluator
        self._objects = evaluator.objects
        self._changes = changes
        self._events = events

    def runs_once(self, event: Event) -> bool:
        """Under a test of a shared flag that the same function sets."""
        function = event.site.scope
        if function.is_decorated("cache", "lru_cache") and len(function.formals) == 0:
            return True
        if not event.guards:
            return False
        tested = self._events.guard_ingredients(event)
        return any(
            change.kind is Kind.SET
            and isinstance(change.place, Variable)
            and change.place in tested
            for _, frame in event.levels
            for change in self._changes.written_in(frame)
        )

    def is_optional(self, event: Event) -> bool:
        """Under a switch, such as a debugging flag, that is shared or seen to be off."""
        place = event.place if isinstance(event, Change) else None
        flags = (flag for flag in self._flags(event) if flag != place)
        return any(_asks_settings(guard.test) for guard in event.guards if guard.holds) or any(
            isinstance(flag, Variable) or self._objects.origins(flag) == (Literal(False),)
            for flag in flags
        )

    def is_on_request(self, event: Event) -> bool:
        """Under an argument that is `False` unless a caller asks."""
        given = (flag for flag in self._flags(event) if isinstance(flag, Parameter))
        return any(getattr(p.scope.formals[p.name].default, "value", None) is False for p in given)

    def is_switched_off(self, event: Event) -> bool:
        """Under a shared flag that is only ever seen to be `False`."""
        return any(
            isinstance(flag, Variable) and self._objects.origins(flag) == (Literal(False),)
            for flag in self._flags(event)
        )

    def _flags(self, event: Event) -> Iterator[Value]:
        """What must be true for it to happen."""
        tests = (guard.test for guard in event.guards if guard.holds)
        return (value for test in tests for value in self._evaluator.of(test))

    def is_entry_point(self, function: Scope) -> bool:
        """`main`, or a private function that only its script's last lines call, unguarded."""
        reads = _reads_of(function) if function.name.startswith("_") else []
        is_caught = any(b.kind in ("try", "with") for read in reads for b in read.block.chain())
        is_last = bool(reads) and all(map(_is_in_script_block, reads))
        return function.name == "main" or (is_last and not is_caught)

    def runs_at_import(self, scope: Scope) -> bool:
        """A decorator, or a function that its module calls only while it is imported."""
        function = scope.outermost_function
        if function.kind != "function":
            return True
        if function.name in ("__init_subclass__", "__set_name__", "__class_getitem__"):
            return True
        if function.owner:
            return "builtins.type" in self._objects.foreign_bases(function.owner)
        reads = _reads_of(function)
        if reads and all(self._is_decorator_use(read) for read in reads):
            return True
        return any(self._is_decorator(s) for s in scope.chain() if s.kind == "function")

    def fills_table(self, event: Event) -> bool:
        """Applies a decorator, or lies in a function that its module calls repeatedly on import."""
        site, function = event.site, event.site.scope.outermost_function
        if any(
            d.contains(site) or getattr(site, "function", None) is d
            for child in site.scope.children
            for d in child.decorators
        ):
            return True
        reads = _reads_of(function)
        is_repeated = len(reads) > 1 or any(
            block.kind == "loop" for read in reads for block in read.block.chain()
        )
        return is_repeated and all(map(_is_read_on_import, reads))

    def _is_decorator_use(self, read: nodes.Name) -> bool:
        decorators = (d for child in read.scope.children for d in child.decorators)
        return any(decorator.contains(read) for decorator in decorators)

    def _is_decorator(self, function: Scope) -> bool:
        if len(function.formals) != 1 or function.owner:
            return False
        subject = Parameter(function, next(iter(function.formals)))
        returned = self._evaluator.calls.returned(self._evaluator.root(function))
        gives_back = any(value == subject or isinstance(value, Function) for value in returned)
        return gives_back and self.is_plain(subject)

    def is_object(self, value: Value) -> bool:
        """Whether pinning it matters: an instance, or an argument that may be one."""
        root = root_of(value)
        if isinstance(value, Result):
            return self._objects.class_of(value) is not None
        if isinstance(root, Parameter):
            is_element = all(isinstance(base, Item) for base in bases_of(value)[:-1])
            return is_element and not self.is_plain(root)
        return isinstance(value, Receiver)

    def is_used_as_object(self, parameter: Parameter) -> bool:
        types = spelled_words(parameter.scope.formals[parameter.name].annotation)
        return bool(
            self._attributes_used(parameter)
            or types - _TYPE_SYNTAX - _PLAIN_TYPES - {"Any", "object"}
        )

    def _attributes_used(self, parameter: Parameter) -> set[str]:
        """Also under the name of a nested function's parameter that has it as a default."""
        scopes = list(parameter.scope.descendants())
        formals = (formal for scope in scopes[1:] for formal in scope.formals.values())
        names = {parameter.name, *(f.name for f in formals if str(f.default) == parameter.name)}
        uses = (use for scope in scopes for found in scope.attributes.values() for use in found)
        return {
            use.name for use in uses if isinstance(use.base, nodes.Name) and use.base.key in names
        }

    def is_plain(self, parameter: Parameter) -> bool:
        """Data, a class or a function, by its annotation, default, use or name."""
        scope, name = parameter.scope, parameter.name
        formal = scope.formals[name]
        types = spelled_words(formal.annotation) - _TYPE_SYNTAX
        if types & {"Callable", "type", "Type", "Literal"} or (types and types <= _PLAIN_TYPES):
            return True
        if isinstance(formal.default, nodes.Constant) and formal.default.value is not None:
            return True
        reads = {read for inner in scope.descendants() for read in inner.reads.get(name, ())}
        if any(call.function in reads for inner in scope.descendants() for call in inner.calls):
            return True
        if used := self._attributes_used(parameter):
            return all(hasattr("", attribute) or hasattr(type, attribute) for attribute in used)
        last = name.rstrip("_").rpartition("_")[2]
        return not self._objects.class_of(parameter) and not _PLAIN_NAMES.isdisjoint(
            (last, last.removesuffix("s"), last.removesuffix("es"))
        )


def _reads_of(function: Scope) -> list[nodes.Name]:
    users = function.file.scopes_mentioning(function.name)
    return [read for user in users for read in user.reads.get(function.name, ())]


def _is_in_script_block(read: nodes.Name) -> bool:
    return any("__name__" in spelled_words(block.test) for block in read.block.chain())


def _is_read_on_import(read: nodes.Name) -> bool:
    """By the module's own statements, or by a private set-up function that only they call."""
    function = read.scope.outermost_function
    if function.kind != "function":
        return not _is_in_script_block(read)
    calls = _reads_of(function) if function.name.startswith("_") else []
    return bool(calls) and all(
        call.scope.kind == "module" and not _is_in_script_block(call) for call in calls
    )


def _asks_settings(test: Operand) -> bool:
    """`config.tracing` or `settings.is_tracing()`, of a name that the module binds."""
    asked = test.expression
    if isinstance(asked, nodes.Call) and not asked.arguments:
        asked = asked.function
    holder = asked.base if isinstance(asked, nodes.Attribute) else None
    return (
        isinstance(holder, nodes.Name)
        and holder.scope.binder_of(holder.key).kind == "module"
        and not words_in(holder.text).isdisjoint(("config", "settings", "flags"))
    )
