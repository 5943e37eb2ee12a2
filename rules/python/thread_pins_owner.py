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

- High: the class has a `__del__` or a finalizer, which the thread defeats.
- Medium: it has neither, and nothing stops the thread.
- Low: a method stops the thread, and no `__del__` counts on it; the loop may also run out of
  work; its own module makes the class once; or an exit hook or a global holds the instance anyway.

## Not reported

- A thread that gets only fields, or a weak reference whose result it drops on each pass.
- A thread that ends by itself, or that the function which starts it also stops or joins.
"""

from collections.abc import Iterator

from lintlife.core.evidence import Harm, Step, Trail
from lintlife.core.finding import Effect, Proof
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.heap.advice import FINALIZER, for_weak_references
from lintlife.python.heap.loops import Endless, endless_loop
from lintlife.python.heap.module import Module
from lintlife.python.heap.resources import defeated_clean_up
from lintlife.python.heap.retention import unless_held_anyway
from lintlife.python.heap.stopping import Stoppers, loop_of
from lintlife.python.heap.threads import STARTING_WORDS, THREAD, Launch, launches
from lintlife.python.index.candidates import hands_to, run_by
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Scope
from lintlife.python.values.kinds import Receiver


@rule(
    effect=Effect.LEAK,
    triggers=(hands_to(*STARTING_WORDS), run_by("__del__")),
    low_in_tests=True,
)
def thread_pins_owner(module: Module) -> Verdicts:
    yield from module.judge(
        lambda scope: launches(module, scope), lambda launch: _verdict(module, launch)
    )
    for cls in module.classes:
        if "__del__" in cls.bindings and THREAD in module.objects.foreign_bases(cls):
            yield from _of_thread_class(module, cls)


def _verdict(module: Module, launch: Launch) -> Hazard | None:
    cls = launch.site.scope.enclosing_class
    if cls is None or launch.thread == Receiver(cls) or (loop := loop_of(module, launch)) is None:
        return None
    stoppers = Stoppers(module, loop, launch)
    if (path := _path_to(module, launch, loop, Receiver(cls))) is None or stoppers.by_starter():
        return None
    told = stoppers.when_collected(cls)
    if loop.has_other_end and not told:
        return None
    if told:
        defeated: Trail = (Step(told.site, "would stop the thread, but cannot run before it ends"),)
        runs_on = unless_held_anyway(module, cls)
    else:
        defeated = defeated_clean_up(module, cls, launch.site)
        runs_on = _is_never_stopped(cls, stoppers) and module.repetition.unbounded(launch)
    return Hazard(
        f"a `{cls.name}` can never be collected while its thread runs: the thread holds it",
        at=launch.origin,
        label="holds its target and arguments while it runs",
        trail=(*path, *launch.trail, loop.step, *defeated),
        harm=loop.persists and runs_on and module.repetition.instances(cls),
        proof=Proof.DEFEATED_CLEAN_UP if defeated else None,
        help="give the thread only the fields that it needs, "
        f"and signal it to stop from {FINALIZER}{for_weak_references(module, cls)}",
        cause=cls,
    )


def _path_to(module: Module, launch: Launch, loop: Endless, owner: Receiver) -> Trail | None:
    if path := module.holding.strong_path(launch.kept, lambda v: v == owner, launch.target):
        return path.trail
    scope, reaching = loop.frame.scope, module.evaluator.reaching
    for name, stores in scope.bindings.items():
        for store in (
            s for s in stores if isinstance(s.value, nodes.Call) and not s.value.arguments
        ):
            is_owner = store.value and owner in module.evaluator.evaluate(store.value, loop.frame)
            if is_owner and store in reaching.at(scope, name, loop.node).stores:
                return (Step(store, f"`{name}` holds the instance from one pass to the next"),)
    return None


def _is_never_stopped(cls: Scope, stoppers: Stoppers) -> Harm:
    if stopper := stoppers.method_of(cls):
        return Harm.unseen(
            f"`{stopper.site.scope.name}()` stops the thread, and no `__del__` counts on doing so",
            Step(stopper.site, "stops the thread"),
        )
    if stoppers.may_be_elsewhere():
        return Harm.unseen("code outside the class may stop the thread")
    return Harm.shown()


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
