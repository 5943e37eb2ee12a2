"""A callable that holds an object is stored for the life of the process.

## Why it matters

A bound method, closure or partial keeps alive all that it refers to. In a module variable, a
class attribute or a native registry that nothing prunes, every call adds another object that can
never be freed, and whose `__del__` never runs.

## Example

```python
LISTENERS = []


class Chart:
    def __init__(self):
        LISTENERS.append(self.redraw)

    def redraw(self):
        return "redrawn"
```

## Use instead

```python
import weakref

LISTENERS = []


class Chart:
    def __init__(self):
        LISTENERS.append(weakref.WeakMethod(self.redraw, LISTENERS.remove))

    def redraw(self):
        return "redrawn"
```

## Confidence

- High: the callable holds the instance, an argument that each call adds anew, or any other object
  that has a `__del__` or a finalizer.
- Medium: it holds an argument, under a key that the caller gives and may use again; or it is a
  signal handler, which keeps only the latest object.
- Low: the module shows a bound, such as a decorator's table, a patch that is installed once or a
  class that it makes once; the container is a cache, a timer, or hangs off a context object or a
  thread-local; other code may remove the entry; or one call on the way cannot be read.

## Not reported

- A callable that captures nothing, or only data, classes, functions and what its key is built from.
- A variable that the next call replaces, and weak or bounded containers.
- An entry that the same function, or a method of its class, is seen to remove.
"""

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.finding import Effect, Proof
from lintlife.core.holders import Holder
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.index.triggers import DEFEATS_CLEAN_UP, Candidate, has_destructor
from lintlife.python.retention.advice import for_weak_references
from lintlife.python.retention.entries import Entry, grows
from lintlife.python.retention.holds import Hold, judge_holds
from lintlife.python.retention.module import Module
from lintlife.python.retention.parameters import is_used_as_object
from lintlife.python.retention.subjects import Origin, Subject
from lintlife.python.values.kinds import (
    ClassObject,
    External,
    Function,
    Member,
    Method,
    Parameter,
    Result,
    root_of,
)

HELP = "remove the entry when its owner is closed, or hold the object through a weak reference"
_ONLY_NAMED = Harm.unseen("only the callee's name says that it keeps its argument")


@rule(
    effect=Effect.LEAK,
    triggers=(Candidate.hands_over, has_destructor),
    supersedes=("instance-in-global", "id-key-outlives-object"),
    gate=(*DEFEATS_CLEAN_UP, Candidate.hands_callable),
    low_in_tests=True,
)
def closure_in_global(module: Module) -> Verdicts:
    yield from judge_holds(module, _of_entry, Holder.ENTRY)
    yield from judge_holds(module, _of_slot, Holder.SLOT)


def _of_entry(hold: Hold[Entry]) -> Hazard | None:
    module, entry = hold.module, hold.store
    if not hold.path.through_callable:
        return None
    if hold.object == entry.place and isinstance(entry.place, External):
        return _of_chain(hold) if grows(module, entry.change) else None
    if (subject := hold.subject) is None or _is_part_of_entry(hold, subject):
        return None
    is_instance = subject.origin is Origin.INSTANCE
    if entry.is_guessed and not is_instance:
        return (
            None
            if subject.cls is None
            else _hazard(hold, subject, hold.lasts and _ONLY_NAMED, None)
        )
    harm = hold.lasts and _is_meant_to_die(hold, subject)
    is_shape = (
        is_instance
        or subject.is_returned
        or (subject.origin is Origin.ARGUMENT and entry.accumulates)
    )
    proof = Proof.KNOWN_SHAPE if is_shape else hold.proof if entry.accumulates else None
    return _hazard(hold, subject, harm and _repeats(hold, subject) & harm, proof)


def _hazard(hold: Hold[Entry], subject: Subject, harm: Harm, proof: Proof | None) -> Hazard:
    entry, lasts = hold.store, hold.lasts
    if entry.is_guessed or entry.change.row:
        fate = f"may never be collected: `{entry.name}` gets a callable that holds it"
    else:
        fate = "can never be collected" if lasts else "lives as long as its entry"
        fate += f": `{entry.name}` keeps a callable that holds it"
    label = "kept for the life of the process" if lasts else "kept after the call"
    is_shared_line = entry.frame.caller or entry.is_guessed or entry.change.row
    return Hazard(
        f"`{subject.name}` {fate}",
        at=entry.site,
        label="looks like a lasting registration" if entry.is_guessed else label,
        trail=(*hold.path.trail, *entry.trail, *hold.defeated),
        help=HELP + for_weak_references(hold.module, subject.cls),
        harm=harm,
        proof=proof,
        basis=entry.basis,
        cause=entry.node if is_shared_line else (entry.site.scope, entry.place),
        origin=entry.node,
    )


