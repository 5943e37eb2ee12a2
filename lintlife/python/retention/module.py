"""The model that a Python rule receives."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any, TypeVar

from lintlife.core.names import listed
from lintlife.core.rule import Hazard
from lintlife.project.questions import Project
from lintlife.python.index.native import NativeCode
from lintlife.python.index.spelling import is_attaching_name
from lintlife.python.retention.bounds import Bounds
from lintlife.python.retention.escapes import Escapes, GateEscapes
from lintlife.python.retention.lifetimes import Places
from lintlife.python.retention.repetition import Repetition
from lintlife.python.retention.strong_paths import Holding
from lintlife.python.retention.usage import Usage
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Node, Scope, Use
from lintlife.python.syntax.source import SourceFile
from lintlife.python.values.changes import Change, Changes, Kind, is_mutation
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.events import Event, Events, Follow, Invoked
from lintlife.python.values.kinds import Frame, Operand, Value, Values

E = TypeVar("E", bound=Event)
T = TypeVar("T")
_LIBRARY_MODULES = frozenset(
    {"inspect", "weakref", "atexit", "os", "asyncio", "ctypes", "sys", "logging"}
)
_LIBRARY_NAMES = frozenset({"WeakMethod", "ref", "proxy", "weakref", "atexit"})


class Module:
    """What a value holds, how long a place lives, what happens when code runs, and how often."""

    def __init__(self, project: Project, file: SourceFile, native: NativeCode) -> None:
        self._focus: Collection[str] | None = None
        self.seeks_only_proofs = False
        self.file = file
        self.facts = project.facts
        self.evaluator = Evaluator(project, native)
        self.objects = self.evaluator.objects
        self.calls = self.evaluator.calls
        self.events = Events(self.evaluator)
        self.changes = Changes(self.evaluator)
        self.holding = Holding(self.evaluator, self.events, self.changes)
        self.places = Places(self.evaluator, self.changes)
        self.usage = Usage(self.evaluator)
        self.bounds = Bounds(self.evaluator, self.events, self.changes, self.places)
        self.repetition = Repetition(self.evaluator, self.usage, self.bounds)
        self.escapes = Escapes(self.evaluator, self.places)
        self.removers: dict[tuple[SourceFile, Value], list[Scope]] = {}  # see `removals`
        # One cycle of either kind is all that is shown, so the search for cycles skips these.
        self.classes_with_minor_cycle: set[object] = set()
        self.helpers_with_cycle: set[tuple[Scope | None, Scope]] = set()  # by the calling class
        self._library_calls: dict[Call, bool] = {}
        self._found: dict[tuple[object, Scope], list[Any]] = {}

    @property
    def scopes(self) -> Iterator[Scope]:
        """Those that may hold a candidate."""
        is_rest_wanted = self._focus is None or "" in self._focus
        return self._judged(self.file.always_parsed if is_rest_wanted else [])

    def _judged(self, outer: list[Scope]) -> Iterator[Scope]:
        """A cut-off is laid to the one that was given last."""
        wanted = (function for _, function in self.file.outermost if self.is_in_focus(function))
        for scope in chain(
            outer, (inner for function in wanted for inner in function.descendants())
        ):
            self.evaluator.cut_offs.judged = scope
            yield scope

    def focused_on(self, functions: Collection[str] | None) -> Module:
        """A view that shares every answer, and offers only these functions as candidates."""
        view = copy.copy(self)
        view._focus = functions
        return view

    @cached_property
    def at_gate(self) -> Module:
        """A view whose search for holds leaves out what can have no proof."""
        view = copy.copy(self)
        view.seeks_only_proofs = True
        view.escapes, view._found = GateEscapes(self.evaluator, self.places), {}
        view.classes_with_minor_cycle, view.helpers_with_cycle = set(), set()
        return view

    def is_in_focus(self, function: Scope) -> bool:
        if self._focus is None or function.name in self._focus:
            return True
        return (
            function.owner is not None and f"{function.owner.name}.{function.name}" in self._focus
        )

    @property
    def functions(self) -> Iterator[Scope]:
        return (scope for scope in self.scopes if scope.kind == "function")

    @property
    def classes(self) -> Iterator[Scope]:
        return (scope for scope in self._judged(self.file.always_parsed) if scope.kind == "class")

    def values(self, operand: Operand | None) -> Values:
        return self.evaluator.of(operand) if operand else ()

    def calls_to(self, scope: Scope, *names: str) -> Iterator[Invoked]:
        """Calls to outside functions, in the scope or in helpers to which something escapes."""
        calls = self.found(_outside_calls, scope)
        return (call for call in calls if listed(call.invocation.name, names))

    def walk(self, scope: Scope) -> list[Event]:
        """Its stores and calls, and those of each helper to which something of it escapes."""
        return self.found(_walk, scope)

    def walk_into_objects(self, scope: Scope) -> Iterator[Event]:
        """Into each helper that may add the instance to an object, until a cycle is known."""
        cls = scope.enclosing_class

        def follows(call: Call, frame: Frame) -> bool:
            if cls in self.classes_with_minor_cycle or not self.escapes.may_lead_back(call, frame):
                return False
            callees = (self.calls.enter(called) for called in self.calls.invocations(call, frame))
            return not any(c and (cls, c.scope) in self.helpers_with_cycle for c in callees)

        return _walk(self, scope, follows)

    def found(self, find: Callable[[Module, Scope], Iterable[T]], scope: Scope) -> list[T]:
        """Once for all rules."""
        if (find, scope) not in self._found:
            self._found[find, scope] = list(find(self, scope))
        return self._found[find, scope]

    def is_library_call(self, call: Call) -> bool:
        """Whether the callee may be, under any name, a library's function about lifetimes."""
        if call not in self._library_calls:
            self._library_calls[call] = self._is_library_call(call)
        return self._library_calls[call]

    def _is_library_call(self, call: Call) -> bool:
        pending: list[nodes.Expression | None] = [call.function]
        words = self.facts.holder_table.last_parts
        for spelled in pending:
            match spelled:
                case nodes.Attribute(base, name):
                    if name in _LIBRARY_NAMES or name in words:
                        return True
                    pending.append(base)
                case nodes.Name(key=key) as name:
                    stores = name.scope.binder_of(key).bindings.get(key, ())
                    pending += [store.value for store in stores if store.value not in pending]
                    if key in _LIBRARY_NAMES or key in words:
                        return True
                case nodes.Import(module, level, member):
                    is_listed = member in _LIBRARY_NAMES or member in words
                    if is_listed or (not level and module in _LIBRARY_MODULES):
                        return True
        return False

    def judge(
        self, find: Callable[[Scope], Iterable[E]], verdict: Callable[[E], Hazard | None]
    ) -> Iterator[Hazard]:
        """A verdict on each event of each scope, unless the helper that it lies in is at fault."""
        for scope in self.scopes:
            for event in find(scope):
                if (hazard := verdict(event)) is None:
                    continue
                helpers = [frame.scope for _, frame in event.levels[1:]]
                alone = (
                    verdict(e) for helper in helpers for e in find(helper) if e.node is event.node
                )
                if not any(other and (other.harm or not hazard.harm) for other in alone):
                    yield hazard

    def entry_stores(self, function: Scope) -> list[Change]:
        """What a function itself adds to containers."""
        frame = self.evaluator.root(function)
        events = (
            event
            for event in function.events
            if (isinstance(event, Call) and is_mutation(event))
            or (isinstance(event, nodes.Assign) and isinstance(event.target, nodes.Subscript))
        )
        changes = self.changes.among(Event(event, frame) for event in events)
        return [change for change in changes if change.kind is Kind.ADD]

    def reached(self, frame: Frame | Scope, follow: Follow) -> set[Scope]:
        return {event.frame.scope for event in self.events.walk(frame, follow)}

    def is_waived(self, code: str, *nodes: Node | None) -> bool:
        """Whether a `noqa` comment for another linter's equivalent rule stands on a node."""
        if code not in self.file.text:
            return False
        places = (node.locate() for node in nodes if node)
        lines = (
            line for at in places for line in self.file.text.split("\n")[at.line - 1 : at.end_line]
        )
        return any(re.search(rf"#.*\bnoqa\b.*\b{code}\b", line, re.IGNORECASE) for line in lines)


