"""Does it repeat? A leak does harm only if its site runs again and again, or its objects die."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import islice, tee
from typing import NamedTuple

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.names import words_in
from lintlife.python.heap.bounds import Bounds
from lintlife.python.heap.events import Event
from lintlife.python.heap.usage import Audience, Reference, Usage, is_in_script_block
from lintlife.python.index.spelling import CONSTRUCTORS
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Node, Scope, Use
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.kinds import Result

_DEPTH = 4
_MOST_REFERENCES = 30
_ENDING_METHODS = ("__del__", "__exit__", "__aexit__")
_RELEASING_WORDS = frozenset(
    {"close", "aclose", "shutdown", "dispose", "destroy", "release", "disconnect", "cleanup"}
)


class Count(IntEnum):
    FEW = 0  # every use is seen, and is bounded
    UNKNOWN = 1
    OPEN = 2  # outsiders decide
    MANY = 3


class Answer(NamedTuple):
    extent: Count
    harm: Harm


def _few(why: Harm) -> Answer:
    return Answer(Count.FEW, why)


class Repetition:
    def __init__(self, evaluator: Evaluator, usage: Usage, bounds: Bounds) -> None:
        self._evaluator = evaluator
        self._objects = evaluator.objects
        self._usage = usage
        self._bounds = bounds
        self._answers: dict[tuple[Scope, int], Answer] = {}

    def of(self, event: Event) -> Harm:
        """Whether the event happens without a small bound."""
        return self.unbounded(event) and self._at(event.site, _DEPTH).harm

    def unbounded(self, event: Event) -> Harm:
        """Whether it is free of a once-guard and of a switch that is off."""
        return self._bounds.once_guard(event) and self._bounds.switch(event)

    def instances(self, cls: Scope) -> Harm:
        """Whether objects of the class come and go."""
        return self._of_scope(cls, _DEPTH).harm

    def calls_of(self, cls: Scope) -> Harm:
        """Whether the class is called again and again, even if that gives the same object."""
        return self._of_makers(cls, _DEPTH - 1).harm

    def unless_few(self, cls: Scope) -> Harm:
        """For a fault that itself shows that instances are meant to die. Only a bound clears it."""
        count, harm = self._of_scope(cls, _DEPTH)
        return harm if count in (Count.FEW, Count.MANY) else Harm.shown()

    def pinning(self, event: Event, cls: Scope) -> Harm:
        """Whether an event in the class's own code pins ever more instances."""
        return self.unbounded(event) and self.through(event.site.scope.outermost_function, cls)

    def through(self, function: Scope, cls: Scope) -> Harm:
        """Whether ever more instances pass through a function."""
        count, harm = self._of_scope(cls, _DEPTH)
        if count is not Count.UNKNOWN or function.name in CONSTRUCTORS:
            return harm
        return self._of_scope(function, _DEPTH).harm

    def ends_process(self, function: Scope) -> bool:
        """Whether an exception that leaves the function ends the program."""
        references = list(islice(self._usage.references(function), _MOST_REFERENCES))
        if any(block.kind in ("try", "with") for r in references for block in r.node.block.chain()):
            return False
        is_last = bool(references) and all(is_in_script_block(r.node) for r in references)
        return function.name == "main" or is_last

    def _of_scope(self, scope: Scope, depth: int) -> Answer:
        if (scope, depth) not in self._answers:
            unknown = Harm.unseen(f"nothing shows that `{scope.name}` is used again and again")
            self._answers[scope, depth] = Answer(Count.UNKNOWN, unknown)
            ask = self._of_class if scope.kind == "class" else self._of_function
            self._answers[scope, depth] = (depth and ask(scope, depth - 1)) or Answer(
                Count.UNKNOWN, unknown
            )
        return self._answers[scope, depth]

    def _at(self, site: Node, depth: int) -> Answer:
        scope = site.scope
        while scope.kind == "class" and scope.parent:
            scope = scope.parent
        is_looped = any(block.kind == "loop" for block in site.block.chain())
        if scope.kind == "module":
            if is_looped and (
                is_in_script_block(site) or (self._is_script(site) and _counts(site))
            ):
                return Answer(Count.MANY, Harm.shown(Step(site, "repeated by a loop")))
            return _few(Harm.unseen("it runs only at import", Step(site, "runs once")))
        answer = self._of_scope(scope, depth)
        is_endless = any(b.kind == "loop" and b.test for b in site.block.chain())
        if is_endless or (is_looped and answer.extent >= Count.OPEN):
            return Answer(Count.MANY, Harm.shown(Step(site, "repeated by a loop")))
        return answer

    def _is_script(self, site: Node) -> bool:
        return is_in_script_block(site) or not self._usage.is_in_package(site.scope.file)

    def _of_function(self, function: Scope, depth: int) -> Answer | None:
        cls, name = function.owner, function.name
        if self._bounds.runs_for_each_class(function):
            return _few(Harm.unseen("it runs only while a class is defined"))
        if cls and name in CONSTRUCTORS:
            return self._of_scope(cls, depth + 1)
        if function.is_local and function.parent:
            outer = self._of_scope(function.outermost_function, depth + 1)
            is_wrapper = any(formal.kind in "**" for formal in function.formals.values())
            return _open(function, "wraps each call") if is_wrapper else outer
        callers = self._best(self._caller(r, depth) for r in self._references(function))
        if callers and callers.extent is Count.MANY:
            return callers
        if name == "main":
            return _few(Harm.unseen("it runs once, from the program's entry point"))
        owner = self._of_scope(cls, depth + 1) if cls and function.takes_instance else None
        if owner and owner.extent is Count.FEW:
            return callers if callers and callers.extent is Count.OPEN else owner
        audience = self._usage.audience(function)
        if callers and callers.extent is Count.FEW:
            is_script = not self._usage.is_in_package(function.file)
            is_open = audience is Audience.EXPORTED or (
                is_script and not self.ends_process(function)
            )
            if not is_open or self._fills_table(function):
                return callers
        if audience > Audience.PRIVATE and not (callers and callers.extent is Count.OPEN):
            return _open(function, "is public, so it runs as often as users call it")
        if callers is None and cls is None:
            return _open(function, "is called only from outside, as often as users like")
        return callers

    def _references(self, function: Scope) -> Iterator[Reference]:
        references = self._usage.references(function)
        outside = (r for r in references if r.node.scope.outermost_function is not function)
        return islice(outside, _MOST_REFERENCES)

    def _fills_table(self, function: Scope) -> bool:
        """Its uses at import are a decorator's, or come one after another."""
        uses = [reference.node for reference in self._references(function)]
        decorators = (d for use in uses for child in use.scope.children for d in child.decorators)
        is_repeated = len(uses) > 1 or any(b.kind == "loop" for b in uses[0].block.chain())
        return (is_repeated and not any(map(is_in_script_block, uses))) or any(
            decorator.contains(use) for decorator in decorators for use in uses
        )

    def _caller(self, reference: Reference, depth: int) -> Answer:
        node = reference.call or reference.node
        once = self._bounds.once_guard(Event(node, self._evaluator.root(node.scope)))
        if not once:
            return _few(once)
        count, harm = self._at(node, depth)
        if reference.call is None and count < Count.OPEN:
            return Answer(Count.UNKNOWN, Harm.unseen("nothing shows how often its callback runs"))
        if count is Count.MANY and not reference.is_certain:
            guess = Step(node, "seems to be called again and again", Basis.GUESSED)
            return Answer(Count.OPEN, Harm.shown(guess))
        return Answer(count, harm)

    def _of_class(self, cls: Scope, depth: int) -> Answer | None:
        if not (fixed := self._bounds.fixed_instances(cls)):
            return _few(fixed)
        return self._of_makers(cls, depth)

    def _of_makers(self, cls: Scope, depth: int) -> Answer:
        uses, again = tee(islice(self._usage.constructions(cls), _MOST_REFERENCES))
        makers = self._best(self._maker(use, cls, depth) for use in uses)
        if makers and makers.extent >= Count.OPEN:
            return makers
        audience = self._usage.audience(cls)
        is_for_users = audience is Audience.EXPORTED or (
            audience is Audience.VISIBLE and not any(use.call for use in again)
        )
        if is_for_users and (ending := self._ending(cls)):
            label = f"users make `{cls.name}` objects, and this shows that they are meant to die"
            return Answer(Count.OPEN, Harm.shown(Step(ending, label, Basis.GUESSED)))
        is_offered = audience is Audience.EXPORTED or not self._usage.is_in_package(cls.file)
        if is_for_users and is_offered and makers is None:
            return _open(cls, "is made only by its users, as often as they like")
        if makers and makers.extent is Count.FEW and audience < Audience.EXPORTED:
            if not self._usage.is_widely_used(cls.name, cls.file):
                return makers
        return Answer(Count.UNKNOWN, Harm.unseen(f"no `{cls.name}` is seen to be dropped"))

    def _maker(self, use: Reference, cls: Scope, depth: int) -> Answer:
        if (made := use.call) is None:
            return Answer(Count.UNKNOWN, Harm.unseen("nothing shows how often it is made"))
        if made.scope.kind == "function":
            once = self._bounds.once_guard(Event(made, self._evaluator.root(made.scope)))
            if not (unbounded := once and self._bounds.memoised(made)):
                return _few(unbounded)
        owner = made.scope.owner
        is_lazy = made.scope.kind == "function" and self._bounds.is_made_on_first_use(made)
        if is_lazy and not owner:
            return _few(Harm.unseen("one is made for each object that keeps it"))
        count, harm = self._of_scope(owner, depth) if is_lazy and owner else self._at(made, depth)
        if count >= Count.OPEN and not (
            self._is_script(made) or self._ending(cls) or self._is_let_go(made)
        ):
            return Answer(Count.UNKNOWN, Harm.unseen(f"no `{cls.name}` is seen to be dropped"))
        if count >= Count.OPEN:
            return Answer(
                count, Harm.shown(Step(made, f"makes a new `{cls.name}` each time")) & harm
            )
        if self._is_script(made) and (drop := _dropped(made)):
            return Answer(Count.MANY, Harm.shown(Step(drop, f"drops a `{cls.name}`")))
        return Answer(count, harm)

    def _is_let_go(self, made: Call) -> bool:
        """By the function that makes it, or with the object or the user that it is made for."""
        scope = made.scope
        frame = self._evaluator.root(scope)
        if scope.enclosing_class and self._bounds.is_stored_on_instance(made):
            return self._ending(scope.enclosing_class) is not None or scope.name in CONSTRUCTORS
        returned = self._evaluator.calls.returned(frame)
        if any(Result(made, frame) in (v, *self._evaluator.elements(v)) for v in returned):
            return self._usage.audience(scope.outermost_function) is Audience.EXPORTED
        given = (argument.value for call in scope.calls for argument in call.arguments)
        variables = (value for value in given if value is made or isinstance(value, nodes.Name))
        return all(Result(made, frame) not in self._evaluator.evaluate(v, frame) for v in variables)

    def _best(self, answers: Iterable[Answer]) -> Answer | None:
        """Each answer may cost a parse, so an open one is good enough after a few more tries."""
        best, tries_left = None, _MOST_REFERENCES
        for answer in answers:
            if best is None or answer.extent > best.extent:
                best, tries_left = answer, 3 if answer.extent is Count.OPEN else tries_left
            if best.extent is Count.MANY or not (tries_left := tries_left - 1):
                break
        return best

    def _ending(self, cls: Scope) -> Node | None:
        """A method that shows that instances are meant to end."""
        methods = [m for base in self._objects.lineage(cls) for m in base.children]
        endings = [m for m in methods if m.name in _ENDING_METHODS]
        endings += [m for m in methods if words_in(m.name) & _RELEASING_WORDS]
        return next((method.definition for method in endings), None)


