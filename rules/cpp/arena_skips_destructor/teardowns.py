"""Whether the destructor calls of a project add up to a teardown, or only serve single objects.

    ~Pool() { for (Track* track : live_) track->~Track(); }  // every object
    void release(Track* track) { track->~Track(); }          // only those that it is given

A function that destroys its parameter is judged by the calls to it.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

from lintlife.cpp.domains.deletions import destructor_calls
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths import call_graph
from lintlife.cpp.paths.values import named_variable, only_value
from lintlife.cpp.syntax.constructs import Call, Function, Record, function_around
from lintlife.cpp.syntax.expressions import calls_in, object_of
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import UNKNOWN, Form, Type
from lintlife.cpp.types.spelling import whole_name

_LOOPS = ("for_statement", "for_range_loop", "while_statement", "do_statement")
_DEEPEST = 2
_DEEPEST_WRAPPER = 3


class Coverage(IntEnum):
    """Of an arena's objects, the fewest first."""

    NONE = auto()  # nothing calls the code that would destroy them
    SINGLE = auto()  # those that a caller hands back
    PERHAPS = auto()  # all, if some code runs that no destructor is seen to run
    ALL = auto()


class Destruction(NamedTuple):
    coverage: Coverage
    site: Node
    subject: Node | None = None


def in_loop(node: Node) -> bool:
    function = function_around(node)
    loops = (outer for outer in node.ancestors() if outer.kind in _LOOPS)
    is_ranged = isinstance(node, Call) and not node.receiver and len(node.arguments) > 1
    return is_ranged or any(function is None or loop in function for loop in loops)


def coverage_of(file: CppFile, site: Node, subject: Node | None, depth: int = 0) -> Destruction:
    function = function_around(site)
    if function is None or function.is_lambda or function.identifier == "operator()":
        is_swept = function is not None and _is_used_in_teardown(file, function)
        return Destruction(Coverage.ALL if is_swept else Coverage.PERHAPS, site)
    index = _parameter_index(file, function, subject)
    if index is None or in_loop(site):
        if _runs_with_destructor(file, function):
            is_sure = not depth or not _is_conditional(site, subject)
            return Destruction(Coverage.ALL if is_sure else Coverage.SINGLE, site, subject)
        is_single = depth and not in_loop(site)
        return Destruction(Coverage.SINGLE if is_single else Coverage.PERHAPS, site, subject)
    calls, is_all_seen = calls_to(file, function)
    if not is_all_seen or depth >= _DEEPEST:
        return Destruction(Coverage.PERHAPS, site)
    given = ((call, next(iter(call.arguments[index:]), None)) for call in calls)
    found = (coverage_of(file, call, argument, depth + 1) for call, argument in given)
    return max(
        found, key=_coverage, default=Destruction(Coverage.SINGLE if depth else Coverage.NONE, site)
    )


def teardown_of(file: CppFile, arena: Record) -> Destruction:
    """Of an arena that records its objects' destructors: what runs that record."""
    made = file.types.of_record(arena)
    for destructor in file.handles.destructors(made):
        if call_graph.find(file, destructor, lambda code: _runs_record(file, code)):
            return Destruction(Coverage.ALL, destructor.name)
    held = [
        (t, part.site or arena) for part in made.parts for t in (part.type, *part.type.arguments)
    ]
    for found, site in held:
        if found.is_among(file.facts.smart_pointers) and _runs_deleter(file, found):
            return Destruction(Coverage.ALL, site)
    for found, site in held:
        if found.form is Form.UNKNOWN:
            return Destruction(Coverage.PERHAPS, site)
    methods = [f for f in file.files.tree_at(arena).functions if f.owner == arena.identifier]
    for method in (f for f in methods if (run := _runs_record(file, f)) and in_loop(run)):
        calls, is_all_seen = calls_to(file, method)
        return Destruction(
            Coverage.PERHAPS if calls or not is_all_seen else Coverage.NONE, method.name
        )
    return Destruction(Coverage.PERHAPS, arena.field("name") or arena)


