"""The one search for what keeps an object alive.

A *hold* is a store, and a path of strong references from what it stores to an object:

    def launch():
        job = Job()                 # the object
        atexit.register(job.close)  # the store; the path is one bound method

The search walks a function, and each helper to which something of the function escapes. Every store
that it meets has a holder, which says how long it lasts and what lets go of it. A rule chooses its
holds by their holder, and words the message.

A hold is dropped only if a release is seen to remove it in ordinary use. Whatever else is unknown,
or may excuse it, is part of its `harm`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

from lintlife.core.evidence import Harm, Step, Trail
from lintlife.core.finding import Confidence, Proof
from lintlife.core.holders import Holder
from lintlife.core.rule import Hazard
from lintlife.python.index.spelling import CONSTRUCTORS
from lintlife.python.retention.caches import cached
from lintlife.python.retention.entries import Entry, entries, fields
from lintlife.python.retention.finalizers import finalizers
from lintlife.python.retention.module import Module
from lintlife.python.retention.resources import defeated_clean_up
from lintlife.python.retention.running import running
from lintlife.python.retention.stores import Release, Store
from lintlife.python.retention.strong_paths import Held
from lintlife.python.retention.subjects import Origin, Subject, is_callers_affair, subject_of
from lintlife.python.syntax.nodes import Scope
from lintlife.python.values.kinds import Receiver, Value, root_of

S = TypeVar("S", bound=Store)
_FINDERS: dict[Holder, Callable[[Module, Scope], Iterable[Store]]] = {
    Holder.FINALIZER: finalizers,
    Holder.THREAD: running,
    Holder.CACHE: cached,
    Holder.FIELD: fields,
}


@dataclass(frozen=True, eq=False)
class Hold(Generic[S]):
    module: Module
    store: S
    path: Held

    @property
    def object(self) -> Value:
        return self.path.value

    @cached_property
    def subject(self) -> Subject | None:
        """None if the object is not the function's own concern."""
        return subject_of(self.module, self.path, self.store)

    @property
    def cls(self) -> Scope | None:
        return self.subject.cls if self.subject else None

    @property
    def is_callers_affair(self) -> bool:
        return bool(self.subject and is_callers_affair(self.module, self.path, self.subject))

    @cached_property
    def release(self) -> Release | None:
        return self.store.release(self.path, self.cls)

    @property
    def lasts(self) -> Harm:
        """Whether the path is strong, the holder lasts, and nothing may let go."""
        if self.path.unknown:
            return Harm.unseen(self.path.unknown)
        return self.store.lifetime and (self.release.doubt if self.release else Harm.shown())

    @property
    def repeats(self) -> Harm:
        """Whether ever more objects may be held so."""
        repetition, function = self.module.repetition, self.store.site.scope
        if self.cls and self.subject and self.subject.origin is Origin.INSTANCE:
            return repetition.pinning(self.store, self.cls)
        is_part = self.subject is not None and self.subject.origin is Origin.PART
        classes = [function.enclosing_class] * (function.name in CONSTRUCTORS or is_part)
        if self.subject and self.subject.origin is Origin.ARGUMENT:
            classes.append(self.cls)
        bounds = [repetition.of(self.store), *(repetition.instances(c) for c in classes if c)]
        return next((bound for bound in bounds if not bound), Harm.shown())

    @property
    def harm(self) -> Harm:
        return (
            self.lasts and (self.subject.doubt if self.subject else Harm.shown()) and self.repeats
        )

    @cached_property
    def defeated(self) -> Trail:
        """The `__del__` or finalizer that shows that the object is meant to die."""
        own = (node for node, _ in self.store.levels if node.scope.enclosing_class is self.cls)
        return defeated_clean_up(self.module, self.cls, next(own, self.store.site))

    @property
    def proof(self) -> Proof | None:
        return Proof.DEFEATED_CLEAN_UP if self.defeated else None

    @property
    def trail(self) -> Trail:
        return (*self.store.trail, *self.path.trail, *self.defeated)

    @property
    def culprit(self) -> Hashable:
        """The class that holds its instances so, which may be a base; or else who stores what."""
        frames = [frame for _, frame in reversed(self.store.levels)]
        if isinstance(self.object, Receiver):
            lineage = self.module.objects.lineage(self.object.cls)
            owners = (frame.scope.enclosing_class for frame in frames)
            return next((owner for owner in owners if owner and owner in lineage), self.object.cls)
        return frames[0].scope, self.cls


class _Unreleased(Hold[S]):
    """A hold at its worst, before the costly search for what lets go of it."""

    release = None


