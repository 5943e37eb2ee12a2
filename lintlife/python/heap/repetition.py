"""Does it repeat? A leak does harm only if its site runs again and again, or its objects die.

Evidence for is kept short and certain, since nothing shows that a long chain of calls is ever run
as a whole. Evidence against may be long: it must account for every use.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import islice, tee
from typing import NamedTuple

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.python.heap.bounds import Bounds
from lintlife.python.heap.events import Event
from lintlife.python.heap.scripts import dropped, is_counted, is_in_script_block
from lintlife.python.heap.usage import Audience, Reference, Usage
from lintlife.python.index.spelling import CONSTRUCTORS
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Node, Scope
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
        if self._usage.is_side_program(cls.file):
            return Harm.unseen(
                "the objects of an example or a tool usually last as long as it runs"
            )
        return self._of_scope(cls, _DEPTH).harm

    def closed_instances(self, cls: Scope) -> Harm:
        """For clean-up at exit, which suits any object that has no earlier end."""
        harm = self.instances(cls)
        if harm and self._of_scope(cls, _DEPTH).extent is Count.OPEN and not self._ending(cls):
            return Harm.unseen(f"a `{cls.name}` has no method that ends it before exit")
        return harm

    def calls_of(self, cls: Scope) -> Harm:
        """Whether the class is called again and again, even if that gives the same object."""
        return self._of_makers(cls, _DEPTH - 1).harm

    def unless_few(self, cls: Scope) -> Harm:
        """For a fault that itself shows that instances are meant to die. Only a bound clears it."""
        count, harm = self._of_scope(cls, _DEPTH)
        return harm if count is Count.FEW else Harm.shown()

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
            self._answers[scope, depth] = _unknown(scope)
            ask = self._of_class if scope.kind == "class" else self._of_function
            self._answers[scope, depth] = (depth and ask(scope, depth - 1)) or _unknown(scope)
        return self._answers[scope, depth]

    def _at(self, site: Node, depth: int) -> Answer:
        scope = site.scope
        while scope.kind == "class" and scope.parent:
            scope = scope.parent
        if scope.kind == "module":
            is_script = self._usage.is_script(scope.file)
            if (_is_looped(site) and is_in_script_block(site)) or (is_script and is_counted(site)):
                return _many(site)
            return _few(Harm.unseen("it runs only at import", Step(site, "runs once")))
        answer = self._of_scope(scope, depth)
        is_endless = any(block.kind == "loop" and block.test for block in site.block.chain())
        if is_endless or (_is_looped(site) and answer.extent >= Count.OPEN):
            return _many(site)
        if answer.extent is Count.MANY and scope.name not in CONSTRUCTORS:
            if any(block.kind in ("if", "after") for block in site.block.chain()):
                return self._offered(scope) or _unknown(scope)  # that loop may never get here
        return answer

    def _of_function(self, function: Scope, depth: int) -> Answer | None:
        cls = function.owner
        if self._bounds.runs_for_each_class(function):
            return _few(Harm.unseen("it runs only while a class is defined"))
        if cls and function.name in CONSTRUCTORS:
            return self._of_scope(cls, depth + 1)
        if function.is_local:
            if any(formal.kind in "**" for formal in function.formals.values()):
                return _open(function, "wraps each call")
            return self._of_scope(function.outermost_function, depth + 1)
        callers = self._best(self._caller(r, depth) for r in self._references(function))
        if callers and callers.extent is Count.MANY:
            return callers
        if function.name == "main":
            return _few(Harm.unseen("it runs once, from the program's entry point"))
        owner = self._of_scope(cls, depth + 1) if cls and function.takes_instance else None
        if owner and owner.extent is Count.FEW:
            return owner
        if callers and callers.extent is Count.FEW:
            is_script = self._usage.is_script(function.file) and not self.ends_process(function)
            is_exported = self._usage.audience(function) is Audience.EXPORTED
            if not (is_script or is_exported) or self._fills_table(function):
                return callers
        offered = self._offered(function)
        if not (offered or callers or cls) and function.formals:
            return _open(function, "is called only from outside, as often as users like")
        return offered or callers

    def _offered(self, function: Scope) -> Answer | None:
        """A function of an application that takes no arguments sets something up."""
        audience = self._usage.audience(function)
        is_set_up = not function.formals and not self._usage.is_script(function.file)
        if audience is Audience.EXPORTED or (audience is Audience.VISIBLE and not is_set_up):
            return _open(function, "is public, so it runs as often as users call it")
        return None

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
        if reference.call and count is Count.FEW:
            return Answer(count, harm)
        if count is Count.MANY and reference.call and reference.is_certain and _is_looped(node):
            return Answer(count, harm)
        if count >= Count.OPEN and reference.is_certain:
            return Answer(Count.OPEN, Harm.shown(Step(node, "leads there")) & harm)
        return Answer(Count.UNKNOWN, Harm.unseen("nothing shows how often that code runs"))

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
        made = [use.call for use in again if use.call]
        if any(map(_is_in_package_head, made)):  # it is imported to make one, and not to offer it
            audience = min(audience, Audience.VISIBLE)
        is_offered = audience is Audience.EXPORTED or (
            audience is Audience.VISIBLE and self._usage.is_script(cls.file) and makers is None
        )
        is_unmade = audience is Audience.VISIBLE and not made
        ending = self._ending(cls)
        if ending and (is_offered or (is_unmade and _is_own_destructor(ending, cls))):
            label = f"shows that the `{cls.name}` objects that users make are meant to die"
            return _open(ending, label)
        if is_offered and makers is None:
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
        is_script = self._usage.is_script(made.scope.file)
        if count >= Count.OPEN and not (is_script or self._ending(cls) or self._is_let_go(made)):
            return Answer(Count.UNKNOWN, Harm.unseen(f"no `{cls.name}` is seen to be dropped"))
        if count >= Count.OPEN:
            step = Step(made, f"makes a new `{cls.name}` each time")
            return Answer(count, Harm.shown(step) & harm)
        if is_script and made.scope.kind == "module" and (drop := dropped(made)):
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

    def _ending(self, cls: Scope) -> Scope | None:
        """A method that shows that instances are meant to end."""
        methods = [m for base in self._objects.lineage(cls) for m in base.children]
        endings = [m for m in methods if m.name in _ENDING_METHODS]
        named = (m for m in methods if m.name.strip("_").partition("_")[0] in _RELEASING_WORDS)
        return next(iter(endings), None) or next(named, None)


def _is_own_destructor(method: Scope, cls: Scope) -> bool:
    return method.name in _ENDING_METHODS and method.owner is cls


def _is_in_package_head(node: Node) -> bool:
    return node.scope.kind == "module" and node.scope.file.path.endswith("__init__.py")


def _is_looped(site: Node) -> bool:
    return any(block.kind == "loop" for block in site.block.chain())


def _many(site: Node) -> Answer:
    return Answer(Count.MANY, Harm.shown(Step(site, "repeated by a loop")))


def _unknown(scope: Scope) -> Answer:
    unseen = Harm.unseen(f"nothing shows that `{scope.name}` is used again and again")
    return Answer(Count.UNKNOWN, unseen)


def _open(defined: Scope, label: str) -> Answer:
    assert defined.definition is not None
    step = Step(defined.definition, f"`{defined.name}` {label}", Basis.GUESSED)
    return Answer(Count.OPEN, Harm.shown(step))