def destroys_what_it_holds(file: CppFile, holder: Type, depth: int = 0) -> bool:
    if holder.is_indirect or depth > _DEEPEST_WRAPPER:
        return False
    if holder.is_among(file.facts.destroying_wrappers):
        return True
    if holder.record and (holder.record.generics or depth):
        methods = (*file.calls.methods(holder, "operator()"), file.calls.destructor(holder.record))
        if any(any(destructor_calls(method)) for method in file.calls.defined(methods)):
            return True
    return any(destroys_what_it_holds(file, argument, depth + 1) for argument in holder.arguments)


def _runs_deleter(file: CppFile, pointer: Type) -> bool:
    """One that can stand for any type's destructor, unlike that of a pointer to bytes."""
    target, *deleters = pointer.arguments or [UNKNOWN]
    is_polymorphic = any(b.record and file.calls.destructor(b.record) for b in target.lineage())
    is_own = any(deleter.name != "std::default_delete" for deleter in deleters)
    return is_polymorphic or target.name == "void" or (is_own and target.form is not Form.PLAIN)


def _is_used_in_teardown(file: CppFile, deleter: Function) -> bool:
    """A lambda where it is written, and a function object where its class is named."""
    uses = [deleter.parent] if deleter.is_lambda else file.tree.mentions(deleter.owner)
    users = (function_around(use) for use in uses if use and use not in deleter)
    return any(user and _runs_with_destructor(file, user) for user in users)


def _runs_record(file: CppFile, code: Node) -> Node | None:
    """A destructor call, or a call through a pointer, which is how a record of one is run."""
    indirect = (
        call
        for call in calls_in(code)
        if not file.calls.definitions(call) and _may_be_indirect(file, call)
    )
    return next(iter((*destructor_calls(code), *indirect)), None)


def _may_be_indirect(file: CppFile, call: Call) -> bool:
    if file.types.variable(call.callee) or call.callee.kind not in (
        "identifier",
        "qualified_identifier",
        "field_expression",
    ):
        return True
    holder = file.types.object_type(call.receiver) if call.receiver else None
    return holder is not None and (
        holder.form is Form.UNKNOWN or holder.record is not None or holder.name == "std::pair"
    )


def _coverage(found: Destruction) -> Coverage:
    return found.coverage


def _parameter_index(file: CppFile, function: Function, subject: Node | None) -> int | None:
    variable = named_variable(file, only_value(file, object_of(subject))) if subject else None
    return next((n for n, found in enumerate(function.parameters) if found == variable), None)


def _runs_with_destructor(file: CppFile, function: Function) -> bool:
    if function.identifier.startswith("~"):
        return True
    record = file.names.class_of(function)
    destructors = file.calls.defined([file.calls.destructor(record)] if record else [])
    return any(code == function for d in destructors for code, _ in call_graph.bodies(file, d))


def _is_conditional(site: Node, subject: Node | None) -> bool:
    """On something other than the object itself."""
    own = set(subject.words) if subject else set()
    tests = (n.field("condition") for n in site.ancestors() if n.kind == "if_statement")
    return any(test and own.isdisjoint(test.words) for test in tests)


def calls_to(file: CppFile, function: Function) -> tuple[list[Call], bool]:
    """And whether those are all its uses: a function whose address is taken may run anywhere."""
    name = function.identifier
    trees, is_complete = file.files.nearest(function, name)
    trees = list(dict.fromkeys((file.tree, *trees)))
    calls = [call for tree in trees for call in tree.calls_to(name)]
    named = {call.name for call in calls}
    others = (word for tree in trees for word in tree.mentions(name) if word not in named)
    is_passed = any(file.calls.callables(whole) for whole in _as_values(others))
    return [c for c in calls if _may_reach(file, c, function)], is_complete and not is_passed


def _as_values(words: Iterator[Node]) -> Iterator[Node]:
    for name in map(whole_name, words):
        if (outer := name.parent) and not outer.kind.endswith("declarator"):
            yield name


def _may_reach(file: CppFile, call: Call, function: Function) -> bool:
    if declared := file.calls.overloads(call):
        return any(found.locate() == function.locate() for found in file.calls.defined(declared))
    holder = file.types.object_type(call.receiver) if call.receiver else None
    return holder is None or holder.form in (Form.UNKNOWN, Form.GENERIC)