Judged = tuple[Hazard, Hold[Store]]


def stores(module: Module, scope: Scope, *holders: Holder) -> Iterator[Store]:
    for find in dict.fromkeys(_FINDERS.get(holder, entries) for holder in holders):
        yield from (store for store in module.found(find, scope) if store.holder in holders)


def holds_of(store: S) -> Iterator[Hold[S]]:
    """The search ends where a callable leads back to a field's object."""
    module, is_field = store.module, store.holder is Holder.FIELD
    owner = root_of(store.place) if isinstance(store, Entry) and is_field else None
    held = store.provably_held if module.seeks_only_proofs else store.held
    for path in held() if owner is None or store.may_lead_back else ():
        yield Hold(module, store, path)
        if path.value == owner and path.through_callable:
            return


def _alone(store: Store) -> Iterator[tuple[Scope, Store]]:
    """The same store, as each helper on the way to it makes it with no caller."""
    for helper in (frame.scope for _, frame in store.levels[1:]):
        same = (s for s in stores(store.module, helper, store.holder) if s.node is store.node)
        yield from ((helper, found) for found in same)


def judge_holds(
    module: Module, verdict: Callable[[Hold[S]], Hazard | None], by: Holder
) -> Iterator[Hazard]:
    """The surest verdict on each store, unless the helper that it lies in is as much at fault."""

    def is_worth_judging(hold: Hold[Any]) -> bool:
        """A release only lowers a hazard, so the gate seeks none for one that is low anyway."""
        if not module.seeks_only_proofs or by is not Holder.ENTRY:
            return True
        at_worst = verdict(_Unreleased(module, hold.store, hold.path))
        return at_worst is not None and at_worst.weighed()[0] is not Confidence.LOW

    @cache
    def surest(store: Store) -> Judged | None:
        verdicts = ((verdict(hold), hold) for hold in filter(is_worth_judging, holds_of(store)))  # type: ignore[arg-type]
        kept = [
            (h, hold) for h, hold in verdicts if h and not (hold.release and hold.release.is_seen)
        ]
        return max(kept, key=lambda pair: _rank(*pair), default=None)

    def is_helpers_fault(store: Store, found: Judged) -> bool:
        for helper, same in _alone(store):
            if (alone := surest(same)) and _answers_for(alone, found):
                if by is Holder.FIELD:
                    module.helpers_with_cycle.add((store.site.scope.enclosing_class, helper))
                return True
        return False

    for scope in module.scopes:
        for store in fields(module, scope) if by is Holder.FIELD else stores(module, scope, by):
            if (found := surest(store)) and not is_helpers_fault(store, found):
                yield (hazard := found[0])
                if hazard.is_minor:
                    module.classes_with_minor_cycle.add(hazard.cause)
                if by is Holder.FIELD and found[1].lasts and store.frame.caller:
                    module.helpers_with_cycle.add((scope.enclosing_class, store.levels[1][1].scope))


def _rank(hazard: Hazard, hold: Hold[Store]) -> tuple[int, bool]:
    return hazard.weighed()[0].rank, isinstance(hold.object, Receiver)


def _answers_for(helper: Judged, caller: Judged) -> bool:
    """A helper that only keeps what it is given does not, where its caller gives its own object."""
    if helper[1].store.holder is Holder.FIELD and isinstance(helper[1].object, Receiver):
        if helper[1].lasts and helper[1].defeated == caller[1].defeated:
            return True  # a subclass adds nothing to the cycle of its base
    if helper[1].store.holder is Holder.WEAK_KEY:  # whatever the key is
        return _rank(*helper)[0] >= _rank(*caller)[0]
    is_given = [
        bool(h.subject and h.subject.origin is Origin.ARGUMENT) for _, h in (helper, caller)
    ]
    wraps = helper[1].path.through_callable and helper[1].store.holder is Holder.ENTRY
    is_as_sure = _rank(*helper)[0] >= _rank(*caller)[0]
    return is_as_sure and (wraps or is_given != [True, False])


def unless_held_anyway(module: Module, cls: Scope) -> Harm:
    """One more hold on an instance adds nothing if an exit hook or a shared container has it."""
    for method in (child for child in cls.children if child.kind == "function"):
        for store in stores(module, method, Holder.ENTRY, Holder.EXIT_HOOK):
            if any(path.value == Receiver(cls) and not path.unknown for path in store.held()):
                return Harm.unseen("the instance is held anyway", Step(store.site, "holds it too"))
    return Harm.shown()
