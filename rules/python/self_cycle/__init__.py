"""An instance that has something to release stores what refers back to it.

## Why it matters

An instance that keeps its own bound method, a closure over itself, or a helper that was given one
of these is part of a cycle. Dropping it frees nothing: its files and buffers stay, and its
`__del__` waits, until the cycle collector next runs, which large objects do nothing to hasten.

## Example

```python
class Indexer:
    def __init__(self, lookup):
        self.lookup = lookup

    def __getitem__(self, key):
        return self.lookup(key)


class Raster:
    def __init__(self, size):
        self.pixels = bytearray(size)
        self.at = Indexer(self.pixel)

    def pixel(self, offset):
        return self.pixels[offset]
```

## Use instead

```python
class Indexer:
    def __init__(self, lookup):
        self.lookup = lookup

    def __getitem__(self, key):
        return self.lookup(key)


class Raster:
    def __init__(self, size):
        self.pixels = bytearray(size)

    @property
    def at(self):
        return Indexer(self.pixel)

    def pixel(self, offset):
        return self.pixels[offset]
```

## Not reported

- A weak reference or proxy, and a link that another method of the class takes out.
- A thread's hold on its target, which ends with the thread: see `thread-pins-owner`.
- At low confidence only: a class with no clean-up of its own and no handle or large buffer in
  sight; one whose resource a `close()` releases; and one whose instances are not seen to come
  and go, or are held by an exit hook or a global anyway.
"""

from collections.abc import Iterator

from lintlife.core.evidence import Harm, Step
from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.heap.advice import for_weak_references
from lintlife.python.heap.changes import Change, Kind
from lintlife.python.heap.holding import Held
from lintlife.python.heap.module import Module
from lintlife.python.heap.removal import is_undone
from lintlife.python.heap.resources import clean_up, owned_resource
from lintlife.python.heap.retention import unless_held_anyway
from lintlife.python.heap.threads import THREAD, TIMER
from lintlife.python.index.candidates import Candidate
from lintlife.python.index.spelling import CONSTRUCTORS
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Scope
from lintlife.python.values.kinds import (
    Member,
    Operand,
    Receiver,
    Result,
    Value,
    bases_of,
    describe,
)

_CLOSERS = ("close", "aclose", "__exit__", "__aexit__")


def _may_recurse(candidate: Candidate) -> bool:
    return candidate.spells("def") and bool(candidate.code.owner)


def _builds_destructible(candidate: Candidate) -> bool:
    code = candidate.code
    return code.name in CONSTRUCTORS and code.owner in candidate.names.inheriting("__del__")


@rule(
    effect=Effect.LEAK,
    triggers=(Candidate.stores_itself, _may_recurse, _builds_destructible),
    low_in_tests=True,
)
def self_cycle(module: Module) -> Verdicts:
    for function in module.functions:
        cls = function.enclosing_class
        if cls and function.owner and function.takes_instance:
            yield from _stored(module, function, cls)
        elif cls and not function.owner:
            yield from _recursive(module, function, cls)


def _stored(module: Module, method: Scope, cls: Scope) -> Iterator[Hazard]:
    instance = Receiver(cls)
    changes = module.changes.written_in(module.evaluator.root(method))
    # Where it matters most, the search goes on into helpers and libraries' wrappers.
    is_thorough = method.name in CONSTRUCTORS and "__del__" in cls.bindings
    if is_thorough:
        helpers = dict.fromkeys(event.frame for event in module.walk(method) if event.frame.caller)
        changes += (change for frame in helpers for change in module.changes.written_in(frame))
    for change in changes:
        *fields, root = bases_of(change.place)
        if root != instance or not fields or not _stores_strongly(module, change):
            continue
        path = _path(module, change.value, instance)
        if is_thorough and change.value:
            path = path or _through_wrapper(module, change.value, instance)
        if path is None or _is_taken_out(module, cls, change):
            continue
        is_certain = method.name in CONSTRUCTORS and not change.guards
        yield Hazard(
            f"a `{cls.name}` refers to itself through `{describe(change.place)}`, "
            "so it outlives its last use",
            at=change.site,
            label="makes a cycle",
            trail=(*change.trail, *path.trail),
            harm=_harm(module, cls, is_certain),
            help="make it when it is needed, as in a property, or give it a weak reference: "
            "`weakref.WeakMethod` for a method, `weakref.proxy` for the instance"
            + for_weak_references(module, cls),
            cause=cls,
        )


