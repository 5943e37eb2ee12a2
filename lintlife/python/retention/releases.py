"""What takes an entry out of its container again.

    def __enter__(self): HOOKS.append(self.event)
    def __exit__(self, *_): HOOKS.remove(self.event)   # seen: the same entry, in ordinary use
    def reset(): HOOKS.clear()                         # an excuse, if the project ever calls it
    def __del__(self): HOOKS.remove(self.event)        # nothing: the entry keeps it from running

Ordinary use is the rest of the function that stores the entry, and the methods of its class.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, tee

from lintlife.core.evidence import Harm
from lintlife.core.holders import Holder
from lintlife.python.index.spelling import CONSTRUCTORS
from lintlife.python.retention.escapes import is_on_instance
from lintlife.python.retention.module import Module
from lintlife.python.retention.stores import Release
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Node, Scope, Use
from lintlife.python.values.changes import Change, Kind
from lintlife.python.values.events import Event, every_call
from lintlife.python.values.kinds import (
    Container,
    Derived,
    External,
    Frame,
    Function,
    Item,
    Literal,
    Member,
    Native,
    Operand,
    Receiver,
    Result,
    Value,
    Variable,
    bases_of,
    describe,
    root_of,
)

_ABSENT = ("AttributeError", "KeyError", "LookupError", "NameError")
_EMPTY_BASES = {"typing.Generic", "abc.ABC", "builtins.object"}
_NAMESPACE_REMOVERS = ("delattr", "pop", "clear", "__dict__", "globals")


def release_of(module: Module, store: Change, cls: Scope | None) -> Release | None:
    """`cls` is the class of the object that the entry holds."""
    destructor = cls and module.objects.method(cls, "__del__")
    frame = cls and destructor and module.objects.frame_on(destructor.scope, Receiver(cls))
    # The entry keeps the destructor from running, and a class that counts on it is at fault.
    when_dead = module.reached(frame, every_call) if frame else set()
    possible = [r for r in removals(module, store) if _may_remove(module, r, store)]
    if not possible and not isinstance(store.place, Native):
        return _kept_handle(module, store)
    ordinary, in_use = tee(_in_ordinary_use(module, store, possible, when_dead))
    if seen := next((r for r in ordinary if _is_seen_to_remove(module, r, store)), None):
        return Release(seen.node)
    others = (r for r in possible if _is_run_elsewhere(module, r, store, when_dead))
    if excuse := next(chain(in_use, others), None):
        return Release(excuse.node, f"other code may take it out of `{describe(store.place)}`")
    return _kept_handle(module, store)


def removals(module: Module, store: Change) -> Iterator[Change]:
    """Whatever, in any function of the project but its tests, takes entries out of the place."""
    place = module.places.canonical(store.place)
    name, scope = _name_of(store, place), store.node.scope
    home = next((v.scope.file for v in bases_of(place) if isinstance(v, Variable)), module.file)
    files = module.usage.files_using(name, home) if isinstance(place, Variable) else [home]
    seen: set[Scope] = set()
    for file in chain([scope.file, store.site.scope.file], files):
        if (file, place) not in module.removers:  # many stores may share the place
            words = (name,) if name else _NAMESPACE_REMOVERS
            users = (user for word in words for user in file.scopes_mentioning(word))
            module.removers[file, place] = [u for u in users if any(_removals_in(module, u, place))]
        own = (scope.enclosing_class or scope).descendants() if file is scope.file else ()
        for function in chain(module.removers[file, place], own):
            if function not in seen:
                seen.add(function)
                yield from _removals_in(module, function, place)
    for _, frame in store.levels[1:]:  # a helper may have been given the container
        if frame.scope is scope or frame.scope not in seen:
            yield from (c for c in module.changes.written_in(frame) if _takes_out(module, c, place))


def stays(module: Module, store: Change) -> Harm:
    """Of an entry that nothing is seen to take out."""
    place = module.places.canonical(store.place)
    if isinstance(place, Variable) and module.usage.is_widely_imported(
        place.name, place.scope.file
    ):
        return Harm.unseen(f"too many files use `{describe(place)}` to see that none prunes it")
    cls = module.objects.class_of(store.place) if store.kind is Kind.ADD and not store.row else None
    if cls and not _has_library_base(module, cls):
        return Harm.unseen(f"a `{cls.name}` is no container, so a metaclass may stand in for it")
    return module.places.lasts(store.place)


def _has_library_base(module: Module, cls: Scope) -> bool:
    return not _EMPTY_BASES.issuperset(module.objects.foreign_bases(cls))


def _name_of(store: Change, place: Value) -> str:
    """The word by which a function that removes an entry is found."""
    name: str = store.row.releaser or store.row.callee if store.row else getattr(place, "name", "")
    return "" if isinstance(place, Member) and name == "__dict__" else name.rpartition(".")[2]


def _removals_in(module: Module, function: Scope, place: Value) -> Iterator[Change]:
    if function.kind == "function":
        changes = module.changes.written_in(module.evaluator.root(function))
        for change in changes:
            if _takes_out(module, change, place) and not _only_moves(module, change, changes):
                yield change


def _takes_out(module: Module, change: Change, place: Value) -> bool:
    if change.kind is Kind.SET:
        is_creation = change.node.scope.name in CONSTRUCTORS or _is_on_first_use(change)
        return (change.row is not None or not is_creation) and (
            module.places.are_same(change.place, place)
        )
    return change.kind in (Kind.REMOVE, Kind.EMPTY) and module.places.are_same(change.place, place)


def _is_on_first_use(store: Change) -> bool:
    """Under a test for `None` or for its absence, or after a look-up has failed."""
    tests = (guard.test.expression for guard in store.guards if guard.test.expression)
    parts = [part for test in tests for part in nodes.subexpressions(test)]
    caught = (
        word
        for block, _ in store.blocks()
        if block.kind == "except"
        for word in nodes.spelled_words(block.test)
    )
    return any(word in _ABSENT for word in caught) or any(
        getattr(part, "value", ...) is None or getattr(part, "name", "") == "hasattr"
        for part in parts
    )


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


def _may_remove(module: Module, removal: Change, store: Change) -> bool:
    """Not if it is seen to name another entry."""
    if removal.node is store.node:
        return False
    keys = module.values(removal.key)
    if removal.kind is Kind.SET or not keys or any(isinstance(key, Item) for key in keys):
        return True
    if _names_entry(module, removal, store):
        return True
    is_other = all(isinstance(k, External) or _is_global_function(k) for k in keys)
    written = store.value.expression if store.value and not store.key else None
    is_anonymous = isinstance(written, Call) or str(written) == "lambda"
    is_nameless = is_anonymous and store.row is not None and store.node.use is Use.DISCARDED
    return not is_other and not is_nameless


def _is_global_function(value: Value) -> bool:
    return isinstance(value, Function) and not value.scope.is_local


def _in_ordinary_use(
    module: Module, store: Change, possible: list[Change], when_dead: set[Scope]
) -> Iterator[Change]:
    """Each removal as the storing function, or a method of its class, runs it."""
    place, root = module.places.canonical(store.place), store.frame.root
    names = {scope.name for removal in possible for scope in removal.node.scope.chain()}
    on_the_way = {node for node, _ in store.levels}
    nodes_of_removals = {removal.node for removal in possible}

    def follows(call: Call, frame: Frame) -> bool:
        is_near = call in on_the_way or call.name in names or is_on_instance(call)
        return is_near or not call.arguments or module.escapes.follows(call, frame)

    cls = root.scope.enclosing_class
    methods = (m for base in module.objects.lineage(cls) for m in base.children) if cls else ()
    usable = (
        m for m in methods if m.kind == "function" and m.takes_instance and m not in when_dead
    )
    frames = [
        module.objects.frame_on(m, Receiver(cls)) for m in usable if cls and m is not root.scope
    ]
    for start in (root, *frames):
        if start is root or names.intersection(start.scope.attributes) or isinstance(place, Native):
            events = module.events.walk(start, follows)
        else:
            events = module.events.walk(start, lambda call, _: call.name in names)
        wanted = (e for e in events if e.node in nodes_of_removals or _may_reach(module, e, place))
        for change in module.changes.among(wanted):
            if change.node is not store.node and _takes_out(module, change, place):
                yield change
    yield from _on_leaving(module, store, nodes_of_removals)


def _may_reach(module: Module, event: Event, place: Value) -> bool:
    calls = module.events.invoked(event) if isinstance(place, Native) else ()
    return any(module.changes.native.may_change(describe(place), c.invocation) for c in calls)


def _on_leaving(module: Module, store: Change, known: set[Node]) -> Iterator[Change]:
    """In the `__exit__` of what the storing call gives to a `with`."""
    for node, frame in store.levels:
        is_entered = isinstance(node, Call) and node.use is Use.ENTERED
        for context in (
            module.calls.results(node, frame) if isinstance(node, Call) and is_entered else ()
        ):
            cls = module.objects.class_of(context)
            if leave := cls and module.objects.method(cls, "__exit__"):
                events = module.events.walk(module.objects.frame_on(leave.scope, context))
                yield from module.changes.among(event for event in events if event.node in known)


def _is_seen_to_remove(module: Module, removal: Change, store: Change) -> bool:
    if removal.frame.root is not store.frame.root:
        is_filter = removal.value and any(
            isinstance(part, Receiver) for part in _tested_in(module, removal)
        )
        is_renewed = removal.value and isinstance(removal.value.expression, Call)
        is_restored = removal.kind is Kind.SET and store.kind is Kind.SET and not is_renewed
        return bool(is_filter) or is_restored or _names_entry(module, removal, store)
    pairs = zip(store.levels, removal.levels, strict=False)
    one, other = next((a, b) for (a, _), (b, _) in pairs if a is not b)
    is_on_failure = any(
        b.kind == "except" and not one.block.is_inside(b) for b in other.block.chain()
    )
    if is_on_failure or _may_be_abandoned(one, other):
        return False
    if removal.key is None or not one.can_precede(other):
        # Taking out any entry, before or after, bounds the container.
        is_any = not _names_entry(module, removal, store)
        return is_any and (one.can_precede(other) or other.can_precede(one))
    return True


def _may_be_abandoned(store: Node, removal: Node) -> bool:
    """A generator that nobody finishes runs only its `finally` blocks."""
    pauses = (e for e in store.scope.events if isinstance(e, nodes.Suspend) and e.kind == "yield")
    is_final = any(block.kind == "finally" for block in removal.block.chain())
    is_driven = store.scope.is_decorated("contextmanager", "asynccontextmanager", "fixture")
    is_between = any(store.order < pause.order < removal.order for pause in pauses)
    return is_between and not is_final and not is_driven


def _tested_in(module: Module, rebuilt: Change) -> set[Value]:
    """What the comprehension of `hooks[:] = [h for h in hooks if h is not self]` compares."""
    display = rebuilt.value.expression if rebuilt.value else None
    items = display.items if isinstance(display, nodes.Display) else []
    tests = (block.test for item in items for block in item.block.chain() if block.kind == "if")
    return module.events.ingredients(*(Operand(test, rebuilt.frame) for test in tests))


def _names_entry(module: Module, removal: Change, store: Change) -> bool:
    """Its key is the entry's, a field that was given that, or what the storing call returned."""
    entry = store.key if store.key and not store.row else store.value
    if removal.key is None or entry is None:
        return False
    if store.row and store.row.holder is Holder.EXIT_HOOK and isinstance(store.node, Call):
        entry = Operand(store.node.arguments[0].value, store.frame)  # with all its arguments

    def identities(operand: Operand) -> set[object]:
        values = [alias for v in module.values(operand) for alias in module.objects.aliases(v)]
        found: set[object] = {v for v in values if v != Literal(None)}
        for value in values:
            if subject := module.calls.id_subject(value):
                found.update(("id", v) for v in module.values(subject))
            elif isinstance(value, Derived | Container):
                found.add(frozenset(_leaves(module, value)) or value)
            found.update([value.call] if isinstance(value, Result) else ())
            found.update(
                [value.scope] if isinstance(value, Function) and value.scope.is_local else ()
            )
        return found

    return not identities(removal.key).isdisjoint({store.node, *identities(entry)})


