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

- Medium: the cycle delays the class's own `__del__` or finalizer; or every instance has the cycle
  and a handle or a large buffer. It is never higher, since the collector does free it in the end,
  and owners often close such an object themselves.
- Low: a `close()` releases it; its own module makes the class once; or an exit hook or a global
  holds the instance anyway. Also a plain link back from a part, with no callable on the way; an
  instance that gives itself to a library's object which it keeps, as in
  `self.button.clicked.connect(self.save)`; and a recursive closure over anything else.
- Low, once for a class and after all other findings: it has no clean-up, and no resource in sight.

## Not reported

- A weak reference or proxy, and a link that another method of the class is seen to take out.
- A thread's hold on its target, which ends with the thread: see `thread-pins-owner`.
"""

from lintlife.core.evidence import Harm, Step
from lintlife.core.finding import Effect
from lintlife.core.holders import Holder
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.index.spelling import CONSTRUCTORS
from lintlife.python.index.triggers import Candidate, has_destructor
from lintlife.python.retention.advice import for_weak_references
from lintlife.python.retention.entries import Entry
from lintlife.python.retention.holds import Hold, judge_holds, unless_held_anyway
from lintlife.python.retention.module import Module
from lintlife.python.retention.parameters import may_be_object
from lintlife.python.retention.resources import clean_up, owned_resource
from lintlife.python.retention.strong_paths import Held
from lintlife.python.retention.threads import THREAD, TIMER
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Scope
from lintlife.python.values.changes import Kind
from lintlife.python.values.kinds import (
    Container,
    Member,
    Method,
    Operand,
    Receiver,
    Value,
    bases_of,
    describe,
    root_of,
)

HELP = (
    "make it when it is needed, as in a property, or give it a weak reference: "
    "`weakref.WeakMethod` for a method, `weakref.proxy` for the instance"
)
_CLOSERS = ("close", "aclose", "__exit__", "__aexit__")


def _may_make_cycle(code: Candidate) -> bool:
    return code.spells("def") or code.stores_back()


@rule(
    effect=Effect.LEAK,
    triggers=(has_destructor, _may_make_cycle),
    gate=(),
    low_in_tests=True,
)
def self_cycle(module: Module) -> Verdicts:
    yield from judge_holds(module, _verdict, Holder.FIELD)
    for function in module.functions:
        yield from filter(None, [None if function.owner else _recursive_closure(module, function)])


def _verdict(hold: Hold[Entry]) -> Hazard | None:
    module, entry = hold.module, hold.store
    if hold.object != root_of(entry.place) or not _is_made_by_store(hold):
        return None
    cls, function = module.objects.class_of(hold.object), entry.site.scope
    is_instance = isinstance(hold.object, Receiver)
    if cls is None or not (is_instance or hold.path.through_callable):
        return None
    is_certain = (function.name in CONSTRUCTORS or not is_instance) and not entry.guards
    waiting = _waiting(module, cls)
    may, how = ("may refer", "and so outlive") if not hold.lasts else ("refers", "so it outlives")
    return Hazard(
        f"a `{cls.name}` {may} to itself through `{describe(entry.place)}`, {how} its last use",
        at=entry.site,
        label="may keep what it is given" if entry.is_guessed else "makes a cycle",
        trail=(*entry.trail, *hold.path.trail),
        harm=hold.lasts and _is_unmeant(hold) and _harm(module, cls, waiting, is_certain),
        basis=entry.basis,
        help=HELP + for_weak_references(module, cls),
        cause=cls,
        origin=hold.path.trail[-1].site if hold.path.trail else None,  # the link back
        is_minor=waiting is None,
    )


def _is_made_by_store(hold: Hold[Entry]) -> bool:
    """Not by another field that it copies, by a thread, or by what may be a property's value."""
    module, entry = hold.module, hold.store
    values = module.values(entry.change.value)
    if all(isinstance(v, Member) and root_of(v) == hold.object for v in values):
        return False
    if all(isinstance(v, Method) and not v.function for v in values):  # `super().size`
        return False
    if entry.is_guessed and not hold.path.through_callable:
        return False
    return not _is_through_thread(module, hold.path)


