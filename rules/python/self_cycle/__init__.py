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

## Confidence

- High: the cycle delays the class's own `__del__` or finalizer.
- Medium: the class has neither, and every instance has the cycle and a handle or a large buffer.
- Low: nothing of the kind is in sight, or a `close()` releases it; its own module makes the class
  once; or an exit hook or a global holds the instance anyway. Also a plain link back from a part,
  with no callable on the way; an instance that gives itself to a library's object which it keeps,
  as in `self.button.clicked.connect(self.save)`; and a recursive closure over anything else.

## Not reported

- A weak reference or proxy, and a link that another method of the class takes out.
- A thread's hold on its target, which ends with the thread: see `thread-pins-owner`.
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
from lintlife.python.index.candidates import Candidate
from lintlife.python.index.spelling import CONSTRUCTORS
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Scope
from lintlife.python.values.kinds import (
    Member,
    Method,
    Operand,
    Receiver,
    Result,
    Value,
    bases_of,
    describe,
)

from .cycles import HELP, harm_of, path_back, proof_for
from .handing import handed_over, may_hand_itself_over
from .recursion import recursive_closure


def _may_recurse(candidate: Candidate) -> bool:
    return candidate.spells("def")


def _builds_destructible(candidate: Candidate) -> bool:
    code = candidate.code
    return code.name in CONSTRUCTORS and code.owner in candidate.names.inheriting("__del__")


@rule(
    effect=Effect.LEAK,
    triggers=(Candidate.stores_itself, may_hand_itself_over, _may_recurse, _builds_destructible),
    low_in_tests=True,
)
def self_cycle(module: Module) -> Verdicts:
    for function in module.functions:
        cls = function.enclosing_class
        if cls and function.owner and function.takes_instance:
            yield from list(_stored(module, function, cls)) or handed_over(module, function, cls)
        elif not function.owner and (hazard := recursive_closure(module, function)):
            yield hazard


def _stored(module: Module, method: Scope, cls: Scope) -> Iterator[Hazard]:
    instance = Receiver(cls)
    changes = module.changes.with_setters(module.evaluator.root(method))
    # Where it matters most, the search goes on into helpers and libraries' wrappers.
    is_thorough = method.name in CONSTRUCTORS and "__del__" in cls.bindings
    if is_thorough:
        helpers = dict.fromkeys(event.frame for event in module.walk(method) if event.frame.caller)
        changes += (change for frame in helpers for change in module.changes.written_in(frame))
    for change in changes:
        *fields, root = bases_of(change.place)
        if root != instance or not fields or not _stores_strongly(module, change):
            continue
        path = path_back(module, change.value, instance)
        if is_thorough and change.value:
            path = path or _through_wrapper(module, change.value, instance)
        if path is None or _may_be_property(module, change) or _is_taken_out(module, cls, change):
            continue
        is_certain = method.name in CONSTRUCTORS and not change.guards
        yield Hazard(
            f"a `{cls.name}` refers to itself through `{describe(change.place)}`, "
            "so it outlives its last use",
            at=change.site,
            label="makes a cycle",
            trail=(*change.trail, *path.trail),
            harm=_is_unmeant(method, len(fields), path) and harm_of(module, cls, is_certain),
            proof=proof_for(module, cls),
            help=HELP + for_weak_references(module, cls),
            cause=cls,
        )


def _may_be_property(module: Module, store: Change) -> bool:
    """As in `self.size = super().size`, where the base is out of sight."""
    return all(isinstance(v, Method) and not v.function for v in module.values(store.value))


def _is_unmeant(method: Scope, links: int, path: Held) -> Harm:
    if not path.through_callable:
        return Harm.unseen("a part that points back to its owner is usually meant to")
    if links > 1 and method.name not in CONSTRUCTORS:
        return Harm.unseen("the link is in another object, whose own code may take it out")
    return Harm.shown()


def _stores_strongly(module: Module, change: Change) -> bool:
    value = change.value.expression if change.value else None
    parts = nodes.subexpressions(value) if value else ()
    if not any(isinstance(part, nodes.Name | nodes.Definition) for part in parts):
        return False
    if change.kind is Kind.ADD:
        return module.places.keeps_values(change.place) and bool(
            module.objects.origins(change.place)
        )
    return change.kind is Kind.SET and not _is_descriptor(module, change.place)


def _is_descriptor(module: Module, field: Value) -> bool:
    """It decides what is stored. A setter that can be read has stores of its own."""
    cls = module.objects.class_of(field.base) if isinstance(field, Member) else None
    name = getattr(field, "name", "")
    definer = module.objects.definer(cls, name) if cls else None
    values = [store.value for store in definer.bindings[name]] if definer else []
    return any(
        isinstance(v, nodes.Call) or (isinstance(v, nodes.Definition) and v.defined.decorators)
        for v in values
    )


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
                return held._replace(trail=(step, *held.trail), through_callable=True)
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
            if change.node is store.node:  # a setter, seen without its caller
                continue
            is_reset = (
                change.kind is Kind.SET and path_back(module, change.value, Receiver(cls)) is None
            )
            if change.place == field and (is_reset or change.kind in (Kind.REMOVE, Kind.EMPTY)):
                return True
    return False