def _leaves(module: Module, computed: Derived | Container) -> Iterator[Value]:
    """Two keys that are computed from the same things are taken for equal."""
    written = computed.expression if isinstance(computed, Derived) else computed.display
    parts = module.events.ingredients(Operand(written, computed.frame))
    return (part for part in parts if not isinstance(part, Derived | Container | Result))


def _is_run_elsewhere(
    module: Module, removal: Change, store: Change, when_dead: set[Scope]
) -> bool:
    scope = removal.node.scope
    function = scope.outermost_function
    if function in when_dead or _is_used_only_by(function, when_dead):
        return False
    if function is store.node.scope.outermost_function:
        is_returned_remover = store.frame.caller and scope is not store.node.scope
        return not is_returned_remover or _is_result_kept(store)
    if function.name == "run" and function.owner and _has_library_base(module, function.owner):
        return True  # the base calls it, as that of a thread, a process or a task does
    holder = root_of(store.place)
    is_field = isinstance(holder, Variable) and holder != module.places.canonical(store.place)
    if (
        not (function.owner and isinstance(holder, Variable) and is_field)
        or function.name[:2] == "__"
    ):
        return module.usage.is_reached(function, 1 if removal.kind is Kind.REMOVE else 2)
    # A method of one known object, whose name other classes may have too.
    files = module.usage.files_using(holder.name, holder.scope.file)
    return any(
        (isinstance(receiver, Receiver) and receiver.cls is function.owner) or receiver == holder
        for file in chain([function.file], files)
        for use in file.attributes(function.name)
        if module.usage.is_reached(use.scope, 1) or use.scope.owner
        for receiver in module.evaluator.where_written(use.base)
    )


def _is_result_kept(store: Event) -> bool:
    """That of the function which stores, on its whole way back to the site."""
    calls = [node for node, _ in store.frame.calls] or [store.node]
    return all(isinstance(call, Call) and call.use is not Use.DISCARDED for call in calls)


def _kept_handle(module: Module, store: Change) -> Release | None:
    """The helper's result, which the caller keeps, was made from the container."""
    row = store.row
    if not (_is_result_kept(store) and (store.frame.caller or row)):
        return None
    if store.frame.caller is None:
        is_handle = row and row.holder is Holder.ENTRY
        return Release(store.site, "what the call returns may cancel it") if is_handle else None
    helper = store.levels[1][1]
    given = {value for operand in helper.arguments.values() for value in module.values(operand)}
    results = (result for result in module.calls.returned(helper) if result not in given)
    made = (Operand(None, helper, r) for r in results if isinstance(r, Result | Function))
    is_handle = store.site.use is Use.ENTERED or store.place in module.events.ingredients(*made)
    return Release(store.site, "what the call returns may remove it") if is_handle else None


def _is_used_only_by(function: Scope, callers: set[Scope]) -> bool:
    users = set(function.file.scopes_mentioning(function.name)) - {function.parent}
    return bool(users) and users <= callers