def _is_through_thread(module: Module, path: Held) -> bool:
    """Its hold ends with the thread."""
    return any(module.objects.makers(holder) & {THREAD, TIMER} for holder in path.holders)


def _is_unmeant(hold: Hold[Entry]) -> Harm:
    module, entry = hold.module, hold.store
    if not hold.path.through_callable:
        return Harm.unseen("a part that points back to its owner is usually meant to")
    if len(bases_of(entry.place)) > 2 and entry.site.scope.name not in CONSTRUCTORS:
        return Harm.unseen("the link is in another object, whose own code may take it out")
    is_entry = entry.change.kind is Kind.ADD
    if not module.objects.origins(entry.place) if is_entry else _is_descriptor(module, entry.place):
        return Harm.unseen(f"what `{describe(entry.place)}` does with it cannot be seen")
    return Harm.shown()


def _is_descriptor(module: Module, field: Value) -> bool:
    cls = module.objects.class_of(field.base) if isinstance(field, Member) else None
    name = getattr(field, "name", "")
    definer = module.objects.definer(cls, name) if cls else None
    values = [store.value for store in definer.bindings[name]] if definer else []
    return any(
        isinstance(v, nodes.Call) or (isinstance(v, nodes.Definition) and v.defined.decorators)
        for v in values
    )


def _waiting(module: Module, cls: Scope) -> Step | None:
    return clean_up(module, cls) or owned_resource(module, cls)


def _harm(module: Module, cls: Scope, waiting: Step | None, is_certain: bool) -> Harm:
    """`is_certain` says that every instance gets the cycle."""
    if waiting is None:
        return Harm.unseen("the class itself has no clean-up, and no resource in sight")
    if not clean_up(module, cls):
        if any(module.objects.definer(cls, name) for name in _CLOSERS):
            return Harm.unseen("closing an instance releases what it holds", waiting)
        if not is_certain:
            return Harm.unseen("only some instances get the cycle", waiting)
    return unless_held_anyway(module, cls) and Harm.shown(waiting) & module.repetition.instances(
        cls
    )


def _recursive_closure(module: Module, function: Scope) -> Hazard | None:
    """A nested function that names itself is held by its own closure."""
    parent, definition, name = function.parent, function.definition, function.name
    calls = [read for scope in function.descendants() for read in scope.reads.get(name, ())]
    if not (calls and parent and definition) or len(parent.bindings.get(name, ())) != 1:
        return None
    if parent.kind != "function" or calls[0].scope.binder_of(name) is not parent:
        return None

    def may_be_large(value: Value) -> bool:
        return isinstance(value, Container) or may_be_object(module.objects, value)

    itself, cls = [Operand(definition, module.evaluator.root(parent))], function.enclosing_class
    waiting = None
    if cls and (path := module.holding.strong_path(itself, lambda value: value == Receiver(cls))):
        waiting = _waiting(module, cls)
        held, harm = f"the `{cls.name}`", _harm(module, cls, waiting, is_certain=False)
        remedy = f"make `{name}` a method"
    elif path := module.holding.strong_path(itself, may_be_large):
        held, harm = "what it captures", Harm.unseen("nothing shows that this is large")
        remedy = f"move `{name}` to the module, and pass it what it needs"
    else:
        return None
    return Hazard(
        f"`{name}` refers to itself and to {held}, which therefore outlives its last use",
        at=definition,
        label="makes a cycle on each call",
        trail=(Step(calls[0], f"`{name}` captures itself"), *path.trail),
        harm=harm,
        help=remedy,
        cause=None if waiting else cls or function.outermost_function,
        is_minor=waiting is None,
    )
