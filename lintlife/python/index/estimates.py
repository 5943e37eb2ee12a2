"""What a digest's terms may stand for, across modules and through calls.

This is the value model in outline. It must allow all that the model can conclude.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from lintlife.core.facts import Facts
from lintlife.core.names import last_part, listed
from lintlife.python.index import digest, marks
from lintlife.python.index.definitions import Definitions, Function, Module, Namespace
from lintlife.python.index.digest import ANY_ARGUMENT, RECEIVER, RETURNED, SPREAD, Terms
from lintlife.python.index.fixpoint import Fixpoint
from lintlife.python.index.marks import CALLABLE, OBJECT, OUTSIDE, SHARED, Atom, Estimate

# Calls into libraries, by their last names.
_COPYING = frozenset(
    {
        *("list", "tuple", "set", "frozenset", "dict", "sorted", "reversed", "iter", "enumerate"),
        *("zip", "deque", "OrderedDict", "defaultdict"),
    }
)
_PASSING_ON = frozenset({"cast", "vars", "getattr", "next", "enter_context", "proxy"})
_PASSING_ON_WHEN_CALLED = frozenset({"wraps", "ref", "WeakMethod", "ReferenceType"})
_IMPORTING = frozenset({"__import__", "import_module"})
_NOTHING = frozenset[Atom]()
_ANSWERS_KEPT = 200_000
_OWN = frozenset[Atom]({RETURNED, "&" + RETURNED})  # marks that mean nothing to other functions


class Estimates:
    def __init__(self, definitions: Definitions, facts: Facts, unread: Collection[str]) -> None:
        """`unread` has the names that files without a digest define."""
        self._definitions = definitions
        self._holding = tuple(map(marks.shortened, facts.holding_calls))
        self._process_wide = tuple(map(marks.shortened, facts.process_wide_objects))
        self._lookups = facts.registry_lookups
        self._unread = unread
        self._ask = Fixpoint(self._compute, _ANSWERS_KEPT).ask

    def of(self, function: Function, terms: Terms) -> frozenset[Atom]:
        if " " in terms:
            return _NOTHING.union(*[self.of(function, term) for term in terms.split()])
        return self._ask((function, terms)) if terms else _NOTHING

    def places(self, function: Function, holder: Terms) -> Estimate:
        """A container that the function makes lies nowhere, whatever it holds."""
        values = function.body.variables.get(holder)
        if values is not None and all(term[-1] == digest.INSIDE for term in values.split()):
            return _NOTHING
        return marks.places(self.of(function, holder))

    def _compute(self, question: tuple[Function | Namespace, str]) -> Estimate:
        place, text = question
        if isinstance(place, Function):
            return self._term(place, text)
        return self._lineage(place) if text == "*" else self._member(place, text)

    def _term(self, function: Function, term: str) -> set[Atom]:
        base, _, name = term.rpartition(".")
        if not base:
            return self._root(function, name)
        value = self._ask((function, base))
        match name:
            case digest.ELEMENT:
                return marks.part_of(value) | value
            case digest.INSIDE:
                return marks.container_of(value)
            case digest.INSTANCE:
                return {OBJECT, *classes} if (classes := classes_in(value)) else set()
            case "__class__":
                return {SHARED, *classes_in(value)}
        found = self._attribute(value, name)
        if assigned := function.body.variables.get(term):
            found |= self.of(function, assigned)
        return found

    def _root(self, function: Function, name: str) -> set[Atom]:
        module = function.module
        match name[0]:
            case digest.PARAMETER:
                return {name} if name == RETURNED else {name, marks.PART + name[1:]}
            case digest.RESULT:
                return self._result(Invocation(self, function, int(name[1:])))
            case digest.CLASS:
                return {SHARED, module.owner(name[1:])}
            case digest.TEXT:
                return {f"{OUTSIDE}.{name[1:]}", *self._definitions.named(name[1:])}
            case digest.MODULE:
                level, *path = name[1:].split("/")
                modules = self._definitions.imported(module, int(level), path)
                if level != "0" or any(found.folder for found in modules):
                    return {SHARED, *modules}
                return {SHARED, OUTSIDE + marks.shortened(".".join(path)), *modules}
        variables = function.body.variables
        found = set(self.of(function, variables.get(name, "")))
        if name not in variables or not function.code.name:
            found.add(SHARED)
            found.update(self._ask((module, name)) or [f"{OUTSIDE}builtins.{name}"])
        return found

    def _attribute(self, base: Estimate, name: str) -> set[Atom]:
        members: set[Atom] = set()
        for atom in base:
            if isinstance(atom, Module):
                members.update(self._ask((atom, name)) or [f"{OUTSIDE}.{name}"])
                members.update(filter(None, [self._definitions.below(atom, name)]))
            elif isinstance(atom, Namespace):
                members |= self._ask((atom, name))
            elif type(atom) is str and atom[0] == OUTSIDE and atom[1] != ".":
                members.add(f"{atom.partition('.')[0]}.{name}")
        is_bound = OBJECT in base and any(
            type(member) is Function and member.code.kind == "method" for member in members
        )
        if is_bound or (RECEIVER in members and OBJECT in base):
            members.discard(RECEIVER)
            members |= marks.held(base)
            members.update([CALLABLE] * is_bound)
        elif not members:
            if RECEIVER in base or not marks.places(base):
                members.add(marks.UNSEEN)
            if name in self._definitions.method_names:
                given = [mark for mark in marks.held(base) if marks.is_parameter(mark)]
                members.update([marks.BOUND, *given] if given and OBJECT not in base else ())
        return members | marks.part_of(base)

    def _member(self, owner: Namespace, name: str) -> set[Atom]:
        """Of the marks for parameters it has only the receiver's, if it holds its own object."""
        found: set[Atom] = set()
        for space in self.lineage(owner):
            if not isinstance(space, Namespace):
                found |= self._attribute({space}, name) - {marks.UNSEEN}
                continue
            for function in space.functions.get(name, ()):
                is_getter = function.code.kind == "property"
                found.update(self.of(function, function.body.returns) if is_getter else [function])
            for binding, function in space.bindings.get(name, ()):
                found |= self.of(function, binding.value)
                found.update([SHARED] * (not binding.is_field))
        given = set(filter(marks.is_parameter, found)) - {RECEIVER}
        return found - given - _OWN | ({marks.GIVEN} if given - {marks.IN_RECEIVER} else _NOTHING)

    def lineage(self, owner: Namespace) -> Estimate:
        """It, and each base class or module from which it takes names."""
        return self._ask((owner, "*"))

    def _lineage(self, owner: Namespace) -> set[Atom]:
        found: set[Atom] = {owner}
        for binding, code in owner.bindings.get("*", ()):
            for parent in self.of(code, binding.value):
                if isinstance(parent, Namespace):
                    found |= self.lineage(parent)
                elif isinstance(owner, Module) and marks.outside_names({parent}):
                    found.add(parent)
        return found

    def methods(self, cls: Namespace, name: str) -> list[Function]:
        return [atom for atom in self._ask((cls, name)) if type(atom) is Function]

    def _result(self, call: Invocation) -> set[Atom]:
        if call.spelling == digest.CLOSURE:
            captured = call.everything()
            homes = filter(marks.is_parameter, marks.places(captured))
            return {CALLABLE, call.caller, *marks.held(captured), *homes}
        found: set[Atom] = set()
        for cls in classes_in(call.callee):
            found |= {cls, OBJECT, *marks.holder_of(call.everything())}
            if marks.held(found) and self._may_act_as_closure(cls):
                found.add(CALLABLE)
        if call.spelling in call.caller.body.parameters:  # it may wrap what it is given
            found |= marks.held(call.everything())
        for function in call.functions():
            returned = self.of(function, function.body.returns) - _OWN
            found |= call.translated(function, returned)
            if function is call.caller:  # what is nested in it has the same parameters
                found |= marks.held(returned)
        for outside in marks.outside_names(call.callee):
            found |= self._outside_result(call, outside)
        name = last_part(call.spelling)
        if name in self._lookups or (call.text and OBJECT not in found):
            found.add(f"{OUTSIDE}.{call.text or name}")
        if name in self._unread:
            found |= {SHARED, CALLABLE, *call.everything()}
        elif name == "enter_context":
            found |= call.everything()
        return found

    def _may_act_as_closure(self, cls: Namespace) -> bool:
        constructors = self.methods(cls, "__init__")
        return bool(self.methods(cls, "__call__")) or any(f.has_closure for f in constructors)

    def _outside_result(self, call: Invocation, outside: str) -> Estimate:
        name = last_part(outside)
        if listed(outside, self._holding):
            given = marks.container_of(call.everything() | call.callee)
            return {CALLABLE, marks.PARTIAL, *given}
        if name in _COPYING:
            return marks.container_of(call.everything())
        if name in _PASSING_ON:
            return call.everything()
        if name in _PASSING_ON_WHEN_CALLED:
            return call.everything() | (call.callee - {SHARED})
        if name in _IMPORTING:
            return {SHARED, *self._definitions.named(call.text)}
        return {SHARED} if name == "globals" or listed(outside, self._process_wide) else set()


