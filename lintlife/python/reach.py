"""The functions of installed packages that a file's calls lead to."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from lintlife.core.evidence import Basis, Step, Trail
from lintlife.core.rule import Hazard
from lintlife.python.index.digests import own_users_of, tests_using
from lintlife.python.index.spelling import CONSTRUCTORS
from lintlife.python.retention.module import Module
from lintlife.python.syntax.nodes import Call, Node, Scope
from lintlife.python.values.kinds import ClassObject, Function, Method

_DEEPEST = 4  # calls, the user's own included
_IMPLICIT = ("__del__", "__enter__", "__exit__", "__aenter__", "__aexit__", "__call__")


class Route(NamedTuple):
    """From a call in the checked file to a function."""

    entry: Call
    steps: Trail = ()
    basis: Basis = Basis.SEEN

    def report(self, hazard: Hazard, package: str) -> Hazard:
        """The hazard as a finding at the user's own call."""
        return replace(
            hazard,
            message=f"in `{hazard.at.symbol()}` of `{package}`, {hazard.message}",
            at=self.entry,
            label=f"leads to `{hazard.at.symbol()}`",
            basis=self.basis,
            proof=None if self.basis is Basis.GUESSED else hazard.proof,  # a guess about callers
            trail=(*self.steps, Step(hazard.at, hazard.label, hazard.basis), *hazard.trail),
            help=f"upgrade `{package}`, or tell its maintainers to {hazard.help}",
            cause=(hazard.message, hazard.at.symbol()),
            origin=hazard.origin or hazard.at,
        )


class Reach:
    """`routes` has a shortest route to each outermost function."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._dependencies = module.evaluator.importer.dependencies
        self.routes: dict[Scope, Route] = {}
        calls = [call for scope in module.file.module.descendants() for call in scope.calls]
        self._spread([(callee, Route(call)) for call in calls for callee in self._callees(call)])
        self._spread([pair for call in calls for pair in self._likely_methods(call)])

    def route_to(self, site: object) -> Route | None:
        if not isinstance(site, Node):
            return None
        # A decorator stands outside the function that it is about.
        decorated = (f for f in site.scope.children if any(d.contains(site) for d in f.decorators))
        return self.routes.get(next(decorated, site.scope).outermost_function)

    def _spread(self, starts: list[tuple[Scope, Route]]) -> None:
        pending = deque(starts)
        while pending:
            function, route = pending.popleft()
            if function in self.routes or not self._dependencies.is_followed(function.file.path):
                continue
            self.routes[function] = route
            if len(route.steps) + 1 < _DEEPEST:
                for call in (call for scope in function.descendants() for call in scope.calls):
                    steps = (*route.steps, Step(call, f"calls `{call.function}`"))
                    pending += ((f, route._replace(steps=steps)) for f in self._callees(call))

    def _callees(self, call: Call) -> Iterator[Scope]:
        """Making an object also leads to the methods that Python calls on it."""
        module = self._module
        for invocation in module.calls.invocations(call, module.evaluator.root(call.scope)):
            match invocation.callee:
                case Function(scope) | Method(function=Function(scope)):
                    yield scope.outermost_function
                case ClassObject(cls):
                    methods = (module.objects.method(cls, n) for n in (*CONSTRUCTORS, *_IMPLICIT))
                    yield from (method.scope.outermost_function for method in methods if method)

    def _likely_methods(self, call: Call) -> Iterator[tuple[Scope, Route]]:
        """Of an object that the file makes, those whose names the project uses."""
        module = self._module
        for invocation in module.calls.invocations(call, module.evaluator.root(call.scope)):
            if isinstance(made := invocation.callee, ClassObject):
                bases = module.objects.lineage(made.scope)
                for method in (m for b in bases for m in b.children if m.kind == "function"):
                    if self._dependencies.is_followed(method.file.path) and self._is_used(method):
                        yield method, Route(call, basis=Basis.GUESSED)

    def _is_used(self, method: Scope) -> bool:
        project = self._module.evaluator.project
        users = (*own_users_of(project, method.name), *tests_using(project, method.name))
        return any(not self._dependencies.is_followed(path) for path in users)
