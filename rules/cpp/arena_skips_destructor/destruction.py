"""Whether anything runs the destructor of an object that an arena holds."""

from __future__ import annotations

from collections.abc import Iterator

from lintlife.core.names import listed
from lintlife.cpp.domains.deletions import destroyed_name, destructor_calls, subject_of
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import (
    carriers,
    is_local,
    is_member,
    is_returned,
    named_variable,
    target_of,
)
from lintlife.cpp.syntax.constructs import Call, Variable, function_around
from lintlife.cpp.syntax.expressions import arguments_of, consumer, object_of, statement_around
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.tree import Tree
from lintlife.cpp.types.model import Type

from .constructions import Construction
from .placements import placements_in
from .teardowns import (
    Coverage,
    Destruction,
    calls_to,
    coverage_of,
    destroys_what_it_holds,
    in_loop,
    teardown_of,
)


def destruction_of(file: CppFile, construction: Construction, made: Type) -> Destruction | None:
    """The most that is seen to run its destructor."""
    node, arena = construction.node, construction.arena.record
    values = list(carriers(file, node))
    is_plain_new = node.kind == "new_expression" and not node.field("placement")
    if any(_is_handed_over(file, value, is_plain_new) for value in values):
        return Destruction(Coverage.ALL, node)
    found = [teardown_of(file, arena)] if arena and construction.is_recorded else []
    is_dropped = _is_dropped(file, construction, made, values)
    homes = {(owner := file.names.class_around(node)) and owner.identifier, construction.arena.name}
    for site, subject in _destructor_sites(file, construction, made):
        if subject and any(object_of(subject) == object_of(value) for value in values):
            return Destruction(Coverage.ALL, site)
        is_release = (
            isinstance(site, Call)
            and bool(file.calls.definitions(site))
            and not destroyed_name(site)
        )
        each = coverage_of(file, site, subject, depth=is_release)
        function = function_around(each.site)
        is_sweep = function is not None and function.owner in homes and in_loop(each.site)
        is_beside = function == function_around(node) and in_loop(each.site)
        if is_dropped and not (is_sweep or is_beside):
            each = each._replace(coverage=Coverage.NONE)
        elif is_beside:
            each = each._replace(coverage=Coverage.ALL)
        elif each.coverage is Coverage.NONE and _leaves_project(file, values):
            each = each._replace(coverage=Coverage.SINGLE)
        elif _is_other_member(file, each, values):
            each = each._replace(coverage=min(each.coverage, Coverage.SINGLE))
        found.append(each)
    return max(found, key=lambda each: each.coverage, default=None)


def _is_dropped(file: CppFile, construction: Construction, made: Type, values: list[Node]) -> bool:
    """No pointer to it leaves the function, so only a sweep of the arena can find it."""
    storage = construction.storage and object_of(construction.storage)
    if storage and not isinstance(storage, Call) and not file.types.object_type(storage).record:
        return False
    if storage and file.types.object_type(storage).name == made.name:
        return False
    for value in values:
        outer, target = value.parent, target_of(value)
        variable = named_variable(file, target) if target else None
        is_used = outer and outer.kind in (
            "expression_statement",
            "field_expression",
            "condition_clause",
        )
        if not (is_used or (variable and is_local(variable))):
            return False
    methods = (method for base in made.lineage() if base.record for method in base.record.methods)
    selves = (this for method in methods for this in method.find("this"))
    return construction.is_only_returned and not any(map(consumer, selves))


def _leaves_project(file: CppFile, values: list[Node]) -> bool:
    """It is returned to callers out of sight, who may release it too."""
    makers = (function_around(value) for value in values if is_returned(value))
    return any(maker and not calls_to(file, maker)[0] for maker in makers)


def _is_other_member(file: CppFile, destruction: Destruction, values: list[Node]) -> bool:
    """An owner destroys one of its pointers, and the object is put in another."""
    if destruction.subject is None or in_loop(destruction.site):
        return False
    destroyed = file.types.variable(destruction.subject)
    targets = [file.types.variable(target) for target in map(target_of, values) if target]
    members = [variable for variable in targets if variable and is_member(variable)]
    is_sibling = destroyed and any(
        m.declaration.parent == destroyed.declaration.parent for m in members
    )
    return bool(is_sibling) and destroyed not in members