class Invocation:
    """One call in a function, whose arguments are estimated only as they are asked for."""

    def __init__(self, estimates: Estimates, caller: Function, number: int) -> None:
        self._estimates = estimates
        self.caller = caller
        self.spelling, self._positional, self._keywords, self.text = caller.body.calls[number]
        self.callee = estimates.of(caller, self.spelling)

    def everything(self) -> Estimate:
        arguments = " ".join((*self._positional, *self._keywords.values()))
        return self._estimates.of(self.caller, arguments)

    def functions(self) -> Iterator[Function]:
        """Those that it is seen to run, apart from constructors."""
        for atom in self.callee:
            if type(atom) is Function:
                yield atom
            elif type(atom) is Namespace and OBJECT in self.callee:
                yield from self._estimates.methods(atom, "__call__")

    def constructors(self) -> Iterator[Function]:
        for cls in classes_in(self.callee):
            yield from self._estimates.methods(cls, "__init__")

    def outside_names(self) -> list[str]:
        """Those of callees outside the project; its bare name if nothing is known of it."""
        is_seen = any(type(atom) is not str for atom in self.callee)
        bare = [] if is_seen else [f"{marks.ANY_OBJECT}.{digest.last_name(self.spelling)}"]
        return marks.outside_names(self.callee) or bare

    def passes_object_and_attribute(self) -> bool:
        """As in `watch(stream, stream.close)`."""
        given = {*self._positional, *self._keywords.values()} - {""}
        return any(terms.rpartition(".")[0] in given for terms in given)

    def is_unbound(self, function: Function) -> bool:
        """As in `Base.method(self, value)`."""
        is_method = function.code.kind == "method" and function in self.callee
        return is_method and CALLABLE not in self.callee

    def argument(self, function: Function, parameter: str) -> Estimate:
        """What fills a parameter, which is named as in a mark."""
        if parameter == ANY_ARGUMENT[1:] or marks.PARTIAL in self.callee:
            return self.everything() | (self.callee if marks.PARTIAL in self.callee else _NOTHING)
        is_unbound = self.is_unbound(function)
        given = [self._keywords.get(parameter, ""), self._keywords.get(SPREAD, "")]
        if parameter == RECEIVER[1:]:
            if not is_unbound:
                return self._receiver(function)
            given += self._positional[:1]
        elif parameter in function.body.parameters:
            position = function.body.parameters.index(parameter) + is_unbound
            given += self._positional[position : position + 1]
        return self._estimates.of(self.caller, " ".join(filter(None, given)))

    def _receiver(self, function: Function) -> Estimate:
        if function.code.name == "__init__" and last_part(self.spelling) != "__init__":
            return _NOTHING
        held = marks.held(self.callee) - {CALLABLE, marks.BOUND, marks.UNSEEN}
        return held | marks.part_of(self.callee)

    def translated(self, function: Function, value: Estimate) -> set[Atom]:
        """A value of the callee's, as the caller sees it."""
        found: set[Atom] = set()
        for atom in value:
            if type(atom) is not str or not marks.is_parameter(atom):
                found.add(atom)
            elif atom[0] == digest.INSIDE:
                found |= marks.holder_of(self.translated(function, {atom[1:]}))
            elif atom[0] == marks.PART:
                found |= marks.part_of(self.argument(function, atom[1:]))
                if CALLABLE in self.callee and self.spelling[0] == digest.RESULT:
                    found |= marks.places(self.callee)  # a closure has captured the argument
            else:
                given = self.argument(function, atom[1:])
                found |= given - marks.places(given)
        return found


def classes_in(value: Estimate) -> list[Namespace]:
    return [atom for atom in value if type(atom) is Namespace]
