"""A `__del__` reads an attribute that a failed `__init__` has not set.

## Why it matters

`__del__` also runs on an object whose constructor raised. It then stops at the first missing
attribute with an `AttributeError`, which Python prints and ignores, and whatever the constructor
had already acquired is never released.

## Example

```python
import os


class Journal:
    def __init__(self, folder, name):
        self.folder = os.open(folder, os.O_RDONLY)
        self.file = open(os.path.join(folder, name))

    def __del__(self):
        self.file.close()
        os.close(self.folder)
```

## Use instead

```python
import os


class Journal:
    folder = file = None

    def __init__(self, folder, name):
        self.folder = os.open(folder, os.O_RDONLY)
        self.file = open(os.path.join(folder, name))

    def __del__(self):
        if self.file is not None:
            self.file.close()
        if self.folder is not None:
            os.close(self.folder)
```

## Confidence

- Medium: the constructor can fail in ordinary use, after it has acquired something.
- Low: it has acquired nothing by then, so that the only harm is the message; or only a call of
  unknown behaviour could interrupt it. Also if a `setattr`, or a `__getattr__` that is not seen
  to raise, may supply the attribute.

## Not reported

- An attribute with a default on the class.
- A read under `hasattr`, a handler for `AttributeError`, or a flag that is set after the attribute.
"""

from collections.abc import Iterator

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.finding import Effect
from lintlife.core.names import words_in
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.index.triggers import has_destructor
from lintlife.python.retention.module import Module
from lintlife.python.retention.resources import resource_in
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Node, Scope
from lintlife.python.values.events import Event

from .construction import Failure, Read, failures, reads_of_destructor

_ACQUIRING = ("open", "connect", "alloc", "malloc", "allocate", "acquire", "enter", "spawn")


@rule(effect=Effect.LEAK, triggers=(has_destructor,), gate=(), low_in_tests=True)
def del_before_init(module: Module) -> Verdicts:
    for cls in module.classes:
        own = (m for m in cls.children if m.name in ("__init__", "__del__"))
        if "__del__" in cls.bindings or (cls.bases and any(map(module.is_in_focus, own))):
            hazards = _hazards(module, cls)
            if first := next(hazards, None):
                yield first if first.harm else next((h for h in hazards if h.harm), first)


def _hazards(module: Module, cls: Scope) -> Iterator[Hazard]:
    reads = reads_of_destructor(module, cls)
    for failure in failures(module, cls, {read.name for read in reads}) if reads else ():
        reached = [read for read in reads if failure.can_reach(read)]
        missing = next((read for read in reached if failure.breaks(read)), None)
        if missing and (site := _site(cls, missing, failure)):
            later = reached[reached.index(missing) + 1 :]
            yield Hazard(
                f"`{cls.name}.__del__` fails on `{missing.node}` "
                "if the constructor raises before setting it",
                at=site,
                label="may not be set yet" if site is missing.node else "the destructor fails",
                trail=(
                    failure.way,
                    *missing.route("raises `AttributeError`"),
                    Step(failure.stores[missing.name][0].node, "is set only here"),
                ),
                harm=_harm(module, failure, reached[: reached.index(missing)], later),
                help="give the attributes a default of `None` before anything can raise, "
                "and release only those that are set",
            )


def _site(cls: Scope, missing: Read, failure: Failure) -> Node | None:
    """In the class itself. A base class answers for what fails without it."""
    if "__del__" in cls.bindings and missing.site.scope.file is cls.file:
        return missing.site
    parts = (missing, failure.event, *failure.stores[missing.name])
    return next((part.node for part in parts if part.node.scope.owner is cls), None)


def _harm(module: Module, failure: Failure, done: list[Read], skipped: list[Read]) -> Harm:
    if not failure.is_ordinary:
        return Harm.unseen("the constructor is not seen to fail in ordinary use")
    if failure.may_have_set_more:
        return Harm.unseen("a `setattr` may have set the attribute by then")
    fallback = module.objects.method(failure.cls, "__getattr__")
    if fallback and not any(isinstance(e, nodes.Raise) for e in fallback.scope.events):
        return Harm.unseen("`__getattr__` may supply the attribute")
    if failure.is_cleaned_up:
        return Harm.unseen("the constructor's own handler seems to release what it has acquired")
    handled = {read.name for read in done if read.release}
    acquired = {
        name: store
        for name in failure.stores
        for store in failure.earlier(name)
        if name not in handled and _is_acquisition(module, store)
    }
    for read in skipped:
        if read.release and read.name in acquired:
            return Harm.shown(
                Step(acquired[read.name].node, "is acquired before the failure"),
                Step(read.release, "so this release never runs"),
            )
    for store in acquired.values():
        assert isinstance(store.node, nodes.Assign) and store.node.value
        if _is_entered(store.node.value) or resource_in(module, store.node.value, store.frame):
            return Harm.shown(Step(store.node, "is acquired, and not released", Basis.GUESSED))
    return Harm.unseen("nothing that was acquired before the failure is left unreleased")


def _is_acquisition(module: Module, store: Event) -> bool:
    """Of a known resource, or by a call that is named like one that gives a handle."""
    value = store.node.value if isinstance(store.node, nodes.Assign) else None
    is_named = isinstance(value, Call) and not words_in(value.name).isdisjoint(_ACQUIRING)
    return is_named or bool(value and resource_in(module, value, store.frame))


def _is_entered(value: nodes.Expression) -> bool:
    return isinstance(value, Call) and value.name == "__enter__"
