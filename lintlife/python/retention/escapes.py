"""Which calls the search follows: those by which something of the starting function may escape.

    def start(self, job):
        schedule(self.poll)   # a callable is also followed to where it leaves the project's Python
        note(job)             # any object, if by the index `note` may keep an argument for good
        BUS.listen(job)       # or may add it to its receiver, and that lasts
        log("started")        # a constant never

Resolving a callee means parsing its module, so the arguments and the name are asked first.
"""

from __future__ import annotations

from collections import defaultdict
from enum import IntEnum
from functools import lru_cache

from lintlife.python.index.names import Role
from lintlife.python.index.spelling import (
    CALLS_OF_SHORT,
    CONSTRUCTORS,
    MUTATORS,
    PLAIN_HELPER_CALLS,
)
from lintlife.python.index.triggers import callee_roles, sure_callee_roles
from lintlife.python.retention.lifetimes import Places
from lintlife.python.retention.parameters import is_declared_plain
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Expression, Use
from lintlife.python.syntax.source import SourceFile
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.kinds import (
    ClassObject,
    Container,
    External,
    Frame,
    Function,
    Item,
    Member,
    Method,
    ModuleObject,
    Packed,
    Receiver,
    Result,
    Value,
    Variable,
)

_GATE_DISTANCE = 2
_COLLECTING = ("list", "tuple", "set", "dict", "sorted", "reversed", "enumerate", "zip", "iter")
_KEEPING_NOTHING = ("len", "str", "repr", "int", "float", "bool", "id", "type", "isinstance")


class Cargo(IntEnum):
    """What an expression may carry of the function where the walk began."""

    NOTHING = 0
    OBJECT = 1
    INSTANCE = 2
    CALLABLE = 3  # or an instance that is being constructed