def _destructor_sites(
    file: CppFile, construction: Construction, made: Type
) -> Iterator[tuple[Node, Node | None]]:
    """Each place that may destroy an object of the type, with the expression for that object."""
    names = {base.short_name for base in made.lineage()}
    names = set(filter(str.isidentifier, (*names, construction.spelling.rpartition("::")[2])))
    for call in (call for name in sorted(names) for call in _named_calls(file, name, made)):
        yield call, call.receiver
    for site, subject in file.once(_destroyed_subjects):
        if file.types.object_type(subject).short_name in names:
            yield site, subject
    for record in filter(None, dict.fromkeys((construction.arena.record, construction.container))):
        for method in file.calls.defined(file.calls.all_methods(record)):
            if not any(placements_in(method)):  # which would only be moving its elements
                own = (call for call in destructor_calls(method) if function_around(call) == method)
                generic = ("", "value_type", *method.generics)
                yield from ((c, subject_of(c)) for c in own if destroyed_name(c) in generic)


def _named_calls(file: CppFile, name: str, made: Type) -> Iterator[Call]:
    """`p->~Name()`, in any file that can see the type."""
    is_private = name == made.short_name and (made.record is None or file.is_here(made.record))
    is_private = is_private and not file.is_header
    paths = [] if is_private else file.files.anywhere(f"~{name}")
    for tree in dict.fromkeys((file.tree, *map(file.files.tree, paths))):
        for word in tree.mentions(name):
            if tree.prepared.text[: word.start].rstrip().endswith("~"):
                around = (outer for outer in word.ancestors() if isinstance(outer, Call))
                if (call := next(around, None)) and destroyed_name(call) == name:
                    yield call


def _is_handed_over(file: CppFile, value: Node, is_plain_new: bool) -> bool:
    """To a wrapper, a function or a lambda that runs its destructor."""
    if any(destructor_calls(statement_around(value))):
        return True
    if taken := consumer(value):
        taker = taken[0]
        if isinstance(taker, Call) and listed(taker.identifier, file.facts.destructor_registrars):
            return True
        companions = (f for given in arguments_of(taker) for f in file.calls.callables(given))
        helpers = file.calls.defined((*companions, *file.calls.signatures(taker)))
        if any(any(destructor_calls(helper)) for helper in helpers):
            return True
    holders = list(_holders(file, value))
    owns_it = is_plain_new and any(holder.is_among(file.facts.smart_pointers) for holder in holders)
    return owns_it or any(destroys_what_it_holds(file, holder) for holder in holders)


def _holders(file: CppFile, value: Node) -> Iterator[Type]:
    """The types of whatever receives the value."""
    types = file.types
    if taken := consumer(value):
        taker = taken[0]
        receiver = taker.receiver if isinstance(taker, Call) else None
        yield from filter(None, [types.of(receiver) if receiver else types.constructed(taker)])
        if taker.kind == "initializer_list":
            yield from _holders(file, taker)
    if target := target_of(value):
        yield types.of_variable(target) if isinstance(target, Variable) else types.of(target)
    if is_returned(value) and (function := function_around(value)):
        yield types.result_of(function)


def _destroyed_subjects(file: CppFile) -> list[tuple[Node, Node]]:
    """Each `p` of `delete p`, `destroy_at(p)`, or a template that destroys its argument."""
    root = file.tree.root
    subjects = [(deletion, deletion.children[-1]) for deletion in root.find("delete_expression")]
    for call in (call for call in root.find("call_expression") if isinstance(call, Call)):
        if call.identifier in ("destroy_at", "destroy_n", "destroy") or _is_destroyer(file, call):
            subjects += [(call, given) for given in call.arguments]
    return subjects


def _is_destroyer(file: CppFile, call: Call) -> bool:
    if call.identifier not in file.once(_destroyer_names):
        return False
    return any(any(destructor_calls(function)) for function in file.calls.definitions(call))


def _destroyer_names(file: CppFile) -> set[str]:
    trees = map(file.files.tree, file.files.naming(file.tree.path, "template"))
    return {
        name for tree in trees if not file.files.is_library(tree.root) for name in _destroyers(tree)
    }


def _destroyers(tree: Tree) -> frozenset[str]:
    text = tree.prepared.text
    functions = tree.functions if "~" in text or "destroy" in text else []
    return frozenset(f.identifier for f in functions if any(destructor_calls(f)) and f.generics)