def _walk(module: Module, scope: Scope, further: Follow | None = None) -> Iterator[Event]:
    follows = further or module.escapes.follows

    def is_wanted(node: Node, frame: Frame) -> bool:
        if isinstance(node, nodes.Assign):
            return module.escapes.is_stored_by(node, frame)
        if not isinstance(node, Call):
            return False
        if node.scope is not frame.scope:  # a decorator of the frame's function
            return module.escapes.may_keep(node)
        if node.name in ("start", "submit") or module.changes.may_change(node):
            return True
        return follows(node, frame) or _is_to_library(module, node, frame)

    return module.events.walk(scope, follows, is_wanted)


def _is_to_library(module: Module, call: Call, frame: Frame) -> bool:
    """Or to something that is named like a registration."""
    is_attaching = call.use is Use.DISCARDED and is_attaching_name(call.name)
    if not (is_attaching or module.is_library_call(call)):
        return False
    return frame.caller is None or bool(module.escapes.given_to(call, frame))


def _outside_calls(module: Module, scope: Scope) -> Iterator[Invoked]:
    for event in module.walk(scope):
        if isinstance(call := event.node, Call):
            if module.is_library_call(call) or module.escapes.follows(call, event.frame):
                yield from (
                    found for found in module.events.invoked(event) if found.invocation.name
                )
