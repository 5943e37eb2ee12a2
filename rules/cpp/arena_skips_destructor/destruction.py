"""Whether anything runs the destructor of an object that an arena holds."""

from __future__ import annotations

from collections.abc import Iterator

from lintlife.core.names import listed
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import carriers, is_returned, target_of
from lintlife.cpp.syntax.constructs import Call, Variable, function_around
from lintlife.cpp.syntax.expressions import arguments_of, consumer, statement_around
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.tree import Tree
from lintlife.cpp.types.model import Type

from .allocators import destroyed_name, destructor_calls
from .constructions import Construction

_DEEPEST_WRAPPER = 3


def is_destroyed(file: CppFile, construction: Construction, made: Type) -> bool:
    names = {base.short_name for base in made.lineage()} | {
        construction.spelling.rpartition("::")[2]
    }
    names = {name for name in names if name.isidentifier()}
    is_plain_new = construction.node.kind == "new_expression" and not construction.node.field(
        "placement"
    )
    return (
        any(_is_named_in_a_call(file, name, made) for name in sorted(names))
        or any(
            _is_handed_over(file, value, is_plain_new)
            for value in carriers(file, construction.node)
        )
        or any(
            file.types.object_type(subject).short_name in names
            for subject in file.once(_destroyed_subjects)
        )
    )


def _is_named_in_a_call(file: CppFile, name: str, made: Type) -> bool:
    """`p->~Name()`, in any file that can see the type."""
    is_private = name == made.short_name and (made.record is None or file.is_here(made.record))
    is_private = is_private and not file.is_header
    paths = [] if is_private else file.files.anywhere(f"~{name}")
    for tree in (file.tree, *map(file.files.tree, paths)):
        for word in tree.mentions(name):
            around = (outer for outer in word.ancestors() if isinstance(outer, Call))
            if tree.prepared.text[: word.start].rstrip().endswith("~") and (
                call := next(around, None)
            ):
                if destroyed_name(call) == name:
                    return True
    return False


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
    return owns_it or any(_destroys(file, holder, 0) for holder in holders)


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


def _destroys(file: CppFile, holder: Type, depth: int) -> bool:
    if holder.is_indirect or depth > _DEEPEST_WRAPPER:
        return False
    if holder.is_among(file.facts.destroying_wrappers):
        return True
    if holder.record and (holder.record.generics or depth):
        methods = (*file.calls.methods(holder, "operator()"), file.calls.destructor(holder.record))
        if any(any(destructor_calls(method)) for method in file.calls.defined(methods)):
            return True
    return any(_destroys(file, argument, depth + 1) for argument in holder.arguments)


def _destroyed_subjects(file: CppFile) -> list[Node]:
    """Each `p` of `delete p`, `destroy_at(p)`, or a template that destroys its argument."""
    root = file.tree.root
    subjects = [deletion.children[-1] for deletion in root.find("delete_expression")]
    for call in (call for call in root.find("call_expression") if isinstance(call, Call)):
        if call.identifier in ("destroy_at", "destroy_n", "destroy") or _is_destroyer(file, call):
            subjects += call.arguments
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
