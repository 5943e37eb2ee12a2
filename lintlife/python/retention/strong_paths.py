"""What a value keeps alive: a search over strong references, nearest first.

    functools.partial(print, Relay(self.run))   # the partial -> a `Relay` -> a method -> `self`

A bound method holds its receiver, a closure its captures and defaults, a generator its arguments,
a container its items, and an object what its constructor and its maker put in it. A weak
reference, a field of the object or its `id` holds nothing. What an unread call returns may hold
its arguments, and a path through that says so.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from lintlife.core.evidence import Basis, Step, Trail
from lintlife.core.facts import Facts
from lintlife.core.names import any_listed, listed
from lintlife.python.retention.escapes import is_on_instance
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Scope, Use
from lintlife.python.values.calls import WEAK_REFERENCES, is_far
from lintlife.python.values.changes import COLLECTIONS, Change, Changes, Kind
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.events import Event, Events
from lintlife.python.values.kinds import (
    ClassObject,
    Container,
    Derived,
    Frame,
    Function,
    Invocation,
    Item,
    Member,
    Method,
    ModuleObject,
    Operand,
    Packed,
    Parameter,
    Receiver,
    Result,
    Value,
    Variable,
    bases_of,
    describe,
    root_of,
)
from lintlife.python.values.limits import HELD

# What these make is called with a function or with fields, and the result holds them.
_WRAPPER_MAKERS = ("functools.wraps", "functools.lru_cache", "ctypes.*FUNCTYPE", "*.namedtuple")
_CUTTING_TRACEBACK = ("__traceback__", "with_traceback", "clear_frames")
_MOVED_ON = "the variable may have moved on to a part of the object"
_CALLABLES = ("functools.", "types.MethodType", "threading.", "multiprocessing.", "operator.")


class Held(NamedTuple):
    value: Value
    trail: Trail = ()
    through_callable: bool = False
    holders: tuple[Value, ...] = ()  # on the way to it
    unknown: str = ""  # why a link may not be there


class Holding:
    def __init__(self, evaluator: Evaluator, events: Events, changes: Changes) -> None:
        self._evaluator = evaluator
        self._events = events
        self._changes = changes
        self._links: dict[Value, list[Held]] = {}
        self._named: dict[Scope, set[nodes.Node]] = {}

    def held_by(
        self,
        operands: Iterable[Operand | None],
        callback: Operand | None = None,
        *,
        may_be: bool = False,
        for_proof: bool = False,
    ) -> Iterator[Held]:
        """A `callback` is known to be called, so `x.y` there is a method of `x`.

        With `may_be`, the paths through unread calls follow the sure ones. `for_proof` ends before
        them, and enters no variable of a module or a class: what that holds is alive anyway.
        """
        sure = deque(self._as_callback(callback) if callback else ())
        unsure: deque[Held] = deque()
        for values in map(self._evaluator.of, filter(None, operands)):
            # After `while ...: node = node.parent`, it is the first node only if the loop is idle.
            left = {value.base for value in values if may_be and isinstance(value, Member)}
            sure += (Held(value) for value in values if value not in left)
            unsure += (Held(v, unknown=_MOVED_ON) for v in values if v in left)
        seen: set[tuple[Value, bool]] = set()
        while (sure or unsure) and not self._evaluator.cut_offs.beyond(HELD, len(seen)):
            if for_proof and not sure:
                return
            held = (sure or unsure).popleft()
            if (held.value, held.through_callable) in seen:
                continue
            if self._evaluator.cut_offs.spend():
                return
            seen.add((held.value, held.through_callable))
            yield held
            if for_proof and isinstance(root_of(held.value), Variable):
                continue
            holders = (*held.holders, held.value)
            # An object's own cycle holds nothing more.
            for link in (link for link in self._links_of(held.value) if link.value not in holders):
                is_called = held.through_callable or link.through_callable
                unknown = held.unknown or link.unknown
                if not link.unknown or may_be:
                    further = Held(link.value, held.trail + link.trail, is_called, holders, unknown)
                    (unsure if unknown else sure).append(further)

    def strong_path(
        self,
        operands: Iterable[Operand | None],
        to: Callable[[Value], bool],
        callback: Operand | None = None,
    ) -> Held | None:
        return next((held for held in self.held_by(operands, callback) if to(held.value)), None)

    def _as_callback(self, operand: Operand) -> list[Held]:
        held = []
        for value in self._evaluator.of(operand):
            if isinstance(value, Member) and self._may_be_method(value):
                value = Method(value.base, value.name, None, value.site)
            held.append(Held(value))
        return held

    def _may_be_method(self, member: Member) -> bool:
        objects = self._evaluator.objects
        if isinstance(member.base, ModuleObject):
            return False
        if cls := objects.class_of(member.base):
            return not objects.is_instance_field(cls, member.name) and not objects.definer(
                cls, member.name
            )
        return True

    def _links_of(self, value: Value) -> list[Held]:
        if isinstance(value, Method):  # equal ones differ in where they are written
            return list(self._find_links(value))
        if value not in self._links:
            self._links[value] = []
            self._links[value] = list(self._find_links(value))
        return self._links[value]

    def _find_links(self, value: Value) -> Iterator[Held]:
        match value:
            case Method(receiver, _, function, site) if not isinstance(receiver, ClassObject):
                label = f"a bound method holds `{_owner(site, receiver)}`" if site else ""
                basis = Basis.SEEN if function else self._basis_of_unread_method(receiver)
                yield Held(receiver, (Step(site, label, basis),) if site else (), True)
            case Function(scope, outer):
                yield from self._captures(scope, outer)
                yield from self._put_into(value, outer) if scope.is_local else ()
            case Container(display, frame):
                yield from self._operands(Operand(part, frame) for part in display.parts())
                yield from self._put_into(value, frame)
                if display.kind == "generator":
                    yield from self._read_lazily(display, frame)
            case ClassObject(cls) if cls.is_local and cls.parent:
                for method in cls.children:
                    yield from self._captures(method, self._evaluator.root(cls.parent), cls)
            case Derived(nodes.Operation("Add" | "Multiply" | "BitOr" | "Slice", operands), frame):
                joined = self._operands(Operand(operand, frame) for operand in operands)
                yield from (held for held in joined if isinstance(held.value, Container | Packed))
            case Packed(operands):
                yield from self._operands(operand for _, operand in operands)
            case Result(call, frame) if is_far(frame) and self._evaluator.objects.class_of(value):
                for invocation in self._evaluator.calls.invocations(call, frame):
                    yield from self._given_to_unread(invocation)
            case Result(call, frame):
                invocations = self._evaluator.calls.invocations(call, frame)
                made = [held for called in invocations for held in self._made_by(called, value)]
                own = self._evaluator.objects.class_of(value)
                is_callable = bool(own and self._evaluator.objects.method(own, "__call__"))
                for held in (*made, *self._put_into(value, frame)):
                    yield held._replace(through_callable=held.through_callable or is_callable)
            case Derived(nodes.Caught() as caught, frame) if frame.scope.kind == "function":
                yield from self._in_traceback(caught, frame)
            case Item(Member(owner, "__dict__"), Operand(nodes.Expression() as name)):
                yield from self._as_unknown_method(owner, name)
            case Item() if isinstance(root_of(value), Receiver):
                yield from map(Held, self._evaluator.objects.origins(value))
            case Member() | Variable():
                origins = self._evaluator.objects.origins(value)
                yield from map(Held, origins)
                if (
                    isinstance(value, Member)
                    and value.site
                    and not origins
                    and self._may_be_bound(value)
                ):
                    yield from self._as_unknown_method(value.base, value.site)

    def _in_traceback(self, caught: nodes.Caught, frame: Frame) -> Iterator[Held]:
        """The frame's variables. Its own closures were not handed over, and lead to no more."""
        scope = frame.scope
        step = Step(caught, "an exception holds the frame that caught it", Basis.DECLARED)
        is_cut = any(word in scope.attributes or word in scope.reads for word in _CUTTING_TRACEBACK)
        unknown = "the traceback may be taken off the exception" if is_cut else ""
        for name in dict.fromkeys((*scope.formals, *scope.bindings)):
            for value in self._evaluator.lookup(name, caught, frame, at_exit=True):
                if not (isinstance(value, Function | Method) and name in scope.bindings):
                    yield Held(value, (step,), unknown=unknown)

    def _as_unknown_method(self, owner: Value, site: nodes.Node) -> Iterator[Held]:
        step = Step(site, "may be a bound method", Basis.GUESSED)
        yield Held(
            owner, (step,), True, (), f"an attribute of `{describe(owner)}` may be no method"
        )

    def _may_be_bound(self, member: Member) -> bool:
        """Of a library's object that was just made; or of an argument, and named like a method."""
        base, site = member.base, member.site
        if not isinstance(base, Result | Parameter) or self._evaluator.objects.class_of(base):
            return False
        return isinstance(base, Result) or (
            site is not None and site.scope.file.has_method(member.name)
        )

    def _basis_of_unread_method(self, receiver: Value) -> Basis:
        """What can be called on a file or a socket is a method. Elsewhere it may be a field."""
        makers = self._evaluator.objects.makers(receiver)
        is_known = any_listed(makers, self._evaluator.facts.resources)
        return Basis.DECLARED if is_known else Basis.GUESSED

    def _operands(self, operands: Iterable[Operand], trail: Trail = ()) -> Iterator[Held]:
        return (Held(value, trail) for operand in operands for value in self._evaluator.of(operand))

    def _read_lazily(self, generator: nodes.Display, frame: Frame) -> Iterator[Held]:
        """A generator expression is a closure, and holds what it goes through."""
        sources = [block.source for item in generator.items for block in item.block.chain()]
        parts = (p for item in generator.items for p in nodes.subexpressions(item))
        names = [part for part in parts if isinstance(part, nodes.Name)]
        step = Step(generator, "a generator holds what it has yet to read")
        return self._operands((Operand(part, frame) for part in (*names, *sources[:1])), (step,))

    def _captures(
        self, function: Scope, outer: Frame, within: Scope | None = None
    ) -> Iterator[Held]:
        subject = "the lambda" if function.name == "lambda" else f"`{function.name}`"
        for formal in function.formals.values():
            if formal.default:
                step = Step(formal.default, f"{subject} holds `{formal.default}` as a default")
                for value in self._evaluator.evaluate(formal.default, outer):
                    yield Held(value, (step,), through_callable=True)
        if not function.is_local or (definition := (within or function).definition) is None:
            return
        inside = list(function.descendants())
        for scope in inside:
            for key, reads in scope.reads.items():
                binder = scope.binder_of(key)
                if binder.kind == "function" and binder not in inside:
                    step = Step(reads[0], f"{subject} captures `{reads[0]}`")
                    for value in self._evaluator.lookup(key, definition, outer, at_exit=True):
                        yield Held(value, (step,), through_callable=True)

    def _made_by(self, invocation: Invocation, made: Result) -> Iterator[Held]:
        evaluator, callee, call = self._evaluator, invocation.callee, invocation.call
        if isinstance(callee, ClassObject):
            yield from self._fields_of(made, callee.scope)
            yield from self._kept_by_library_base(invocation, callee.scope)
            yield from [Held(callee)] * callee.scope.is_local
        elif (paused := evaluator.calls.enter(invocation)) is not None:
            if not evaluator.calls.runs_at_once(call, paused):
                step = Step(
                    call, f"the result of `{call.function}` holds its arguments until it ends"
                )
                for held in self._operands(paused.arguments.values(), (step,)):
                    yield held._replace(through_callable=True)
                yield from self._captures(paused.scope, paused.outer) if paused.outer else ()
            elif is_far(invocation.frame):
                yield from self._given_to_unread(invocation)
        elif invocation.name in COLLECTIONS:
            sources = (v for operand in invocation.positional for v in evaluator.of(operand))
            yield from (
                Held(element) for source in sources for element in evaluator.elements(source)
            )
            factory = invocation.positional[: invocation.name == "collections.defaultdict"]
            yield from self._operands((*factory, *invocation.keywords.values()))
        elif listed(invocation.name, evaluator.facts.holding_calls) or (
            isinstance(callee, Result)
            and any_listed(evaluator.objects.makers(callee), _WRAPPER_MAKERS)
        ):
            trail = (Step(call, f"`{call.function}` holds its arguments", Basis.DECLARED),)
            is_partial = invocation.name == "functools.partial" and invocation.positional
            wrapped = self._as_callback(invocation.positional[0]) if is_partial else []
            is_record = "collections.namedtuple" in evaluator.objects.makers(callee)
            is_callable = not is_record and (invocation.name or _CALLABLES[0]).startswith(
                _CALLABLES
            )
            for held in (*wrapped, *self._operands(invocation.operands)):
                yield Held(held.value, trail, through_callable=is_callable)
        else:
            yield from self._given_to_unread(invocation)

    def _given_to_unread(self, invocation: Invocation) -> Iterator[Held]:
        call, callee = invocation.call, invocation.callee
        if invocation.name in WEAK_REFERENCES:  # its callback is held strongly
            step = Step(call, "a weak reference holds its callback", Basis.DECLARED)
            yield from self._operands(invocation.operands[1:], (step,))
        else:
            given = [held.value for held in self._operands(invocation.operands)]
            is_of_variable = isinstance(callee, Member) and isinstance(callee.base, Variable)
            yield from self._unsure(invocation, [*given, *bases_of(callee)[1:] * is_of_variable])

    def _kept_by_library_base(self, invocation: Invocation, cls: Scope) -> Iterator[Held]:
        """An exception, a container or a partial keeps the arguments that it is made from."""
        evaluator = self._evaluator
        bases = evaluator.objects.foreign_bases(cls)
        is_holding = any_listed(bases, evaluator.facts.holding_calls) or COLLECTIONS & set(bases)
        if is_holding and not evaluator.objects.method(cls, "__init__"):
            step = Step(invocation.call, f"`{cls.name}` holds its arguments", Basis.DECLARED)
            yield from self._operands(invocation.operands, (step,))

    def _fields_of(self, made: Result, cls: Scope) -> Iterator[Held]:
        """Those that a generated constructor stores."""
        for name, operand in self._evaluator.calls.field_arguments(made).items():
            trail = (Step(made.call, f"`{cls.name}` keeps `{operand}` in its field `{name}`"),)
            yield from self._operands([operand], trail)

    def _put_into(self, value: Value, frame: Frame) -> Iterator[Held]:
        """By its constructor, and by the functions that made it, themselves or by its methods."""
        events = list(self._events_on(value, frame))
        stores = (event for event in events if self._changes.may_change(event.node))
        changes = [c for c in self._changes.among(stores) if root_of(c.place) == value]
        for number, change in enumerate(changes):
            later = (other for other in changes[number + 1 :] if other.place == change.place)
            is_reset = any(self._is_reset(other) for other in later)
            if not is_reset and self._stores_strongly(change.kind, change.place):
                owner = change.node.scope.owner
                what = "this" if str(change.value) == "..." else f"`{change.value}`"
                kept = f"`{owner.name}` keeps {what}" if owner and change.frame.caller else ""
                trail = (Step(change.node, kept or f"{what} is stored here"),)
                yield from self._operands(filter(None, [change.value, change.key]), trail)
        changed = {change.node for change in changes}
        for event in (event for event in events if event.node not in changed):
            yield from self._given_with(value, event)

    def _is_reset(self, change: Change) -> bool:
        is_constant = change.value is None or isinstance(change.value.expression, nodes.Constant)
        is_sure = not any(block.kind != "body" for block in change.node.block.chain())
        return is_sure and change.kind in (Kind.SET, Kind.EMPTY) and is_constant

    def _events_on(self, value: Value, frame: Frame) -> Iterator[Event]:
        def involves_it(call: nodes.Node, at: Frame) -> bool:
            if not isinstance(call, Call):
                return False
            named = (p for p, is_local in _acted_on(call) if is_local or p in made_here)
            return any(value in self._evaluator.evaluate(part, at) for part in named)

        def is_passed_up(call: nodes.Node, at: Frame) -> bool:
            """To another method, as the instance or as an argument."""
            if not (isinstance(call, Call) and at.caller and is_on_instance(call)):
                return False
            named = (a.value for a in call.arguments if isinstance(a.value, nodes.Name))
            given = (*islice(at.arguments.values(), 1), *(Operand(name, at) for name in named))
            return any(value in self._evaluator.of(operand) for operand in given)

        def follows(call: Call, at: Frame) -> bool:
            is_on_it = is_passed_up(call, at) or (call.function.parts() and involves_it(call, at))
            return bool(is_on_it or (len(call.arguments) > 1 and call.use is Use.DISCARDED))

        def is_wanted(node: nodes.Node, at: Frame) -> bool:
            return self._changes.may_change(node) or involves_it(node, at) or is_passed_up(node, at)

        # `Command().then(step)` names it by the call that makes it, and by each one on that.
        made_here: list[nodes.Node] = [value.call] if isinstance(value, Result) else []
        for call in frame.scope.calls if made_here else ():
            made_here += [call] * (getattr(call.function, "base", None) in made_here)
        if isinstance(value, Result) and (constructor := self._evaluator.calls.constructor(value)):
            yield from self._events.walk(constructor, follows, is_wanted)
        for maker in (frame, *frame.stack[:-1]):
            if maker.scope.kind == "function" and (
                len(made_here) > 1 or self._is_named(value, maker)
            ):
                yield from self._events.walk(maker, follows, is_wanted)

    def _is_named(self, value: Value, frame: Frame) -> bool:
        """Only what is assigned to something can be filled later."""
        if frame.scope not in self._named:
            given = (e.value for e in frame.scope.events if isinstance(e, nodes.Assign) and e.value)
            made = (
                v
                for v in given
                if isinstance(v, Call | nodes.Display | nodes.Definition | nodes.Enter)
            )
            self._named[frame.scope] = set(made)
        written = getattr(value, "call", None) or getattr(value, "display", None)
        home = value.outer if isinstance(value, Function) else getattr(value, "frame", frame)
        written = value.scope.definition if isinstance(value, Function) else written
        levels = (*home.calls, (written, home))
        node = next((node for node, at in levels if at is frame), None)
        return node in self._named[frame.scope] or getattr(node, "use", None) is Use.ENTERED

    def _given_with(self, value: Value, event: Event) -> Iterator[Held]:
        """What an unread call gets together with it, as its method or as its first argument."""
        calls, call = self._evaluator.calls, event.node
        for unread in calls.invocations(call, event.frame) if isinstance(call, Call) else ():
            callee, operands = unread.callee, unread.operands
            if getattr(callee, "base", getattr(callee, "receiver", None)) != value:
                if not (operands and value in self._evaluator.of(operands[0])):
                    continue
                operands = operands[1:]
            if unread.name == "functools.update_wrapper":
                yield from self._operands(
                    operands, (Step(unread.call, "keeps what it wraps", Basis.DECLARED),)
                )
            elif unread.call.use is Use.DISCARDED and not calls.enter(unread):
                yield from self._unsure(unread, [held.value for held in self._operands(operands)])

    def _unsure(self, unread: Invocation, given: list[Value]) -> Iterator[Held]:
        if may_keep(self._evaluator.facts, unread):
            step = Step(unread.call, "may keep its arguments", Basis.GUESSED)
            unknown = f"`{unread.call.function}` cannot be read, and may not keep what it is given"
            yield from (Held(value, (step,), unknown=unknown) for value in given)

    def _stores_strongly(self, kind: Kind, place: Value) -> bool:
        if kind is not Kind.ADD:
            return kind is Kind.SET and not self._evaluator.objects.setter(place)
        return self._evaluator.objects.makers(place).isdisjoint(
            self._evaluator.facts.weak_containers
        )


def may_keep(facts: Facts, unread: Invocation) -> bool:
    """Unless the facts say what it does, or its name says that it holds weakly."""
    name = unread.name or "." + unread.call.name
    is_known = listed(name, facts.forgetting_calls) or facts.holder_table.row_of(name) is not None
    return not is_known and "weak" not in unread.call.name.lower()


@lru_cache(maxsize=4096)
def _acted_on(call: Call) -> list[tuple[nodes.Expression, bool]]:
    """The object of a method, and a first argument; and whether each is a local variable."""
    first = call.parts()[1:2]
    parts = (call.function.parts() or first) + first * (len(call.arguments) > 1)
    named = (part for part in dict.fromkeys(parts) if isinstance(part, nodes.Name | Call))
    return [(p, isinstance(p, nodes.Name) and bool(p.scope.binder_of(p.key).parent)) for p in named]


def _owner(site: nodes.Node, receiver: Value) -> str:
    return str(site.base) if isinstance(site, nodes.Attribute) else describe(receiver)
