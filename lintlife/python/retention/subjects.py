"""The objects whose life a function has a hand in: its instance, its arguments, what it makes.

Anything else that it stores is data, a class, a function, or the entry itself.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from lintlife.core.evidence import Harm
from lintlife.python.index.spelling import CONSTRUCTORS
from lintlife.python.retention.module import Module
from lintlife.python.retention.parameters import is_used_as_object, may_be_object
from lintlife.python.retention.strong_paths import Held
from lintlife.python.syntax.nodes import Assign, Attribute, Element, Name, Scope
from lintlife.python.values.events import Event
from lintlife.python.values.kinds import (
    Frame,
    Function,
    Item,
    Member,
    Method,
    Parameter,
    Receiver,
    Result,
    Value,
    describe,
    root_of,
)


class Origin(Enum):
    INSTANCE = auto()
    LOCAL = auto()
    ARGUMENT = auto()
    PART = auto()  # of the instance or of an argument


class Subject(NamedTuple):
    origin: Origin
    name: str  # as its function spells it
    cls: Scope | None
    doubt: Harm = Harm.shown()  # that it is an object which is meant to die
    is_returned: bool = False


def subject_of(module: Module, held: Held, store: Event) -> Subject | None:
    value, frame = held.value, store.frame.root
    if isinstance(value, Receiver):
        return (
            Subject(Origin.INSTANCE, describe(value), value.cls) if _is_own(value, frame) else None
        )
    if isinstance(value, Result) and value.frame.root.scope in frame.scope.chain():
        return _local(module, held, value, store) if value.frame.root.scope.parent else None
    root = root_of(value)
    if isinstance(value, Member | Item) and isinstance(root, Receiver | Parameter):
        if _is_own(root, frame) and (part := _part(module, value, root)):
            return part
    if isinstance(root, Parameter) and root.scope in frame.scope.chain():
        return (
            _argument(module, held, root, frame) if may_be_object(module.objects, value) else None
        )
    return None


def _is_own(given: Receiver | Parameter, frame: Frame) -> bool:
    if isinstance(given, Parameter):
        return given.scope in frame.scope.chain()
    return any(scope.owner is given.cls for scope in frame.scope.chain())


def _part(module: Module, part: Value, whole: Value) -> Subject | None:
    """An object that the instance made for itself. One that it was given may be anyone's."""
    cls = module.objects.class_of(part)
    if cls is None or not isinstance(whole, Receiver) or module.places.is_shared(part):
        return None
    made = [alias for alias in module.objects.aliases(part) if isinstance(alias, Result)]
    if not module.objects.method(cls, "__del__") and any(_is_wrapper(module, m) for m in made):
        return None
    doubt = Harm.shown() if made else Harm.unseen(f"`{describe(part)}` may last anyway")
    return Subject(Origin.PART, describe(part), cls, doubt)


def _argument(module: Module, held: Held, parameter: Parameter, frame: Frame) -> Subject | None:
    cls, name = module.objects.class_of(held.value), describe(held.value)
    if (
        cls is None
        and not held.unknown
        and any(isinstance(holder, Member) for holder in held.holders)
    ):
        return None  # `self.path`: fields are passed one by one so that no object is
    if parameter in module.calls.returned(frame) and cls is None:
        doubt = Harm.unseen(f"`{name}` is given back as it came, as a decorator's function is")
    elif cls or is_used_as_object(parameter):
        doubt = Harm.shown()
    else:
        doubt = Harm.unseen(f"nothing shows that `{name}` is an object")
    return (
        Subject(Origin.ARGUMENT, name, cls, doubt)
        if cls or not held.unknown or _is_owner_of_last(held)
        else None
    )


def _is_owner_of_last(held: Held) -> bool:
    return any(isinstance(last, Member) and last.base == held.value for last in held.holders[-1:])


def is_callers_affair(module: Module, held: Held, subject: Subject) -> bool:
    """An argument of unknown class that a helper only passes on. Its callers know what it is."""
    parameter = root_of(held.value)
    if not isinstance(parameter, Parameter) or subject.cls:
        return False
    if held.through_callable and subject.doubt:
        return False
    function = parameter.scope
    is_reached = function.is_local or module.usage.is_reached(function, 1)
    return function.name not in CONSTRUCTORS and is_reached


def _local(module: Module, held: Held, made: Result, store: Event) -> Subject | None:
    frame = made.frame.root
    cls = module.objects.class_of(made)
    if made.call.name == "__new__" and frame.scope.name == "__new__" and frame.scope.owner:
        return Subject(Origin.INSTANCE, _name_of(module, made) or "self", frame.scope.owner)
    is_returned = made in module.calls.returned(frame)
    name = _name_of(module, made)
    if cls is None:
        doubt = Harm.unseen("the class of the object is out of sight")
        is_captured = name and (held.through_callable or is_returned) and not held.unknown
        return Subject(Origin.LOCAL, name, None, doubt, is_returned) if is_captured else None
    is_handed_on = made.frame is frame and store.frame is not frame
    has_destructor = module.objects.method(cls, "__del__") is not None
    if not has_destructor and (not (name or is_handed_on) or _is_wrapper(module, made)):
        return None
    doubt = Harm.shown() if name or is_handed_on else Harm.unseen("the object is made to be kept")
    return Subject(Origin.LOCAL, name or str(made.call), cls, doubt, is_returned)


def _name_of(module: Module, made: Result) -> str:
    """The variable, if any, that its function has for it."""
    frame, written = made.frame.root, Event(made.call, made.frame).site
    stores = (store for stores in frame.scope.bindings.values() for store in stores)
    later = (s for s in stores if s.order > written.order)
    own = min(later, key=lambda store: store.order, default=None)
    for store in (own, *module.found(_copies, frame.scope)) if own else ():
        if store.value and store.order > written.order:
            if made in module.evaluator.evaluate(store.value, frame):
                return str(store.target)
    return ""


def _copies(_: Module, scope: Scope) -> Iterator[Assign]:
    stores = (store for stores in scope.bindings.values() for store in stores)
    return (store for store in stores if isinstance(store.value, Element | Name))


def _is_wrapper(module: Module, made: Result) -> bool:
    """It is made for a callable or another object, and is the entry that stands for that."""
    evaluate, frame = module.evaluator.evaluate, made.frame

    def is_wrapped(value: Value) -> bool:
        is_object = isinstance(value, Result | Parameter) and module.objects.class_of(value)
        is_weak = any(maker.startswith("weakref.") for maker in module.objects.makers(value))
        return isinstance(value, Receiver | Method | Function) or bool(is_object) or is_weak

    on_it = (
        call
        for call in frame.scope.calls
        if isinstance(call.function, Attribute) and made in evaluate(call.function.base, frame)
    )
    given = [argument.value for call in (made.call, *on_it) for argument in call.arguments]
    return any(is_wrapped(value) for argument in given for value in evaluate(argument, frame))