def _open(defined: Scope, label: str) -> Answer:
    assert defined.definition is not None
    step = Step(defined.definition, f"`{defined.name}` {label}", Basis.GUESSED)
    return Answer(Count.OPEN, Harm.shown(step))


def _dropped(made: Call) -> Node | None:
    """Where a script lets go of a new object, and runs on."""
    scope = made.scope
    if scope.kind != "module":
        return None
    stores = (e for e in scope.events if isinstance(e, nodes.Assign))
    holders = [store for store in stores if store.value and store.value.contains(made)]
    if not holders:
        is_unused = made.use is Use.DISCARDED and not _is_one_of_a_table(made)
        return made if _is_temporary(made) or is_unused else None
    if any(isinstance(h.value, Call) and h.value.name in ("ref", "proxy") for h in holders):
        return made
    later = ((h, s) for h in holders for s in scope.bindings.get(getattr(h.target, "key", ""), ()))
    return next((store for holder, store in later if store.order > holder.order), None)


def _counts(site: Node) -> bool:
    """In a loop that runs a number of times, rather than over a table."""
    loops = (block for block in site.block.chain() if block.kind == "loop")
    return any(loop.test or "range" in nodes.spelled_words(loop.source) for loop in loops)


def _is_temporary(made: Call) -> bool:
    return any(use.base is made for uses in made.scope.attributes.values() for use in uses)


def _is_one_of_a_table(made: Call) -> bool:
    """Objects that register themselves are made one after another, each with its own constants."""
    return bool(made.arguments) and isinstance(made.arguments[0].value, nodes.Constant)
