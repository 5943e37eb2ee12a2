"""An object is put into a shared container that nothing prunes.

## Why it matters

A class or module container lives as long as the process, and so does every object that is
added to it. Removing the entry in `__del__` does not help: the entry itself keeps
`__del__` from running.

## Example

```python
class Session:
    active = set()

    def __init__(self):
        self.active.add(self)
```

## Use instead

```python
import weakref


class Session:
    active = weakref.WeakSet()

    def __init__(self):
        self.active.add(self)
```

## Confidence

- High: the object's class has a `__del__` or a finalizer, which the entry defeats.
- Medium: it has neither, and the object is the instance, a constructor's argument or a factory's
  result.
- Low: nothing shows that the object is meant to die; its own module makes the class once; objects
  are filed under names of their own; a switch turns the store on; the container is a cache, or one
  of the interpreter's own lists; other code may remove the entry; or one call on the way cannot be
  read.

## Not reported

- Weak or bounded containers, and interning tables.
- An entry that the same function, or a method of its class, is seen to remove.
"""

from lintlife.core.evidence import Basis, Harm
from lintlife.core.finding import Effect
from lintlife.core.holders import Holder
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.index.spelling import CONSTRUCTORS
from lintlife.python.index.triggers import DEFEATS_CLEAN_UP, Candidate, has_destructor
from lintlife.python.retention.advice import for_weak_references, is_hashable
from lintlife.python.retention.entries import Entry
from lintlife.python.retention.escapes import is_on_instance
from lintlife.python.retention.holds import Hold, judge_holds
from lintlife.python.retention.module import Module
from lintlife.python.retention.subjects import Origin, Subject
from lintlife.python.syntax.nodes import Node, Scope
from lintlife.python.values.kinds import External, Item, Parameter


@rule(
    effect=Effect.LEAK,
    triggers=(Candidate.hands_over, has_destructor),
    gate=DEFEATS_CLEAN_UP,
    low_in_tests=True,
)
def instance_in_global(module: Module) -> Verdicts:
    return judge_holds(module, _verdict, Holder.ENTRY)


def _verdict(hold: Hold[Entry]) -> Hazard | None:
    entry, subject = hold.store, hold.subject
    if hold.path.through_callable or subject is None or _is_no_leak(hold, subject):
        return None
    function = entry.site.scope
    is_given = subject.origin is Origin.ARGUMENT and function.name in CONSTRUCTORS
    if is_given and function.owner and not hold.defeated:
        noun = f"`{entry.change.value}` given to a `{function.owner.name}`"
        harm = hold.lasts and hold.repeats
    else:
        noun, harm = f"`{subject.cls.name if subject.cls else subject.name}`", hold.harm
    return Hazard(
        f"no {noun} can ever be collected: `{entry.name}` keeps each one"
        if hold.lasts
        else f"a {noun} lives as long as its entry in `{entry.name}`",
        at=_in_constructor(hold, subject) or entry.site,
        label="never taken out while the object is alive" if hold.lasts else "kept after the call",
        trail=hold.trail,
        help=_help(hold, subject.cls),
        harm=hold.lasts and _is_not_meant(hold, subject, is_given) and harm,
        proof=hold.proof,
        basis=Basis.GUESSED if is_given and not subject.cls else entry.basis,
        cause=(hold.culprit, entry.place),
        origin=entry.node,
    )


def _is_no_leak(hold: Hold[Entry], subject: Subject) -> bool:
    module, entry = hold.module, hold.store
    if subject.cls and module.bounds.is_enumeration(subject.cls):
        return True
    bases = module.objects.foreign_bases(subject.cls) if subject.cls and entry.is_guessed else []
    if any(base.startswith("ctypes.") for base in bases):
        return True  # a C function gets its bytes or its address, and no reference
    if subject.cls is None and (entry.is_guessed or isinstance(entry.place, External)):
        return True
    if subject.origin is Origin.LOCAL and subject.cls is None:
        return entry.change.key is not None  # a memo
    if subject.origin is Origin.ARGUMENT and subject.cls is None:
        # A key, a record's field or what `update` copies may be any kind of data.
        change = entry.change
        is_entry = hold.object in module.values(change.value) or change.key is None
        return change.key is change.value or not is_entry or hold.is_callers_affair
    # A `__new__` that can return an entry instead of a new object interns.
    root = entry.frame.root
    returned = module.calls.returned(root) if root.scope.name == "__new__" else []
    return any(isinstance(value, Item) and value.base == entry.place for value in returned)


def _in_constructor(hold: Hold[Entry], subject: Subject) -> Node | None:
    """The constructor's call of the method that stores the instance, if it has one."""
    method = hold.store.site.scope
    if subject.origin is not Origin.INSTANCE or method.name in CONSTRUCTORS or not method.owner:
        return None
    for maker in (child for child in method.owner.children if child.name in CONSTRUCTORS):
        events = hold.module.events.walk(maker, is_on_instance)
        if event := next((event for event in events if event.node is hold.store.site), None):
            return event.site
    return None


def _is_not_meant(hold: Hold[Entry], subject: Subject, is_given: bool) -> Harm:
    """An import hook installs itself; a directory files objects under what callers name them."""
    module, entry, cls = hold.module, hold.store, subject.cls
    if entry.is_guessed:
        return Harm.unseen("only the callee's name says that it keeps its argument")
    if isinstance(entry.place, External) and not entry.change.row:
        return Harm.unseen("an object in one of the interpreter's own lists is meant to stay")
    filed = Harm.unseen("objects are filed under names of their own, to be looked up later")
    if subject.origin is not Origin.INSTANCE and not is_given:
        if not (hold.defeated or subject.is_returned):
            return Harm.unseen(f"nothing shows that `{subject.name}` is meant to die")
        return Harm.shown() if entry.accumulates else filed
    parts = module.events.ingredients(entry.change.key)
    if any(map(module.calls.id_subject, parts)) or (hold.defeated and not is_given):
        return Harm.shown()
    aliases = (alias for part in parts for alias in module.objects.aliases(part))
    is_field = cls and any(
        getattr(part, "name", "") in module.objects.fields(cls) for part in parts
    )
    return filed if is_field or any(isinstance(a, Parameter) for a in aliases) else Harm.shown()


def _help(hold: Hold[Entry], cls: Scope | None) -> str:
    module, change = hold.module, hold.store.change
    if module.places.weak_kinds(change.place):
        return "keep the instance out of the key, which is held strongly"
    is_key = hold.object in module.values(change.key)
    if cls and (change.key is None or is_key) and not is_hashable(module, cls):
        weak = "a `weakref.WeakValueDictionary` keyed by `id(self)`"
    elif change.key is None:
        weak = "a `weakref.WeakSet`"
    else:
        weak = f"a `weakref.Weak{'Key' if is_key else 'Value'}Dictionary`"
    return f"remove the entry in `close()`, or use {weak}{for_weak_references(module, cls)}"
