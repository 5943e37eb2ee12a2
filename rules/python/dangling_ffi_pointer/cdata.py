"""cffi memory belongs to the object that `ffi.new` returns. A C pointer to it keeps nothing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.evidence import Basis, Step, Trail
from lintlife.core.finding import Proof
from lintlife.core.rule import Hazard
from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Assign, Call, Expression, Node, Scope
from lintlife.python.values.changes import Kind
from lintlife.python.values.kinds import Frame, Operand, Result, Value, bases_of

FFI_NAMES = ("ffi", "_ffi", "FFI")
OWNERS = ("new", "new_handle", "callback")


class Pointing(NamedTuple):
    """A store of owned memory into a C field or array."""

    store: Assign
    struct: Result
    memory: Result


def ffi_basis(module: Module, value: Value, *methods: str) -> Basis | None:
    """If the value comes from one of these methods of an FFI object, how that is known."""
    if not isinstance(value, Result) or value.call.name not in methods:
        return None
    for base in value.call.function.parts():
        owners = module.evaluator.evaluate(base, value.frame)
        if any("cffi.FFI" in module.objects.makers(owner) for owner in owners):
            return Basis.DECLARED
        if nodes.final_name(base) in FFI_NAMES:  # a compiled module's, which cannot be read
            return Basis.GUESSED
    return None


def freed_memory(module: Module, function: Scope) -> Iterator[Hazard]:
    frame = module.evaluator.root(function)
    for store, struct, memory in _pointings(module, frame):
        if store.value is memory.call:
            yield _hazard(module, store, memory, "at once")
        elif not _is_kept(module, memory, store, frame):
            if _is_made_in_loop(memory) and not _is_made_in_loop(struct):
                if isinstance(store.target, nodes.Subscript):
                    yield _hazard(module, store, memory, "on the next pass of the loop")
            elif _is_kept(module, struct, store, frame, beyond_call=True):
                yield _hazard(module, store, memory, f"when `{function.name}` returns")
    for call in function.calls:
        if ffi_basis(module, Result(call, frame), "new", "cast"):
            for inner in (part for a in call.arguments[1:] for part in _written_in(a.value)):
                if ffi_basis(module, Result(inner, frame), *OWNERS):
                    yield _hazard(module, inner, Result(inner, frame), "at once")
    yield from _overwritten_keepers(module, frame)


def _hazard(module: Module, at: Node, memory: Result, when: str, *trail: Step) -> Hazard:
    basis = ffi_basis(module, memory, *OWNERS) or Basis.GUESSED
    steps: Trail = (Step(memory.call, "its result owns the memory"), *trail)
    return Hazard(
        f"the memory of `{memory.call.function}` is freed {when}, while C still points to it",
        at=at,
        label="a C pointer keeps nothing alive",
        trail=steps,
        basis=basis,
        proof=Proof.BROKEN_CONTRACT,
        help=f"keep each result of `{memory.call.function}` in a variable, list or attribute "
        "for as long as C uses the pointer",
        cause=memory.call,
    )


def _pointings(module: Module, frame: Frame) -> Iterator[Pointing]:
    evaluate = module.evaluator.evaluate
    for store in frame.scope.events:
        if not isinstance(store, Assign) or not isinstance(store.value, Call | nodes.Name):
            continue
        owned = [v for v in evaluate(store.value, frame) if ffi_basis(module, v, *OWNERS)]
        is_copy = isinstance(getattr(store.target, "index", None), nodes.Operation)  # a slice
        for base in store.target.parts()[:1] if owned and not is_copy else ():
            holders = (holder for value in evaluate(base, frame) for holder in bases_of(value))
            for struct in (a for holder in holders for a in module.objects.aliases(holder)):
                if isinstance(struct, Result) and ffi_basis(module, struct, "new", "cast"):
                    yield from (Pointing(store, struct, m) for m in owned if isinstance(m, Result))
                    break


def _written_in(initialiser: Expression) -> Iterator[Call]:
    if isinstance(initialiser, Call):
        yield initialiser
    elif isinstance(initialiser, nodes.Display):
        for item in initialiser.items:
            yield from _written_in(item)


def _is_made_in_loop(made: Result) -> bool:
    return any(block.kind == "loop" for block in made.call.block.chain())


def _is_kept(
    module: Module, made: Result, store: Assign, frame: Frame, beyond_call: bool = False
) -> bool:
    """By anything but the C field itself."""
    if made.frame is not frame:
        return not beyond_call or module.places.outlives_call(made)
    results = (e for e in frame.scope.events if isinstance(e, nodes.Return | nodes.Suspend))
    kept: list[Operand | None] = [Operand(result.value, frame) for result in results]
    for change in module.changes.written_in(frame):
        if change.kind in (Kind.SET, Kind.ADD) and change.node is not store:
            if not beyond_call or module.places.outlives_call(change.place):
                kept.append(change.value)
    if not beyond_call:  # such as a project's own way to keep things
        statements = (call for call in frame.scope.calls if call.use is nodes.Use.DISCARDED)
        kept += (Operand(a.value, frame) for call in statements for a in call.arguments)
    paths = (held for held in module.holding.held_by(kept) if held.value == made)
    return any(all(step.site is not store for step in held.trail) for held in paths)


def _overwritten_keepers(module: Module, frame: Frame) -> Iterator[Hazard]:
    """`struct, keeper = helper()`, and `keeper` is assigned again before `struct` is used."""
    scope, evaluate = frame.scope, module.evaluator.evaluate
    unpacked = [
        (name, store, value)
        for name, stores in scope.bindings.items()
        for store in stores
        if isinstance(store.value, nodes.Element) and store.value.index is not None
        for value in evaluate(store.value, frame)
        if isinstance(value, Result) and value.frame is not frame
    ]
    for keeper, kept, memory in unpacked:
        pointings = _pointings(module, memory.frame) if ffi_basis(module, memory, *OWNERS) else ()
        for pointing in (p for p in pointings if p.memory == memory):
            names = (name for name, _, value in unpacked if value == pointing.struct)
            for use in (read for name in names for read in scope.reads.get(name, ())):
                others = module.evaluator.reaching.at(scope, keeper, use).stores
                if later := next((s for s in others if kept.can_precede(s)), None):
                    yield _hazard(
                        module,
                        kept,
                        memory,
                        f"when `{keeper}` is assigned again",
                        Step(pointing.store, "the struct points to it"),
                        Step(later, "frees it"),
                        Step(use, "the struct is used afterwards"),
                    )
