"""A nested function that names itself is held by its own closure."""

from lintlife.core.evidence import Harm, Step
from lintlife.core.rule import Hazard
from lintlife.python.heap.module import Module
from lintlife.python.heap.parameters import may_be_object
from lintlife.python.syntax.nodes import Scope
from lintlife.python.values.kinds import Container, Operand, Receiver, Value

from .cycles import harm_of, path_back, proof_for


def recursive_closure(module: Module, function: Scope) -> Hazard | None:
    parent, definition, name = function.parent, function.definition, function.name
    calls = [read for scope in function.descendants() for read in scope.reads.get(name, ())]
    if not (calls and parent and definition) or len(parent.bindings.get(name, ())) != 1:
        return None
    if parent.kind != "function" or calls[0].scope.binder_of(name) is not parent:
        return None

    def may_be_large(value: Value) -> bool:
        return isinstance(value, Container) or may_be_object(module.objects, value)

    itself, cls = Operand(definition, module.evaluator.root(parent)), function.enclosing_class
    if cls and (path := path_back(module, itself, Receiver(cls))):
        held, harm = f"the `{cls.name}`", harm_of(module, cls, is_certain=False)
        remedy = f"make `{name}` a method"
    elif path := module.holding.strong_path([itself], may_be_large):
        held, harm = "what it captures", Harm.unseen("nothing shows that this is large")
        remedy = f"move `{name}` to the module, and pass it what it needs"
    else:
        return None
    return Hazard(
        f"`{name}` refers to itself and to {held}, which therefore outlives its last use",
        at=definition,
        label="makes a cycle on each call",
        trail=(Step(calls[0], f"`{name}` captures itself"), *path.trail),
        harm=harm,
        proof=proof_for(module, cls) if cls else None,
        help=remedy,
    )