class Escapes:
    def __init__(self, evaluator: Evaluator, places: Places) -> None:
        self._places = places
        self._evaluator = evaluator
        self._cargoes: dict[tuple[Expression | str, Frame], Cargo] = {}
        self._followed: dict[tuple[Call, Frame], bool] = {}
        self._roles: dict[SourceFile, frozenset[str]] = {}

    def follows(self, call: Call, frame: Frame) -> bool:
        if (key := (call, frame)) not in self._followed:
            self._followed[key] = self._follows(call, frame)
        return self._followed[key]

    def may_lead_back(self, call: Call, frame: Frame) -> bool:
        """Whether the callee may add the instance, or a callable, to any object."""
        if self._runs_on_destructible(call, frame):
            return True
        if not call.arguments or is_on_own_container(call) or self._is_too_far(call, frame):
            return False
        is_kept = self._is_added(call) or self.follows(call, frame)
        return is_kept and self.given_to(call, frame) >= Cargo.INSTANCE

    def _follows(self, call: Call, frame: Frame) -> bool:
        if self._runs_on_destructible(call, frame) or (call.name == "start" and not call.arguments):
            return True
        if not call.arguments or is_on_own_container(call) or self._is_too_far(call, frame):
            return False
        least = self._least_to_follow(call, frame)
        is_added = self._is_added(call)
        if not (least or is_added) or not (cargo := self.given_to(call, frame)):
            return False
        return bool(least and cargo >= least) or (
            is_added and self._gets_lasting_place(call, frame)
        )

    def _is_too_far(self, call: Call, frame: Frame) -> bool:
        return False

    def _least_to_follow(self, call: Call, frame: Frame) -> Cargo | None:
        """By the names alone."""
        named = _named_part(call.function)
        name, first = nodes.final_name(named), call.arguments[0].value
        if isinstance(named, nodes.Name) and _is_local(named):
            stores = named.scope.binder_of(named.key).bindings.get(named.key, ())
            return None if stores and all(self._is_inert(s.value) for s in stores) else Cargo.OBJECT
        names = (name, first.text) if isinstance(first, nodes.Name) else (name,)
        if any(self._has_role(Role.KEEPER, one, call) for one in names):
            return Cargo.OBJECT
        if frame.caller and is_on_instance(call) and self._may_be_overridden(call, frame):
            return Cargo.OBJECT
        return Cargo.INSTANCE if self._has_role(Role.FORWARDER, name, call) else None

    def given_to(self, call: Call, frame: Frame) -> Cargo:
        given = (self.cargo(argument.value, frame) for argument in call.arguments)
        return max(given, default=Cargo.NOTHING)

    def is_stored_by(self, store: nodes.Assign, frame: Frame) -> bool:
        target = store.target
        if store.value is None or (_is_local(target) and not store.operator):
            return False
        owner, *keys = target.parts() or [target]
        parts = (store.value, *keys)
        is_made = frame.caller is None and bool(keys) and isinstance(store.value, Call)
        is_loaded = is_made or any(self.cargo(part, frame) for part in parts)
        return is_loaded and not _is_own_container(owner)

    def may_keep(self, call: Call) -> bool:
        """By the name of the callee alone."""
        name = nodes.final_name(_named_part(call.function))
        return self._has_role(Role.KEEPER, name, call) or self._is_added(call)

    def _is_added(self, call: Call) -> bool:
        name = nodes.final_name(_named_part(call.function))
        return name in MUTATORS or name == "__init__" or self._has_role(Role.ADDER, name, call)

    def _has_role(self, role: Role, name: str, call: Call) -> bool:
        if (file := call.scope.file) not in self._roles:
            self._roles[file] = frozenset(self._roles_in(file.path))
        return f"{role} {name}" in self._roles[file]

    def _roles_in(self, path: str) -> tuple[str, ...]:
        return callee_roles(self._evaluator.project, path)

    def _is_inert(self, nested: Expression | None) -> bool:
        """A nested function that has no store, and calls nothing that may keep."""
        if not isinstance(nested, nodes.Definition) or nested.defined.kind != "function":
            return False
        for event in (event for scope in nested.defined.descendants() for event in scope.events):
            if isinstance(event, nodes.Assign) and not _is_local(event.target):
                return False
            if isinstance(event, Call) and self.may_keep(event):
                return False
        return True

    def _may_be_overridden(self, call: Call, frame: Frame) -> bool:
        """By a class that the method's own file does not have in sight."""
        receivers = self._evaluator.evaluate(call.function.parts()[0], frame)
        classes = filter(None, map(self._evaluator.objects.class_of, receivers))
        return any(cls.file is not call.scope.file for cls in classes)

    def _gets_lasting_place(self, call: Call, frame: Frame) -> bool:
        evaluate, named = self._evaluator.evaluate, (nodes.Name, nodes.Attribute)
        written = (a.value for a in call.arguments if isinstance(a.value, named))
        tables = (value for table in written for value in evaluate(table, frame))
        maker = _named_part(call.function).parts()[:1]  # `APP.route("/")(view)`
        parts = (*(call.function.parts() or [call.function]), *maker)
        receivers = (value for part in parts for value in evaluate(part, frame))
        return any(map(self._may_have_lasting_part, receivers)) or any(
            _is_module(table) or self._may_have_lasting_part(table) for table in tables
        )

    def _may_have_lasting_part(self, value: Value) -> bool:
        """It lasts itself, shares its fields, or was made from a container that lasts."""
        evaluator, is_shared = self._evaluator, self._places.is_shared
        if not isinstance(value, Variable | Member | Item | Result | Container):
            return False
        if is_shared(value) or self._places.shares_its_fields(value):
            return True
        made = (alias for alias in evaluator.objects.aliases(value) if isinstance(alias, Result))
        given = (
            part
            for result in made
            for argument in result.call.arguments
            if isinstance(argument.value, nodes.Name | nodes.Attribute)
            for part in evaluator.evaluate(argument.value, result.frame)
        )
        return any(isinstance(part, Variable) and self._places.is_permanent(part) for part in given)

    def _runs_on_destructible(self, call: Call, frame: Frame) -> bool:
        """A method answers for its own instance, but only a subclass may have the destructor."""
        cls, objects = frame.root.scope.owner, self._evaluator.objects
        if not (cls and is_on_instance(call) and objects.method(cls, "__del__")):
            return False
        is_upward = isinstance(call.function, nodes.Attribute) and not is_receiver(
            call.function.base
        )
        definer = objects.definer(cls, call.name, call.scope.enclosing_class if is_upward else None)
        if definer is None or objects.definer(definer, "__del__"):
            return False
        first = next(iter(call.scope.formals), None)
        return first is not None and Receiver(cls) in self._evaluator.parameter(first, frame)

    def cargo(self, expression: Expression, frame: Frame) -> Cargo:
        if isinstance(expression, nodes.Constant):
            return Cargo.NOTHING
        key = expression.key if isinstance(expression, nodes.Name) else expression, frame
        if key in self._cargoes:
            return self._cargoes[key]
        return self._evaluator.circles.answer(
            key, lambda: self._work_out(expression, frame), self._cargoes, Cargo.NOTHING
        )

    def _work_out(self, expression: Expression, frame: Frame) -> Cargo:
        parts: list[Expression] = []
        least = Cargo.NOTHING
        match expression:
            case nodes.Name():
                return self._in_variable(expression, frame)
            case nodes.Definition(defined) if defined.is_local:
                reads = (r[0] for scope in defined.descendants() for r in scope.reads.values())
                parts = [r for r in reads if r.scope.binder_of(r.key) in frame.scope.chain()]
                parts += filter(None, (formal.default for formal in defined.formals.values()))
                is_own = frame.caller is None or any(self.cargo(part, frame) for part in parts)
                return Cargo.CALLABLE if is_own else least
            case nodes.Attribute():
                return self._of_attribute(expression, frame)
            case Call(nodes.Name("super")):
                return Cargo.INSTANCE
            case Call() if expression.name not in _KEEPING_NOTHING:
                return self._of_result(expression, frame)
            case nodes.Display("generator", items):
                parts = [p for item in items for p in nodes.subexpressions(item)]
            case nodes.Caught() if frame.caller is None:  # it holds the frame
                return Cargo.OBJECT
            case nodes.Element(Call() as source):  # `for hook in as_list(hooks)`
                least, parts = self.given_to(source, frame), [source]
            case nodes.Subscript(base):
                parts = [base]
            case nodes.Operation("Add" | "BitOr"):
                parts = expression.parts()
            case (
                nodes.Display() | nodes.Choice() | nodes.Element() | nodes.Suspend() | nodes.Enter()
            ):
                parts = expression.parts()
        return max((least, *(self.cargo(part, frame) for part in parts)))

    def _of_result(self, call: Call, frame: Frame) -> Cargo:
        """An instance holds its arguments. A function's result seldom holds a plain object."""
        given, function = self.given_to(call, frame), call.function
        if call.name == "partial" and given:
            return Cargo.CALLABLE
        if frame.caller is None and is_on_instance(call):
            return max(given, Cargo.INSTANCE)
        if isinstance(function, nodes.Attribute):
            given = (
                max(given, self.cargo(function.base, frame))
                if isinstance(function.base, Call)
                else given
            )
        else:
            given = max(given, self.cargo(function, frame))
        is_class = call.name.lstrip("_")[:1].isupper() or call.name in _COLLECTING
        if frame.caller is None:
            return max(given, Cargo.OBJECT) if is_class else given
        return given if is_class or given > Cargo.OBJECT else Cargo.NOTHING

    def _in_variable(self, name: nodes.Name, frame: Frame) -> Cargo:
        binder, home = name.scope.binder_of(name.key), frame
        while home.outer and home.scope is not binder:
            home = home.outer
        if binder.kind != "function" or home.scope is not binder:
            return Cargo.NOTHING
        stores = binder.bindings.get(name.key, ())
        cargoes = [self.cargo(store.value, home) for store in stores if store.value]
        if home.caller is None and any(
            isinstance(store.value, Call | nodes.Enter) for store in stores
        ):
            cargoes.append(Cargo.OBJECT)  # what a factory made
        if given := home.arguments.get(name.key):
            packed = given.known.operands if isinstance(given.known, Packed) else [(None, given)]
            cargoes += (self.cargo(o.expression, o.frame) for _, o in packed if o.expression)
            if isinstance(given.known, Receiver):
                cargoes.append(Cargo.INSTANCE)
            elif isinstance(given.known, Result) and home.scope.name in CONSTRUCTORS:
                cargoes += (self.cargo(a.value, given.frame) for a in given.known.call.arguments)
        elif name.key in binder.formals and not is_declared_plain(binder.formals[name.key]):
            own = Cargo.CALLABLE if binder.name in CONSTRUCTORS else Cargo.INSTANCE
            cargoes.append(own if is_receiver(name) and binder.takes_instance else Cargo.OBJECT)
        is_filled = any(isinstance(store.value, nodes.Display | Call) for store in stores)
        if is_filled and Cargo.CALLABLE not in cargoes:
            cargoes += (
                self.cargo(part, home) for part in _put_into_locals(binder).get(name.key, ())
            )
        return max(cargoes, default=Cargo.NOTHING)

    def _of_attribute(self, attribute: nodes.Attribute, frame: Frame) -> Cargo:
        """A bound method, a part of the instance, or else most likely data."""
        base, is_at_start = self.cargo(attribute.base, frame), frame.caller is None
        if attribute.name == "__self__" or not base:
            return base
        if (
            base is Cargo.INSTANCE
            or is_receiver(attribute.base)
            or attribute.scope.file.has_method(attribute.name)
        ):
            values = self._evaluator.evaluate(attribute, frame)
            stored = (
                o
                for v in values
                for o in self._evaluator.objects.origins(v)
                if is_receiver(attribute.base)
            )
            if any(map(_is_callable, (*values, *stored))):
                return Cargo.CALLABLE
        return Cargo.OBJECT if is_at_start else Cargo.NOTHING


