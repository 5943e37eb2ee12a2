"""An instance gives itself to one of its own parts, which by the call's name keeps it."""

from collections.abc import Iterator
from functools import cache

from lintlife.core.evidence import Basis, Harm
from lintlife.core.names import words_in
from lintlife.core.rule import Hazard
from lintlife.python.heap.advice import for_weak_references
from lintlife.python.heap.changes import Kind, is_mutation
from lintlife.python.heap.finalizers import REGISTRARS
from lintlife.python.heap.holding import Held
from lintlife.python.heap.module import Module
from lintlife.python.heap.threads import THREAD, TIMER
from lintlife.python.index.candidates import Candidate
from lintlife.python.syntax.nodes import Attribute, Call, Scope, Use
from lintlife.python.values.kinds import External, Frame, Receiver, Result, describe, root_of

from .cycles import HELP, path_back

_REGISTERING = frozenset(
    {"connect", "add", "append", "register", "subscribe", "bind", "listen", "attach", "observe"}
)


def may_hand_itself_over(candidate: Candidate) -> bool:
    return candidate.gives_itself_to(_is_registering) or candidate.gives_itself_to(
        _is_class_name, is_stored=True
    )


def handed_over(module: Module, method: Scope, cls: Scope) -> Iterator[Hazard]:
    frame = module.evaluator.root(method)
    for call, keeper, path in (*_to_parts(module, frame, cls), *_to_new_parts(module, frame, cls)):
        yield Hazard(
            f"a `{cls.name}` may refer to itself through `{keeper}`, and so outlive its last use",
            at=call,
            label="may keep what it is given",
            trail=path.trail,
            basis=Basis.GUESSED,
            harm=Harm.unseen(f"only its name says that `{call.function}` keeps its argument"),
            help=HELP + for_weak_references(module, cls),
            cause=(cls, Basis.GUESSED),
        )


@cache
def _is_registering(name: str) -> bool:
    return not _REGISTERING.isdisjoint(words_in(name))


def _is_class_name(name: str) -> bool:
    return name[:1].isupper()


def _to_parts(module: Module, frame: Frame, cls: Scope) -> Iterator[tuple[Call, str, Held]]:
    """`self.button.clicked.connect(self.save)`"""
    instance = Receiver(cls)
    for call in frame.scope.calls:
        function = call.function
        if not (isinstance(function, Attribute) and call.use is Use.DISCARDED):
            continue
        if not _is_registering(call.name) or (path := _given(module, call, frame, cls)) is None:
            continue
        for part in module.evaluator.evaluate(function.base, frame):
            is_seen = is_mutation(call) and module.objects.origins(part)  # as a plain store
            if root_of(part) == instance and path.through_callable and not is_seen:
                yield call, describe(part), path


def _to_new_parts(module: Module, frame: Frame, cls: Scope) -> Iterator[tuple[Call, str, Held]]:
    """`self.parser = library.Parser(self)`"""
    for change in module.changes.written_in(frame):
        call = change.value and change.value.expression
        if change.kind is not Kind.SET or root_of(change.place) != Receiver(cls):
            continue
        if isinstance(call, Call) and _is_class_name(call.name) and _is_unread(module, call, frame):
            if path := _given(module, call, frame, cls):
                yield call, describe(change.place), path


def _is_unread(module: Module, call: Call, frame: Frame) -> bool:
    """And not a weak reference, a finalizer or a thread, which other rules judge."""
    makers = module.objects.makers(Result(call, frame))
    callees = (invocation.callee for invocation in module.calls.invocations(call, frame))
    return any(isinstance(callee, External) for callee in callees) and not any(
        maker.startswith("weakref.") or maker in (THREAD, TIMER, *REGISTRARS) for maker in makers
    )


def _given(module: Module, call: Call, frame: Frame, cls: Scope) -> Held | None:
    if not module.handover.follows(call, frame):
        return None
    operands = (
        o for invocation in module.calls.invocations(call, frame) for o in invocation.operands
    )
    return next(filter(None, (path_back(module, o, Receiver(cls)) for o in operands)), None)
