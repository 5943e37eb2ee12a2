"""A thread that does not end by itself, as the holder of its target and arguments."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from lintlife.core.evidence import Harm, Step, Trail
from lintlife.core.holders import Holder
from lintlife.python.retention.loops import Endless, signals_in
from lintlife.python.retention.module import Module
from lintlife.python.retention.stopping import Stoppers, loop_of
from lintlife.python.retention.stores import Release, Store
from lintlife.python.retention.strong_paths import Held
from lintlife.python.retention.threads import Launch, launches
from lintlife.python.syntax.nodes import Assign, Call, Constant, Scope
from lintlife.python.values.kinds import Operand, Parameter, Receiver, Result

_LONG = 300  # seconds


@dataclass(frozen=True, eq=False)
class Running(Store):
    launch: Launch
    loop: Endless

    @property
    def stoppers(self) -> Stoppers:
        return Stoppers(self.module, self.loop, self.launch)

    def held(self) -> Iterator[Held]:
        launch = self.launch
        given = self.module.holding.held_by(launch.kept, launch.target, may_be=True)
        yield from (held for held in given if held.value != launch.thread)
        yield from self._in_its_variables()

    def _in_its_variables(self) -> Iterator[Held]:
        """What a weak reference gave, and the loop keeps while it waits."""
        frame, evaluator = self.loop.frame, self.module.evaluator
        for name, stores in frame.scope.bindings.items():
            for store in stores:
                is_fetched = isinstance(store.value, Call) and not store.value.arguments
                values = (
                    evaluator.evaluate(store.value, frame) if store.value and is_fetched else ()
                )
                for value in (value for value in values if isinstance(value, Receiver)):
                    if store in evaluator.reaching.at(frame.scope, name, self.loop.node).stores:
                        step = Step(store, f"`{name}` holds the instance from one pass to the next")
                        yield Held(value, (step,), unknown=self._may_let_go(name, stores))

    def _may_let_go(self, name: str, stores: list[Assign]) -> str:
        """A loop that starts with `del owner` has it at its head, but not while it waits."""
        drops = (s for s in stores if s.value is None or isinstance(s.value, Constant))
        is_dropped = any(block.kind == "loop" for drop in drops for block in drop.block.chain())
        return f"the loop may let go of `{name}` before it waits" if is_dropped else ""

    @property
    def trail(self) -> Trail:
        return (*self.launch.trail, self.loop.step)

    @property
    def lifetime(self) -> Harm:
        return self.loop.persists

    def release(self, held: Held, cls: Scope | None) -> Release | None:
        stoppers, starter = self.stoppers, self.site.scope.enclosing_class
        if told := stoppers.by_starter():
            return Release(told.site)
        if cls and stoppers.when_collected(cls):
            return None  # the class counts on what the thread defeats
        if starter and starter is not cls and (told := stoppers.when_collected(starter)):
            return Release(told.site)  # the owner is free to die, and stops it then
        owner = cls if isinstance(held.value, Result) else starter
        if stopper := (owner and stoppers.method_of(owner)):
            name = stopper.site.scope.name
            return Release(
                stopper.site, f"`{name}()` stops the thread, and no `__del__` counts on it"
            )
        if stoppers.may_be_elsewhere() and self._is_in_reach():
            return Release(self.loop.node, "code outside the class may stop the thread")
        return None

    def _is_in_reach(self) -> bool:
        """Whether the signal has a name outside the function that starts the thread."""
        return any(isinstance(signal, str | Parameter) for signal in self.loop.signals)


def running(module: Module, scope: Scope) -> Iterator[Running]:
    for launch in launches(module, scope):
        if loop := loop_of(module, launch) or _long_wait(module, launch):
            yield Running(launch.node, launch.frame, module, Holder.THREAD, launch, loop)


def is_long_delay(module: Module, seconds: Operand | None) -> bool:
    delay = module.calls.literal(seconds)
    return delay is not None and isinstance(delay.value, int | float) and delay.value >= _LONG


def _long_wait(module: Module, timer: Launch) -> Endless | None:
    """A timer holds what it will call until it fires, or is cancelled."""
    if not is_long_delay(module, timer.delay):
        return None
    assert isinstance(timer.node, Call)
    signals = signals_in(module, timer.node.function.parts(), timer.frame)
    return Endless(timer.node, timer.frame, signals, is_timed=True)
