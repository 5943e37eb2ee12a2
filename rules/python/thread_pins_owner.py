"""An instance starts an endless thread that keeps it alive.

## Why it matters

A running thread holds its target, and a bound method holds its instance. If the thread loops until
it is told to stop, the instance is never collected, so a `__del__` or finalizer that would tell it
never runs. Every instance that is dropped leaves a thread behind, with all that it refers to.

## Example

```python
import threading


class Cache:
    def __init__(self):
        self.entries = {}
        self.closed = threading.Event()
        threading.Thread(target=self.sweep, daemon=True).start()

    def sweep(self):
        while not self.closed.wait(60):
            self.entries.clear()

    def __del__(self):
        self.closed.set()
```

## Use instead

```python
import threading
import weakref


def sweep(entries, closed):
    while not closed.wait(60):
        entries.clear()


class Cache:
    def __init__(self):
        self.entries = {}
        closed = threading.Event()
        threading.Thread(target=sweep, args=(self.entries, closed), daemon=True).start()
        self.close = weakref.finalize(self, closed.set)
```

## Confidence

- High: the instance, or another object that the thread is given, has a `__del__` or a finalizer,
  which the thread defeats.
- Medium: it has neither, and nothing stops the thread.
- Low: a method stops the thread, and no `__del__` counts on it; the loop may also run out of
  work; its own module makes the class once; or an exit hook or a global holds the instance anyway.

## Not reported

- A thread that gets only fields, or a weak reference whose result it drops on each pass.
- A thread that ends by itself, or that the function which starts it also stops or joins.
"""

from collections.abc import Iterator

from lintlife.core.evidence import Harm, Step
from lintlife.core.finding import Effect, Proof
from lintlife.core.holders import Holder
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.index.triggers import (
    DEFEATS_CLEAN_UP,
    Candidate,
    has_destructor,
    starts_thread,
)
from lintlife.python.retention.advice import FINALIZER, for_weak_references
from lintlife.python.retention.holds import Hold, judge_holds, unless_held_anyway
from lintlife.python.retention.loops import endless_loop
from lintlife.python.retention.module import Module
from lintlife.python.retention.running import Running
from lintlife.python.retention.stopping import Stoppers
from lintlife.python.retention.subjects import Origin
from lintlife.python.retention.threads import THREAD
from lintlife.python.syntax.nodes import Scope
from lintlife.python.values.kinds import Receiver


def _may_defeat_clean_up(code: Candidate) -> bool:
    is_started = code.spells("start") or starts_thread(code) or code.inherits("Thread")
    return is_started and code.meets_clean_up()


@rule(
    effect=Effect.LEAK,
    triggers=(Candidate.hands_over, starts_thread, has_destructor),
    gate=(*DEFEATS_CLEAN_UP, _may_defeat_clean_up),
    low_in_tests=True,
)
def thread_pins_owner(module: Module) -> Verdicts:
    yield from judge_holds(module, _verdict, Holder.THREAD)
    for cls in module.classes:
        if "__del__" in cls.bindings and THREAD in module.objects.foreign_bases(cls):
            yield from _of_thread_class(module, cls)


def _verdict(hold: Hold[Running]) -> Hazard | None:
    module, thread, subject = hold.module, hold.store, hold.subject
    if subject is None or hold.is_callers_affair:
        return None
    cls, defeated, harm = subject.cls, hold.defeated, hold.harm
    if cls is None and subject.origin is Origin.LOCAL:
        return None  # a library's object that is made for the thread
    if cls and (told := thread.stoppers.when_collected(cls)):
        defeated = (Step(told.site, "signals the thread, but cannot run before it ends"),)
        harm = hold.lasts and unless_held_anyway(module, cls) and module.repetition.instances(cls)
    elif thread.loop.has_other_end and not defeated:
        return None  # it is done when its work is, and nothing waits for that
    elif subject.origin is not Origin.INSTANCE and not defeated:
        harm = harm and Harm.unseen(f"`{subject.name}` may be meant to serve the thread")
    noun = f"a `{cls.name}`" if cls else f"`{subject.name}`"
    return Hazard(
        f"{noun} can never be collected while its thread runs: the thread holds it",
        at=thread.launch.origin,
        label="holds its target and arguments while it runs",
        trail=(*hold.path.trail, *thread.trail, *defeated),
        harm=harm,
        proof=Proof.DEFEATED_CLEAN_UP if defeated else None,
        help="give the thread only the fields that it needs, "
        f"and signal it to stop from {FINALIZER}{for_weak_references(module, cls)}",
        cause=hold.culprit,
    )


def _of_thread_class(module: Module, cls: Scope) -> Iterator[Hazard]:
    """A thread that counts on its own `__del__`."""
    run = module.objects.method(cls, "run")
    loop = run and endless_loop(module, module.objects.frame_on(run.scope, Receiver(cls)))
    if loop and (told := Stoppers(module, loop).when_collected(cls)):
        yield Hazard(
            f"`__del__` cannot stop a `{cls.name}`: a running thread is never collected",
            at=told.site,
            label="runs only after the thread has ended",
            trail=(loop.step, *told.route("would end the loop")),
            help="move the loop into a function, run it in a plain `Thread`, and signal it to "
            f"stop from {FINALIZER}",
            harm=loop.persists,
            proof=Proof.DEFEATED_CLEAN_UP,
            cause=cls,
        )
