"""`raise name`, of an object that a module or a class keeps."""

import builtins
from collections.abc import Iterator

from lintlife.core.evidence import Step
from lintlife.core.finding import Proof
from lintlife.core.names import last_part
from lintlife.core.rule import Hazard
from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Scope
from lintlife.python.values.events import Event
from lintlife.python.values.kinds import ClassObject, Result, Value, describe

_CLASS_ENDINGS = ("error", "exception", "timeout", "warning")


def raised_objects(module: Module, function: Scope) -> Iterator[Hazard]:
    for event in function.events:
        if not isinstance(event, nodes.Raise) or event.exception is None:
            continue
        if isinstance(event.exception, nodes.Call) or "__traceback__" in function.attribute_stores:
            continue
        for value in module.evaluator.where_written(event.exception):
            if made := _shared_instance(module, value):
                yield Hazard(
                    f"each `raise` adds its frames to the traceback of `{describe(value)}`, "
                    "which is never freed",
                    at=event,
                    label="raises the same object every time",
                    trail=(Step(made.call, "is made once"),),
                    harm=module.repetition.of(Event(event, module.evaluator.root(event.scope))),
                    help="raise a new exception each time",
                    proof=Proof.GROWTH,
                    cause=function.file,
                    origin=made.call,
                )


def _shared_instance(module: Module, value: Value) -> Result | None:
    if not module.places.is_shared(value):
        return None
    for made in (alias for alias in module.objects.aliases(value) if isinstance(alias, Result)):
        for maker in module.calls.invocations(made.call, made.frame):
            name = last_part(maker.name) or made.call.name
            known = getattr(builtins, name, None)
            is_builtin = isinstance(known, type) and issubclass(known, BaseException)
            is_class = isinstance(maker.callee, ClassObject) or name.lower().endswith(
                _CLASS_ENDINGS
            )
            if (is_builtin or is_class) and not name.startswith(("make", "new", "create", "get")):
                return made
    return None
