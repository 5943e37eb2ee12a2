"""Whether the process goes on after an exception leaves a function. If not, no patch matters."""

from itertools import islice

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.python.heap.module import Module
from lintlife.python.heap.usage import Audience
from lintlife.python.syntax.nodes import Node, Raise, Scope, spelled_words

_DEPTH = 2
_MOST_CALLERS = 6
_ENDING = frozenset({"exit", "_exit", "abort"})


def is_survived(module: Module, function: Scope, depth: int = _DEPTH) -> Harm:
    if function.definition is None or function.name == "main":
        return Harm.unseen("the exception may end the process")
    if function.owner is None and module.usage.audience(function) is Audience.EXPORTED:
        return Harm.shown()
    uses = [r for r in islice(module.usage.references(function), _MOST_CALLERS) if r.is_certain]
    uses = [r for r in uses if r.node.scope.outermost_function is not function]
    if caught := next((use.node for use in uses if _is_handled(use.node)), None):
        return Harm.shown(Step(caught, "this caller survives the exception"))
    callers = (use.node.scope.outermost_function for use in uses if use.call and depth)
    if any(is_survived(module, caller, depth - 1) for caller in callers) or (
        not uses and _is_for_outsiders(module, function)
    ):
        return Harm.shown(Step(function.definition, "a caller may survive that", Basis.GUESSED))
    return Harm.unseen("no caller is seen to survive the exception")


def _is_for_outsiders(module: Module, function: Scope) -> bool:
    """Nothing in the project calls it by name, and it is no command of a program."""
    decorators = {word for decorator in function.decorators for word in spelled_words(decorator)}
    return "command" not in decorators and not module.usage.is_side_program(function.file)


def _is_handled(use: Node) -> bool:
    """By a handler that neither raises nor exits."""
    tries = (block for block in use.block.chain() if block.kind == "try")
    handlers = {part for block in tries for part in block.siblings if part.kind == "except"}
    exits = {call.block for call in use.scope.calls if call.name in _ENDING}
    raises = {event.block for event in use.scope.events if isinstance(event, Raise)}
    return bool(handlers - exits - raises)
