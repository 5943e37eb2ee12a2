"""What a module itself shows to happen only a few times. A leak there does no harm.

    class Registry: ...
    REGISTRY = Registry()  # its own module makes one, once

Nothing here guesses how often other code calls. Whatever is not seen to be bounded may repeat.
"""

from __future__ import annotations

from collections.abc import Iterator

from lintlife.core.evidence import Harm, Step
from lintlife.python.index.spelling import CONSTRUCTORS
from lintlife.python.retention.bounds import Bounds
from lintlife.python.retention.scripts import dropped, is_counted, is_in_script_block
from lintlife.python.retention.usage import Reference, Usage, is_private
from lintlife.python.syntax.nodes import Call, Node, Scope
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.events import Event

_DEPTH = 3  # of callers within the module


class Repetition:
    """Each answer is harm that is unseen, with the reason, or else that nothing speaks against."""

    def __init__(self, evaluator: Evaluator, usage: Usage, bounds: Bounds) -> None:
        self._evaluator = evaluator
        self._usage = usage
        self._bounds = bounds
        self._classes: dict[Scope, Harm] = {}

    def of(self, event: Event) -> Harm:
        """Whether the event may happen without a small bound."""
        return self.unbounded(event) and self._at(event.site, _DEPTH)

    def unbounded(self, event: Event) -> Harm:
        """Whether it is free of a once-guard and of a switch that is off."""
        return self._bounds.once_guard(event) and self._bounds.switch(event)

    def instances(self, cls: Scope) -> Harm:
        """Whether objects of the class may come and go."""
        if cls not in self._classes:
            self._classes[cls] = self._bounds.fixed_instances(cls) and self.calls_of(cls)
        return self._classes[cls]

    def calls_of(self, cls: Scope) -> Harm:
        """Whether the class may be called again and again, even if that gives the same object."""
        made = list(self._constructions(cls, at_home=True))
        if not made or any(map(self._makes_many, made)):
            return Harm.shown()
        # A default instance is no singleton, if the project also makes others.
        if any(map(self._makes_many, self._constructions(cls, at_home=False))):
            return Harm.shown()
        step = Step(made[0], "makes it once")
        return Harm.unseen(f"its own module makes a `{cls.name}` once, to stay", step)

    def pinning(self, event: Event, cls: Scope) -> Harm:
        """Whether an event in the class's own code may pin ever more instances."""
        return self.unbounded(event) and self.instances(cls)

    def ends_process(self, function: Scope) -> bool:
        """Whether only its module's script runs it, so that an exception ends the program."""
        uses = [use.node for use in self._uses(function)]
        if any(block.kind in ("try", "with") for use in uses for block in use.block.chain()):
            return False
        is_own = is_private(function) or self._usage.is_script(function.file)
        is_script = is_own and bool(uses) and all(map(is_in_script_block, uses))
        return function.name == "main" or is_script

    def _constructions(self, cls: Scope, *, at_home: bool) -> Iterator[Call]:
        made = self._usage.constructions(cls, at_home=at_home)
        return (call for call in made if not self._is_trial(call))

    def _makes_many(self, made: Call) -> bool:
        if made.scope.kind == "module" and dropped(made):
            return True
        once = self._bounds.once_guard(Event(made, self._evaluator.root(made.scope)))
        is_kept = made.scope.kind == "function" and not (once and self._bounds.memoised(made))
        is_renewed = made.scope.kind == "function" and _is_looped(made)
        return not is_kept and (is_renewed or bool(self._at(made, _DEPTH)))

    def _is_trial(self, use: Node) -> bool:
        """What a library's module does when it is run as a script says nothing of its users."""
        return not self._usage.is_script(use.scope.file) and self._is_in_script(use)

    def _is_in_script(self, node: Node) -> bool:
        function = node.scope.outermost_function
        return is_in_script_block(node) or (
            function.kind == "function" and self.ends_process(function)
        )

    def _at(self, site: Node, depth: int) -> Harm:
        scope = site.scope
        while scope.kind == "class" and scope.parent:
            scope = scope.parent
        # Any other loop at import goes over a table.
        if _is_looped(site) and (is_counted(site) or self._is_in_script(site)):
            return Harm.shown()
        if scope.kind != "module":
            return self._of_function(scope, depth - 1) if depth else Harm.shown()
        return Harm.unseen("it runs only at import", Step(site, "runs once"))

    def _of_function(self, function: Scope, depth: int) -> Harm:
        if self._bounds.runs_for_each_class(function):
            return Harm.unseen("it runs only while a class is defined")
        if function.is_local:
            # A decorator's inner function runs as often as the outer one; a wrapper, on each call.
            is_wrapper = any(formal.kind in "**" for formal in function.formals.values())
            outer = function.outermost_function
            return Harm.shown() if is_wrapper else self._of_function(outer, depth)
        if function.owner and function.name in CONSTRUCTORS:
            return Harm.shown()
        uses = list(self._uses(function))
        bounds = [self._of_use(use, depth) for use in uses]
        if not uses or any(bounds):
            return Harm.shown()
        is_own = is_private(function) or self.ends_process(function)
        return bounds[0] if is_own or _fill_table([use.node for use in uses]) else Harm.shown()

    def _of_use(self, use: Reference, depth: int) -> Harm:
        if use.call is None:  # whoever gets it may call it any number of times
            return Harm.shown()
        event = Event(use.call, self._evaluator.root(use.call.scope))
        return self._bounds.once_guard(event) and self._at(use.call, depth)

    def _uses(self, function: Scope) -> Iterator[Reference]:
        uses = self._usage.own_references(function)
        return (use for use in uses if use.node.scope.outermost_function is not function)


def _fill_table(uses: list[Node]) -> bool:
    """They are a decorator's, or come one after another at import."""
    decorators = (d for use in uses for child in use.scope.children for d in child.decorators)
    is_repeated = len(uses) > 1 or _is_looped(uses[0])
    return is_repeated or any(decorator.contains(use) for decorator in decorators for use in uses)


def _is_looped(site: Node) -> bool:
    return any(block.kind == "loop" for block in site.block.chain())
