"""Arrays and memory views that take no owner, over a block that nothing else will free."""

from collections.abc import Iterator

from lintlife.core.evidence import Harm, Step
from lintlife.core.names import last_part, listed
from lintlife.core.rule import Hazard, Unjudged
from lintlife.core.signatures import Role
from lintlife.cpp.domains.references.declarations.library import library_for
from lintlife.cpp.domains.views import constructor_names, escape_of, is_anchored, is_exported
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.terms import type_name
from lintlife.cpp.paths.values import assigned_to, is_local, named_variable, target_of, uses
from lintlife.cpp.syntax.constructs import Call, Function, Variable, function_around
from lintlife.cpp.syntax.expressions import consumer, outermost, unwrapped
from lintlife.cpp.syntax.graphs import graph_of
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow import graph as flow
from lintlife.flow.graph import Kind, Way
from lintlife.flow.solver import every_way, solve

_CALL_DEPTH = 2
_READING = ("subscript_expression", "field_expression", "unary_expression", "condition_clause")
_READING_OPERATORS = ("*", "==", "!=", "&&", "||")


def unfreed_blocks(file: CppFile) -> Iterator[Hazard | Unjudged]:
    names = file.facts.ownerless_views
    positions = constructor_names(file)
    for view in file.tree.calls_to(*names) if file.has_word(*names) else ():
        function, index = function_around(view), positions.get(view.identifier)
        if function is None or index is None or index >= len(view.arguments):
            continue
        if file.calls.definitions(view) or not _is_of_library(file, view):
            continue
        if hazard := _hazard(file, function, view, view.arguments[index]):
            yield hazard


def _is_of_library(file: CppFile, view: Call) -> bool:
    is_c_api = library_for(file.facts, frozenset()).signature(view.identifier) is not None
    return is_c_api or file.names.full_name(view.callee).startswith(file.facts.binding_namespaces)


def _hazard(file: CppFile, function: Function, view: Call, data: Node) -> Hazard | Unjudged | None:
    pointer = named_variable(file, data)
    if pointer and not is_local(pointer):
        return None
    if pointer and type_name(pointer) == "Py_buffer":
        return None  # it only describes the memory
    values = [*pointer.arguments, *assigned_to(file, pointer, function)] if pointer else [data]
    blocks = [block for block in map(unwrapped, values) if block.integer != 0]
    if not blocks or not all(_allocates(file, block) for block in blocks):
        return None
    if function.error:
        return file.unparsed(view, function.error)
    if (escape := escape_of(file, view)) is None or is_anchored(file, view):
        return None
    fate = _Fate(file, view)
    if pointer:
        fate.follow(pointer, 0)
    if fate.is_kept or not _avoids(file, function, view, escape, fate.frees):
        return None
    harm = fate.harm & Harm.shown(Step(escape, "the view leaves the function"))
    if not is_exported(file, function):
        harm &= Harm.unseen("the function's caller may give the view an owner")
    return Hazard(
        "this view does not own its memory, and nothing else frees that",
        at=view,
        label="only points to the memory",
        trail=(Step(blocks[-1], "allocates it"),),
        harm=harm,
        help="let the array allocate its own memory, or make its base a capsule that frees it",
    )


def _allocates(file: CppFile, value: Node) -> bool:
    if isinstance(value, Call):
        return value.receiver is None and listed(value.identifier, file.facts.raw_allocators)
    return value.kind == "new_expression" and not value.field("placement")


class _Fate:
    """What becomes of a pointer, besides the view."""

    def __init__(self, file: CppFile, view: Call) -> None:
        self._file = file
        self._view = view
        self._seen: set[Variable] = set()
        self.frees: list[Node] = []  # in the view's own function
        self.is_kept = False  # something else gets it, and can free it
        self.harm = Harm.shown()

    def follow(self, pointer: Variable, depth: int) -> None:
        if pointer not in self._seen:
            self._seen.add(pointer)
            for use in uses(self._file, pointer):
                if function_around(use) == function_around(pointer):
                    self._note(outermost(use), depth)
                else:
                    self._doubt(use)

    def _note(self, value: Node, depth: int) -> None:
        outer, target, taken = value.parent, target_of(value), consumer(value)
        if outer is None or (outer.operator == "=" and outer.field("left") == value):
            return
        if target:
            copy = target if isinstance(target, Variable) else named_variable(self._file, target)
            if copy and is_local(copy) and copy.pointers:
                self.follow(copy, depth)
            else:
                self.is_kept = True
        elif taken and isinstance(taken[0], Call):
            self._note_call(taken[0], taken[1], depth)
        elif outer.kind == "delete_expression":
            self._note_free(outer, depth)
        elif outer.operator in ("+", "-"):
            self._note(outermost(outer), depth)
        elif outer.kind not in _READING and outer.operator not in _READING_OPERATORS:
            self._doubt(value)

    def _note_call(self, call: Call, index: int, depth: int) -> None:
        file, name = self._file, call.identifier
        if call == self._view or listed(name, file.facts.raw_allocators):
            return
        if listed(name, file.facts.filling_calls) and not call.receiver:
            return
        if listed(name, file.facts.freeing_calls):
            self._note_free(call, depth)
        elif name in map(last_part, file.facts.capsule_constructors):
            self.is_kept = True
        elif signature := library_for(file.facts, frozenset()).signature(name):
            if any(role is not Role.BORROWS for role in signature.roles):
                self._doubt(call)
        else:
            callees = file.calls.definitions(call) if depth < _CALL_DEPTH else []
            readable = [f for f in callees if index < len(f.parameters) and not f.error]
            if not callees or readable != callees:
                self._doubt(call)
            for callee in readable:
                self.follow(callee.parameters[index], depth + 1)

    def _note_free(self, site: Node, depth: int) -> None:
        if depth:
            self._doubt(site)
        else:
            self.frees.append(site)

    def _doubt(self, site: Node) -> None:
        self.harm &= Harm.unseen("other code may free the memory", Step(site, "gets the pointer"))


def _avoids(file: CppFile, function: Function, view: Node, escape: Node, frees: list[Node]) -> bool:
    """Whether some path makes the view, hands it out and returns, with no free after the view."""
    goals = (view, escape)

    def transfer(step: flow.Node[Node], passed: int) -> Iterator[tuple[Way, int]]:
        if step.kind in (Kind.STEP, Kind.TEST) and (syntax := step.syntax):
            code = syntax.initializer or syntax if isinstance(syntax, Variable) else syntax
            if passed and any(free in code for free in frees):
                return
            while passed < len(goals) and (goals[passed] in code or code in goals[passed]):
                passed += 1
        yield from every_way(step, passed)

    graph = graph_of(function, file.facts.never_returning_calls)
    return len(goals) in solve(graph, 0, transfer).states_at(graph.returned)
