"""Whether ordinary use takes an entry out of a container again."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from lintlife.core.evidence import Harm
from lintlife.python.heap.changes import Change, Kind
from lintlife.python.heap.events import every_call, no_call
from lintlife.python.heap.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Scope, Use
from lintlife.python.values.kinds import (
    Container,
    Derived,
    Function,
    Literal,
    Member,
    Native,
    Receiver,
    Result,
    Value,
    Variable,
    bases_of,
    describe,
    root_of,
)

_NAMESPACE_REMOVERS = ("delattr", "pop", "clear", "__dict__", "globals")


def removals(module: Module, store: Change) -> Iterator[Change]:
    """Whatever, in any function of the project but its tests, takes entries out of the place."""
    place = module.places.canonical(store.place)
    name, scope = _name_of(place), store.node.scope
    home = next((v.scope.file for v in bases_of(place) if isinstance(v, Variable)), module.file)
    files = module.usage.files_using(name, home) if isinstance(place, Variable) else [home]
    seen: set[Scope] = set()
    for file in (f for group in ([scope.file, module.file], files) for f in group):
        if (file, place) not in module.removers:  # many stores may share the place
            words = (name,) if name else _NAMESPACE_REMOVERS
            users = (user for word in words for user in file.scopes_mentioning(word))
            module.removers[file, place] = [u for u in users if any(_removals_in(module, u, place))]
        own = (scope.enclosing_class or scope).descendants() if file is scope.file else ()
        for function in chain(module.removers[file, place], own):
            if function not in seen:
                seen.add(function)
                yield from _removals_in(module, function, place)


def _removals_in(module: Module, function: Scope, place: Value) -> Iterator[Change]:
    if function.kind == "function":
        changes = module.changes.written_in(module.evaluator.root(function))
        for change in changes:
            if _takes_out(module, change, place) and not _only_moves(module, change, changes):
                yield change


def is_undone(module: Module, store: Change, owner: Scope | None) -> bool:
    """Whether code that can run while the entry pins its `owner` takes it out again."""
    if store.frame.caller and store.site.use is not Use.DISCARDED and _gives_handle(module, store):
        return True
    if isinstance(store.place, Native):
        return _is_undone_natively(module, store)
    destructor = owner and module.objects.method(owner, "__del__")
    frame = owner and destructor and module.objects.frame_on(destructor.scope, Receiver(owner))
    # The entry keeps the destructor from running, and a class that counts on it is at fault.
    only_when_dead = module.reached(frame, every_call) if frame else set()
    cls = store.site.scope.enclosing_class
    for removal in removals(module, store):
        scope = removal.node.scope
        function = scope.outermost_function
        if function in only_when_dead or removal.node is store.node:
            continue
        if function is store.node.scope.outermost_function:
            is_returned_remover = store.frame.caller and scope is not store.node.scope
            if not is_returned_remover or store.site.use is not Use.DISCARDED:
                return True
        elif (
            cls and function.takes_instance and function.owner in module.objects.lineage(cls)
        ) or (_is_run(module, removal, store) and not _is_used_only_by(function, only_when_dead)):
            return True
    return False


def stays(module: Module, store: Change) -> Harm:
    """Of an entry that nothing is seen to take out."""
    place = module.places.canonical(store.place)
    if isinstance(place, Variable) and module.usage.is_widely_imported(
        place.name, place.scope.file
    ):
        return Harm.unseen(f"too many files use `{describe(place)}` to see that none prunes it")
    return module.places.lasts(store.place)


def _name_of(place: Value) -> str:
    name: str = getattr(place, "name", "")
    return "" if isinstance(place, Member) and name == "__dict__" else name.rpartition(".")[2]


def _is_run(module: Module, removal: Change, store: Change) -> bool:
    function, holder = removal.node.scope.outermost_function, root_of(store.place)
    is_field = isinstance(holder, Variable) and holder != module.places.canonical(store.place)
    if not (
        function.owner and isinstance(holder, Variable) and is_field
    ) or function.name.startswith("__"):
        return module.usage.is_reached(function, 1 if removal.kind is Kind.REMOVE else 2)
    # A method of one known object, whose name other classes may have too.
    files = module.usage.files_using(holder.name, holder.scope.file)
    return any(
        (isinstance(receiver, Receiver) and receiver.cls is function.owner) or receiver == holder
        for file in (f for group in ([function.file], files) for f in group)
        for use in file.attributes(function.name)
        if module.usage.is_reached(use.scope, 1) or use.scope.owner
        for receiver in module.evaluator.where_written(use.base)
    )


def _takes_out(module: Module, change: Change, place: Value) -> bool:
    if change.kind is Kind.SET:
        is_creation = change.node.scope.name == "__init__" or any(
            Literal(None) in module.evaluator.evaluate(part, guard.test.frame)
            for guard in change.guards
            if guard.test.expression
            for part in guard.test.expression.parts()
            if isinstance(part, nodes.Constant)
        )
        return not is_creation and module.places.are_same(change.place, place)
    return change.kind in (Kind.REMOVE, Kind.EMPTY) and module.places.are_same(change.place, place)


def _only_moves(module: Module, removal: Change, neighbours: list[Change]) -> bool:
    """Taking an entry out and putting it in a sibling container frees nothing."""

    def is_taken(value: Value) -> bool:
        if isinstance(value, Container):
            return any(map(is_taken, module.evaluator.elements(value)))
        return any(isinstance(v, Result) and v.call is removal.node for v in bases_of(value))

    return any(
        other.kind is Kind.ADD
        and other.value
        and root_of(other.place) == root_of(removal.place)
        and any(map(is_taken, module.evaluator.of(other.value)))
        for other in neighbours
    )


def _gives_handle(module: Module, store: Change) -> bool:
    """Whether the helper's result, which the caller keeps, is a new object of its own."""
    results = module.calls.returned(store.levels[1][1])
    given = {
        value
        for operand in store.levels[1][1].arguments.values()
        for value in module.values(operand)
    }
    is_new = any(isinstance(r, Result | Function | Derived) and r not in given for r in results)
    return is_new or store.site.use is Use.ENTERED


def _is_used_only_by(function: Scope, callers: set[Scope]) -> bool:
    users = set(function.file.scopes_mentioning(function.name)) - {function.parent}
    return bool(users) and users <= callers


def _is_undone_natively(module: Module, store: Change) -> bool:
    home = store.site.scope.enclosing_class or store.site.scope.outermost_function
    for scope in home.descendants():
        if scope.kind == "function" and scope.name != "__del__":
            for change in module.changes.among(module.events.walk(scope, no_call)):
                if change.place == store.place and change.kind in (Kind.REMOVE, Kind.EMPTY):
                    return True
    return False
