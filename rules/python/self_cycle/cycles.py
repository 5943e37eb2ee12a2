"""What every form of the cycle asks: does it lead back, and does anything wait with it?"""

from lintlife.core.evidence import Harm, Step
from lintlife.core.finding import Proof
from lintlife.python.heap.holding import Held
from lintlife.python.heap.module import Module
from lintlife.python.heap.resources import clean_up, owned_resource
from lintlife.python.heap.retention import unless_held_anyway
from lintlife.python.heap.threads import THREAD, TIMER
from lintlife.python.syntax.nodes import Scope
from lintlife.python.values.kinds import Member, Operand, Receiver, root_of

HELP = (
    "make it when it is needed, as in a property, or give it a weak reference: "
    "`weakref.WeakMethod` for a method, `weakref.proxy` for the instance"
)
_CLOSERS = ("close", "aclose", "__exit__", "__aexit__")


def path_back(module: Module, stored: Operand | None, instance: Receiver) -> Held | None:
    """One that the store itself makes, not one through another field."""
    if all(isinstance(v, Member) and root_of(v) == instance for v in module.values(stored)):
        return None
    for held in module.holding.held_by([stored]):
        if held.value == instance:
            return held
        if module.objects.makers(held.value) & {THREAD, TIMER}:
            return None
    return None


def harm_of(module: Module, cls: Scope, is_certain: bool) -> Harm:
    """`is_certain` says that every instance gets the cycle."""
    if step := clean_up(module, cls):
        return _delays(module, cls, step)
    if (step := owned_resource(module, cls)) is None:
        return Harm.unseen("the class itself has no clean-up, and no resource in sight")
    if any(module.objects.definer(cls, name) for name in _CLOSERS):
        return Harm.unseen("closing an instance releases what it holds", step)
    if not is_certain:
        return Harm.unseen("only some instances get the cycle", step)
    return _delays(module, cls, step)


def proof_for(module: Module, cls: Scope) -> Proof | None:
    return Proof.DEFEATED_CLEAN_UP if clean_up(module, cls) else None


def _delays(module: Module, cls: Scope, waiting: Step) -> Harm:
    is_alone = unless_held_anyway(module, cls)
    return is_alone and Harm.shown(waiting) & module.repetition.instances(cls)