class GateEscapes(Escapes):
    """Follows only what may lead to a proof. Nearly all lie within two calls of their function."""

    def _roles_in(self, path: str) -> tuple[str, ...]:
        return sure_callee_roles(self._evaluator.project, path)

    def _is_too_far(self, call: Call, frame: Frame) -> bool:
        """Plain helpers do not count, and a base's constructor is hardly another function."""
        long = [f for f in frame.stack[1:] if len(f.scope.calls) > PLAIN_HELPER_CALLS]
        if call.name == "__init__" or len(frame.scope.calls) <= PLAIN_HELPER_CALLS:
            return len(long) > _GATE_DISTANCE
        if call.use is Use.DISCARDED:
            return sum(getattr(f.call, "name", "") != "__init__" for f in long) >= _GATE_DISTANCE
        # What a long helper calls for its result seldom keeps anything.
        return len(long) + (len(frame.scope.calls) > CALLS_OF_SHORT) >= _GATE_DISTANCE


def _is_module(value: Value) -> bool:
    return isinstance(value, ModuleObject) or (
        isinstance(value, External) and "." not in value.name
    )


def _is_callable(value: Value) -> bool:
    is_bound = isinstance(value, Method) and not isinstance(value.receiver, ClassObject)
    return is_bound or (isinstance(value, Function) and value.scope.is_local)