def _stores_strongly(module: Module, change: Change) -> bool:
    value = change.value.expression if change.value else None
    parts = nodes.subexpressions(value) if value else ()
    if not any(isinstance(part, nodes.Name | nodes.Definition) for part in parts):
        return False
    if change.kind is Kind.ADD:
        return module.places.keeps_values(change.place) and bool(
            module.objects.origins(change.place)
        )
    return change.kind is Kind.SET and not _has_setter(module, change.place)


def _has_setter(module: Module, field: Value) -> bool:
    """A property or another descriptor decides what is stored."""
    cls = module.objects.class_of(field.base) if isinstance(field, Member) else None
    name = getattr(field, "name", "")
    definer = module.objects.definer(cls, name) if cls else None
    values = [store.value for store in definer.bindings[name]] if definer else []
    return any(
        isinstance(v, nodes.Call) or (isinstance(v, nodes.Definition) and v.defined.decorators)
        for v in values
    )


def _path(module: Module, stored: Operand | None, instance: Receiver) -> Held | None:
    """One that the store itself makes, not one through another field."""
    for held in module.holding.held_by([stored]):
        if held.value == instance:
            return held
        if isinstance(held.value, Member) and held.value.base == instance and not held.trail:
            if module.values(stored) == (held.value,):
                return None
        if module.objects.makers(held.value) & {THREAD, TIMER}:
            return None
    return None


def _through_wrapper(module: Module, stored: Operand, instance: Receiver) -> Held | None:
    """A generator holds its arguments, and a C callback its function."""
    for made in (value for value in module.values(stored) if isinstance(value, Result)):
        for call in module.calls.invocations(made.call, made.frame):
            callee, given = module.calls.enter(call), call.operands
            if callee and callee.scope.is_generator:
                given = list(callee.arguments.values())
            elif not any(n.endswith("FUNCTYPE") for n in module.objects.makers(call.callee)):
                continue
            if held := module.holding.strong_path(given, lambda value: value == instance):
                step = Step(made.call, f"the result of `{made.call.function}` holds the instance")
                return held._replace(trail=(step, *held.trail))
    return None


def _is_taken_out(module: Module, cls: Scope, store: Change) -> bool:
    """By any method but the destructor, which the cycle holds up."""
    field = bases_of(store.place)[-2]
    name = field.name if isinstance(field, Member) else ""
    if store.frame.caller and is_undone(module, store, cls):
        return True
    users = (s for s in cls.file.scopes_mentioning(name) if s.enclosing_class is cls)
    for user in (s for s in users if s.name not in (*CONSTRUCTORS, "__del__")):
        for change in module.changes.written_in(module.evaluator.root(user)):
            is_reset = (
                change.kind is Kind.SET and _path(module, change.value, Receiver(cls)) is None
            )
            if change.place == field and (is_reset or change.kind in (Kind.REMOVE, Kind.EMPTY)):
                return True
    return False


def _recursive(module: Module, function: Scope, cls: Scope) -> Iterator[Hazard]:
    """A nested function that names itself is held by its own closure."""
    parent, definition = function.parent, function.definition
    calls = [
        read for scope in function.descendants() for read in scope.reads.get(function.name, ())
    ]
    if not (calls and parent and definition) or len(parent.bindings.get(function.name, ())) != 1:
        return
    itself = Operand(definition, module.evaluator.root(parent))
    if calls[0].scope.binder_of(function.name) is parent:
        if path := _path(module, itself, Receiver(cls)):
            yield Hazard(
                f"`{function.name}` refers to itself and to the `{cls.name}`, "
                "which therefore outlives its last use",
                at=definition,
                label="makes a cycle on each call",
                trail=(Step(calls[0], f"`{function.name}` captures itself"), *path.trail),
                harm=_harm(module, cls, is_certain=False),
                help=f"make `{function.name}` a method",
            )


def _harm(module: Module, cls: Scope, is_certain: bool) -> Harm:
    """`is_certain` says that every instance gets the cycle."""
    if step := clean_up(module, cls):
        return _delays(module, cls, step)
    if (step := owned_resource(module, cls)) is None:
        return Harm.unseen("the class itself has no clean-up, and no resource in sight")
    if any(module.objects.definer(cls, name) for name in _CLOSERS):
        return Harm.unseen("closing an instance releases what it holds", step)
    if not is_certain:
        return Harm.unseen("only some instances get the cycle", step)
    return _delays(module, cls, step)


def _delays(module: Module, cls: Scope, waiting: Step) -> Harm:
    return unless_held_anyway(module, cls) and Harm.shown(waiting) & module.repetition.instances(
        cls
    )
