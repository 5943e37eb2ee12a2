"""The model that a Python rule receives."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TypeVar

from lintlife.core.rule import Hazard
from lintlife.project.questions import Project
from lintlife.python.heap.bounds import Bounds
from lintlife.python.heap.changes import Change, Changes, Kind, is_mutation
from lintlife.python.heap.events import Event, Events, Follow, Invoked
from lintlife.python.heap.handover import Handover
from lintlife.python.heap.holding import Holding
from lintlife.python.heap.places import Places
from lintlife.python.heap.repetition import Repetition
from lintlife.python.heap.usage import Usage
from lintlife.python.heap.ways_out import WaysOut
from lintlife.python.index.native import NativeCode
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Node, Scope
from lintlife.python.syntax.source import SourceFile
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.kinds import Frame, Operand, Value, Values

E = TypeVar("E", bound=Event)
_LIBRARY_MODULES = frozenset({"weakref", "atexit", "os", "asyncio", "ctypes", "sys", "logging"})
_LIBRARY_NAMES = frozenset(
    {"finalize", "register_at_fork", "WeakMethod", "ref", "proxy", "weakref", "atexit"}
)


class Module:
    """What a value holds, how long a place lives, what happens when code runs, and how often."""

    def __init__(self, project: Project, file: SourceFile, native: NativeCode) -> None:
        self._focus: Collection[str] | None = None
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
        self.ways_out = WaysOut(self.evaluator)
        self.handover = Handover(self.evaluator)
        self.removers: dict[tuple[SourceFile, Value], list[Scope]] = {}  # see `removals`
        self._walks: dict[Scope, list[Event]] = {}
        self._handovers: dict[Scope, list[Invoked]] = {}

    @property
    def scopes(self) -> list[Scope]:
        """Those that may hold a candidate."""
        wanted = (function for _, function in self.file.outermost if self.is_in_focus(function))
        return [
            *self.file.always_parsed,
            *(s for function in wanted for s in function.descendants()),
        ]

    def focused_on(self, functions: Collection[str]) -> Module:
        """A view that shares every answer, and offers only these functions as candidates."""
        view = copy.copy(self)
        view._focus = functions
        return view

    def is_in_focus(self, function: Scope) -> bool:
        if self._focus is None or function.name in self._focus:
            return True
        return (
            function.owner is not None and f"{function.owner.name}.{function.name}" in self._focus
        )

    @property
    def functions(self) -> list[Scope]:
        return [scope for scope in self.scopes if scope.kind == "function"]

    @property
    def classes(self) -> list[Scope]:
        return [scope for scope in self.scopes if scope.kind == "class"]

    def values(self, operand: Operand | None) -> Values:
        return self.evaluator.of(operand) if operand else ()

    def calls_to(self, scope: Scope, *names: str) -> Iterator[Invoked]:
        """Calls to outside functions, in the scope or in helpers to which it hands a callable."""
        return (call for call in self.handovers(scope) if call.invocation.name in names)

    def walk(self, scope: Scope) -> list[Event]:
        """The scope's events, and those of each helper to which it hands a callable or itself."""
        if scope not in self._walks:
            self._walks[scope] = list(self.events.walk(scope, self.handover.follows))
        return self._walks[scope]

    def handovers(self, scope: Scope) -> list[Invoked]:
        if scope not in self._handovers:
            self._handovers[scope] = [
                invoked
                for event in self.walk(scope)
                if isinstance(node := event.node, Call)
                if self.handover.follows(node, event.frame) or self.may_be_library_call(node)
                for invoked in self.events.invoked(event)
            ]
        return self._handovers[scope]

    def may_be_library_call(self, call: Call) -> bool:
        """Whether the callee is imported under some name from where lifetime functions live."""
        pending: list[nodes.Expression | None] = [call.function]
        for _ in range(8):
            match pending.pop() if pending else None:
                case nodes.Attribute(base, name):
                    if name in _LIBRARY_NAMES:
                        return True
                    pending.append(base)
                case nodes.Name(key=key) as name:
                    stores = name.scope.binder_of(key).bindings.get(key, ())
                    pending += (store.value for store in stores[:2])
                    if key in _LIBRARY_NAMES:
                        return True
                case nodes.Import(module, level, member):
                    if member in _LIBRARY_NAMES or (not level and module in _LIBRARY_MODULES):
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