def _named_part(callee: Expression) -> Expression:
    """`on` of `on("start")(hook)`, and `HANDLERS` of `HANDLERS[kind](job)`."""
    while isinstance(callee, Call | nodes.Subscript):
        callee = callee.parts()[0]
    return callee


def is_receiver(expression: Expression) -> bool:
    if not isinstance(expression, nodes.Name):
        return False
    binder = expression.scope.binder_of(expression.key)
    return binder.owner is not None and expression.key == next(iter(binder.formals), None)


def is_on_instance(call: Call, _frame: Frame | None = None) -> bool:
    """`self.method()`, `super().method()` or `Base.__init__(self)`."""
    if not isinstance(call.function, nodes.Attribute):
        return False
    base = call.function.base
    return call.name == "__init__" or is_receiver(base) or getattr(base, "name", "") == "super"


@lru_cache(maxsize=64)
def _put_into_locals(function: nodes.Scope) -> dict[str, list[Expression]]:
    """What goes into each local container or object."""
    given = defaultdict[str, list[Expression]](list)
    for event in function.events:
        if isinstance(event, Call) and event.use is Use.DISCARDED:
            owner, values = event.function.parts()[:1], [a.value for a in event.arguments]
        elif isinstance(event, nodes.Assign) and event.value:
            owner, values = event.target.parts()[:1], [event.value]
        else:
            continue
        while owner and isinstance(owner[0], nodes.Name):  # `table = made.table`
            stores = function.bindings.get(owner[0].key, ())
            if len(stores) != 1 or not isinstance(part := stores[0].value, nodes.Attribute):
                break
            if stores[0].order > owner[0].order:
                break
            owner = [part.base]
        if owner and isinstance(owner[0], nodes.Name):
            given[owner[0].key] += values
    return given


def is_on_own_container(call: Call) -> bool:
    return isinstance(call.function, nodes.Attribute) and _is_own_container(call.function.base)


def _is_own_container(expression: Expression) -> bool:
    """A local that is only ever a list, set or dict written out in the same function."""
    if not isinstance(expression, nodes.Name) or expression.key in expression.scope.formals:
        return False
    stores = expression.scope.bindings.get(expression.key) if _is_local(expression) else None
    return bool(stores) and all(isinstance(store.value, nodes.Display) for store in stores or ())


def _is_local(expression: Expression) -> bool:
    return (
        isinstance(expression, nodes.Name)
        and expression.scope.binder_of(expression.key).kind == "function"
    )