def _is_part_of_entry(hold: Hold[Entry], subject: Subject) -> bool:
    """The stored callable itself, what a memo's key is built from, or a new class's own data."""
    module, change = hold.module, hold.store.change
    if subject.origin is Origin.INSTANCE:
        return False
    if isinstance(change.place, Member) and isinstance(change.place.base, ClassObject):
        return True
    if subject.origin is not Origin.ARGUMENT:
        return subject.cls is None or hold.object in module.values(change.value)
    # An id or a field does not stand for its object.
    parts = module.events.ingredients(change.key)
    by_id = module.events.ingredients(*map(module.calls.id_subject, parts))
    owners = {
        p.base if isinstance(p, Member) else p.receiver
        for p in parts
        if isinstance(p, Member | Method)
    }
    return hold.object in parts - by_id - owners


def _is_meant_to_die(hold: Hold[Entry], subject: Subject) -> Harm:
    """Tables of functions look the same as leaks, until something shows an object."""
    root = root_of(hold.object)
    if subject.origin in (Origin.LOCAL, Origin.PART) and not (subject.is_returned or hold.defeated):
        return Harm.unseen(f"`{subject.name}` may be made only to serve the callable")
    if not isinstance(root, Parameter) or subject.cls:
        return subject.doubt
    is_packed = root.scope.formals[root.name].kind in "**"
    is_returned = root in hold.module.calls.returned(hold.store.frame.root)
    if not is_packed and (is_used_as_object(root) or is_returned):
        return subject.doubt
    if is_packed or not hold.store.accumulates or _is_option(hold, root):
        return Harm.unseen(
            f"nothing shows that `{root.name}` is an object, and that entries pile up"
        )
    if _is_wrapped(hold):
        return Harm.unseen(f"`{root.name}` may be the function that the entry stands for")
    assert root.scope.definition
    return Harm.shown(
        Step(root.scope.definition, f"`{root.name}` may be any object", Basis.GUESSED)
    )


def _is_option(hold: Hold[Entry], parameter: Parameter) -> bool:
    """That of a decorator's factory, or of a function that leaves the closure to its helper."""
    module, entry = hold.module, hold.store
    returned = module.calls.returned(module.evaluator.root(parameter.scope))
    if any(isinstance(value, Function) and value.scope is entry.site.scope for value in returned):
        return True
    closures = (holder for holder in hold.path.holders if isinstance(holder, Function))
    return entry.frame.caller is not None and any(c.outer is entry.frame for c in closures)


def _is_wrapped(hold: Hold[Entry]) -> bool:
    """As the only argument of a library's call that makes a callable of it."""
    made = next(reversed(hold.path.holders), None)
    if not isinstance(made, Result) or len(made.call.arguments) != 1:
        return False
    return not any(
        map(hold.module.calls.enter, hold.module.calls.invocations(made.call, made.frame))
    )


def _repeats(hold: Hold[Entry], subject: Subject) -> Harm:
    """A class with one instance still adds an entry each time that it is called."""
    module, cls = hold.module, subject.cls
    if subject.origin is not Origin.INSTANCE or cls is None:
        return (
            module.repetition.of(hold.store) if subject.origin is Origin.ARGUMENT else hold.repeats
        )
    if hold.store.site.scope.name == "__init__" and not module.bounds.fixed_instances(cls):
        once = module.bounds.once_guard(hold.store, per_instance=True)
        return once and module.repetition.calls_of(cls)
    return hold.repeats


def _of_chain(hold: Hold[Entry]) -> Hazard:
    entry = hold.store
    return Hazard(
        f"each call wraps the previous `{entry.name}`, so the chain only grows",
        at=entry.site,
        label="kept for the life of the process",
        trail=(*hold.path.trail, *entry.trail),
        help=HELP,
        harm=hold.lasts and hold.module.repetition.of(entry),
        proof=Proof.KNOWN_SHAPE,
        cause=entry.node if entry.frame.caller else (entry.site.scope, entry.place),
        origin=entry.node,
    )


def _of_slot(hold: Hold[Entry]) -> Hazard | None:
    """It keeps only the latest object, and so has no proof."""
    entry, subject = hold.store, hold.subject
    if not hold.path.through_callable or subject is None or hold.is_callers_affair:
        return None
    harm = hold.harm
    if subject.origin is Origin.INSTANCE and not hold.defeated:
        harm = harm and Harm.unseen("an object that handles a signal usually serves the whole run")
    elif subject.origin is Origin.ARGUMENT and not hold.defeated:
        harm = harm and Harm.unseen(f"the caller may keep `{subject.name}` anyway")
    elif hold.module.repetition.ends_process(entry.site.scope):
        harm = Harm.unseen("the process ends with its function")
    return Hazard(
        f"`{subject.name}` outlives its last use: `{entry.name}` keeps a callable that holds it",
        at=entry.site,
        label="kept until another replaces it",
        trail=(*hold.path.trail, *entry.trail, *hold.defeated),
        help="put the previous one back in a `finally`, or hold the object through a weak reference"
        + for_weak_references(hold.module, subject.cls),
        harm=harm,
        basis=Basis.DECLARED,
        cause=(entry.site.scope, entry.place),
        origin=entry.node,
    )
