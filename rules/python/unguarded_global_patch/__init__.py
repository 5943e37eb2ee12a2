"""Shared state is changed and changed back, and an exception or a `return` skips the second step.

## Why it matters

When the call in between raises, or a generator is abandoned or a task cancelled, the patch stays
for the rest of the process. Later code runs with the wrong setting, and whatever the patch holds
is never freed.

## Example

```python
DRY_RUN = False


def rehearse(job):
    global DRY_RUN
    before, DRY_RUN = DRY_RUN, True
    result = job()
    DRY_RUN = before
    return result
```

## Use instead

```python
DRY_RUN = False


def rehearse(job):
    global DRY_RUN
    before, DRY_RUN = DRY_RUN, True
    try:
        return job()
    finally:
        DRY_RUN = before
```

## Confidence

- High: the patch puts a closure, or another of the call's objects under a computed name, in a
  module's globals.
- Medium: any other patch. Whether it matters depends on whether a caller survives the exception.
- Low: no ordinary way out lies between, which is a `yield`, an `await`, a `raise`, a `return`,
  input and output, or a call that leads to one of them or to unknown code; `except Exception`
  covers the undo; the patch is under a switch that is off, is a style for plots or printing, or is
  made by a script's entry point.

## Not reported

- An undo in `finally`, in a handler for `BaseException`, on an `ExitStack`, or by a context manager
  around the change.
- A change that the function never undoes, or undoes only under a further test.
"""

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.finding import Effect, Proof
from lintlife.core.names import listed
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.index.triggers import Candidate
from lintlife.python.retention.module import Module
from lintlife.python.syntax.nodes import Call, Return, Scope
from lintlife.python.values.changes import Change, Kind
from lintlife.python.values.kinds import (
    External,
    Literal,
    Member,
    ModuleObject,
    Operand,
    Parameter,
    Receiver,
    Variable,
    bases_of,
    describe,
)

from .exits import Skip, way_past_undo
from .patches import Patch, patches
from .undoing import is_conditional, is_saved_original

_NAMESPACE_WORDS = ("setattr", "globals", "vars", "__dict__")


def _may_park_closure(code: Candidate) -> bool:
    if not code.surely_changes_shared(times=2):
        return False
    is_by_name = any(map(code.spells, _NAMESPACE_WORDS))
    return code.hands_callable() or (is_by_name and code.hands_over_for_good())


@rule(
    effect=Effect.WRONG_RESULT,
    triggers=(lambda code: code.changes_shared(times=2),),
    supersedes=("closure-in-global",),
    gate=(_may_park_closure,),
    low_in_tests=True,
)
def unguarded_global_patch(module: Module) -> Verdicts:
    for function in module.functions:
        if module.seeks_only_proofs and not _stores_closure(module, function):
            continue
        for patch in patches(module, function):
            if skip := way_past_undo(module, patch):
                change = patch.change
                leaving = "this `return`" if isinstance(skip.node, Return) else "an exception"
                is_parked = _parks_closure(module, change)
                temporary = Harm.shown() if is_parked else _is_temporary(module, patch, skip)
                yield Hazard(
                    f"{leaving} leaves the change to `{describe(change.place)}` in place",
                    at=change.site,
                    label=change.label(change.action),
                    trail=(*change.trail, Step(patch.undo.site, "this undo never runs")),
                    help="undo the change in a `finally` block, or use a context manager",
                    harm=skip.harm and _is_felt(module, patch) & temporary & skip.harm,
                    proof=Proof.KNOWN_SHAPE if is_parked else None,
                    cause=skip.node,
                )


def _stores_closure(module: Module, function: Scope) -> bool:
    """Asked of the search for holds, which the gate makes anyway."""
    events = (event for event in module.walk(function) if module.changes.may_change(event.node))
    shared = filter(module.places.is_changed_for_all, module.changes.among(events))
    return any(_parks_closure(module, change) for change in shared)


def _parks_closure(module: Module, change: Change) -> bool:
    """In a module's globals. What goes there under a computed name is made for the call too."""
    match change.place:
        case Member(ModuleObject() | External(), "__dict__"):
            parts = module.events.ingredients(change.value)
            if any(isinstance(part, Receiver | Parameter) for part in parts):
                return True
        case External() if change.row:  # a library's own table
            return False
        case Variable(scope) if scope.kind != "module":
            return False
        case Member(base) if not isinstance(base, ModuleObject):
            return False
    return any(held.through_callable for held in module.holding.held_by([change.value]))


def _is_felt(module: Module, patch: Patch) -> Harm:
    """Whether later code runs with the state that was left behind."""
    change, function = patch.change, patch.change.site.scope
    if module.repetition.ends_process(function):
        return Harm.unseen("the way out ends the process")
    if function.is_decorated("fixture"):
        return Harm.unseen("by its name, a test framework sees to the undo")
    if listed(describe(change.place), module.facts.cosmetic_state):
        return Harm.unseen("the state decides only how output looks")
    if is_conditional(change, patch.undo) and not _asks_only_whether_patched(module, patch):
        return Harm.unseen("the undo has a test of its own, so the change may be meant to stay")
    if isinstance(change.place, Variable):
        if patch.undo.value is None and patch.undo.kind is Kind.SET:
            return Harm.unseen("the variable exists only during the call, so nothing else reads it")
        resets = function.file.global_stores(change.place.name)
        if any(store.scope is function.parent and function.is_local for store in resets):
            return Harm.unseen("the enclosing function sets it afresh on each call")
    if module.places.may_pass(change.place):
        owner = Step(change.node, "its holder may outlive the call", Basis.GUESSED)
        return module.bounds.switch(change) and Harm.shown(owner)
    return module.bounds.switch(change)


def _is_temporary(module: Module, patch: Patch, skip: Skip) -> Harm:
    """Around the project's own call, a write and a later one are often only bookkeeping."""
    change, undo, node = patch.change, patch.undo, skip.node
    callees = module.calls.invocations(node, change.frame.root) if isinstance(node, Call) else []
    is_own_call = any(map(module.calls.enter, callees))
    is_flag = {module.calls.literal(c.value) for c in (change, undo)} == {
        Literal(True),
        Literal(False),
    }
    is_restored = change.kind is Kind.COUNT or is_saved_original(module, change, undo.value)
    if is_own_call and not (is_flag or is_restored):
        return Harm.unseen("the later write restores nothing that was saved")
    return Harm.shown()


def _asks_only_whether_patched(module: Module, patch: Patch) -> bool:
    """The undo restores what was saved, or its innermost test reads the patched state."""
    if is_saved_original(module, patch.change, patch.undo.value):
        return True
    test = Operand(patch.undo.site.block.test, patch.change.frame.root)
    return not module.events.ingredients(test).isdisjoint(bases_of(patch.change.place))
