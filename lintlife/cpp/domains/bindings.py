"""What a file exports to Python."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from lintlife.core.evidence import Harm, Site
from lintlife.core.finding import Location
from lintlife.core.names import listed
from lintlife.cpp.syntax.constructs import Call, Function, Variable
from lintlife.cpp.syntax.expressions import arguments_of, head, object_of, unwrapped
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.tree import Tree
from lintlife.cpp.types.declarations import Alias
from lintlife.cpp.types.model import Form, Type
from lintlife.cpp.types.program import Program

Style = Literal["wrapper", "registry", "table"]
Role = Literal["function", "constructor", "getter", "setter", "field"]

DEFINERS = ("def", "def_*", "add_property")
_CLASSES = ("class_", "classh")
_CONSTRUCTORS = ("init", "init_alias", "new_")
_PROPERTIES = ("def_prop*", "add_property")
_FIELDS = ("def_readwrite", "def_rw")
_NOT_METHODS = ("def_static", "def_submodule", "def_buffer", "def_*_static")
_NAMES = ("identifier", "type_identifier")


@dataclass(frozen=True)
class Binding:
    name: str  # empty for a constructor
    header: Site  # its start, as far as the name: a lambda can be pages long
    target: Node
    style: Style
    role: Role = "function"
    extras: tuple[Node, ...] = ()  # policies and annotations
    call: Call | None = None
    owner: Node | None = None  # the start of its chain of calls

    @property
    def site(self) -> Location:
        """The same, whichever check came upon the binding."""
        return self.header.locate()


def bindings(program: Program) -> Iterator[Binding]:
    tree, facts = program.tree, program.facts
    yield from bindings_in(program, tree)
    for call in tree.calls_to(*_CLASSES):
        for made in filter(_constructor, call.arguments):
            yield _with_policy(
                Binding("", head(call), made, "wrapper", "constructor", (), call, call)
            )
    for call in tree.calls_to(*facts.registry_macros, *facts.registries):
        chained = (access := call.parent) and access.kind == "field_expression" and access.parent
        given = call.arguments[1:] or (chained.arguments if isinstance(chained, Call) else [])
        if call.arguments and (name := call.arguments[0].string) and given:
            yield Binding(name, call.name.through(call.arguments[0]), given[0], "registry")
    flags = (
        flag for word in tree.words if word.startswith("METH_") for flag in tree.mentions(word)
    )
    rows = (next((n for n in f.ancestors() if n.kind == "initializer_list"), None) for f in flags)
    for row in sorted(set(filter(None, rows)), key=lambda row: row.start):
        cells = [
            cell.field("value") if cell.kind == "initializer_pair" else cell
            for cell in row.children
        ]
        if len(cells) > 2 and cells[0] and cells[1] and (name := cells[0].bare.string):
            yield Binding(name, cells[0], cells[1], "table")


def bindings_in(program: Program, tree: Tree) -> Iterator[Binding]:
    """What the calls of `def` and its kin export, in any file."""
    roots: dict[Node, Node] = {}
    for call in tree.calls_to(
        *(w for w in tree.words if w[:3] in ("def", "add") and listed(w, DEFINERS))
    ):
        receiver = call.receiver
        roots[call] = root = (roots.get(receiver) or _root(receiver)) if receiver else call
        yield from _defined(call, root, program.facts.registries)


def _root(chain: Node) -> Node:
    while isinstance(chain := unwrapped(chain), Call) and chain.receiver:
        chain = chain.receiver
    return chain


def _constructor(argument: Node) -> Call | None:
    """Boost.Python puts the policy behind it, as a subscript."""
    made = argument.field("argument") if argument.kind == "subscript_expression" else argument
    return made if isinstance(made, Call) and made.identifier in _CONSTRUCTORS else None


def _defined(call: Call, root: Node, registries: tuple[str, ...]) -> Iterator[Binding]:
    if not call.arguments:
        return
    first, *rest = call.arguments
    header = call.name.through(first)
    if _constructor(first):
        yield _with_policy(
            Binding("", header, first, "wrapper", "constructor", tuple(rest), call, root)
        )
    elif (name := first.string) is not None and rest:
        is_registry = "." in name or (isinstance(root, Call) and root.identifier in registries)
        binding = Binding(
            name, header, rest[0], "registry" if is_registry else "wrapper", call=call, owner=root
        )
        if listed(call.identifier, _PROPERTIES):
            is_writable = not call.identifier.removesuffix("_static").endswith(("_ro", "_readonly"))
            extras = tuple(rest[1 + is_writable :])
            yield _with_policy(replace(binding, role="getter", extras=extras))
            for setter in rest[1 : 1 + is_writable]:
                yield _with_policy(replace(binding, target=setter, role="setter", extras=extras))
        else:
            role: Role = "field" if call.identifier in _FIELDS else "function"
            yield _with_policy(replace(binding, role=role, extras=tuple(rest[1:])))


def _with_policy(binding: Binding) -> Binding:
    """Takes in the extras that are written around the target."""
    target = binding.target
    if target.kind == "subscript_expression" and (made := _constructor(target)):
        return replace(binding, target=made, extras=(*binding.extras, target.children[-1]))
    if isinstance(target, Call) and target.identifier in ("cpp_function", "make_function"):
        return replace(binding, extras=(*binding.extras, *target.arguments[1:]))
    return binding


def policy_words(program: Program, extra: Node, depth: int = 0) -> Iterator[Node]:
    """The names in an extra, and in what each alias or variable among them stands for."""
    for word in (n for n in (extra, *extra.find(*_NAMES)) if n.kind in _NAMES):
        yield word
        is_plain = (outer := word.parent) is not None and outer.kind != "qualified_identifier"
        for entity in program.names.find(word) if is_plain and depth < 3 else ():
            meanings = [entity.target] if isinstance(entity, Alias) else []
            meanings += [entity.type, *entity.arguments] if isinstance(entity, Variable) else []
            for meaning in filter(None, meanings):
                yield from policy_words(program, meaning, depth + 1)


def bound_class(program: Program, binding: Binding) -> Type | None:
    """The `T` of the `class_<T>` to which a method belongs."""
    if binding.owner is None or (binding.call and listed(binding.call.identifier, _NOT_METHODS)):
        return None
    root, types = _made_by(program, binding.owner), program.types
    if isinstance(root, Call) and root.identifier in _CLASSES and root.generics:
        return types.read(root.generics[0])
    wrappers = (t for t in types.of(root).lineage() if t.short_name in _CLASSES and t.arguments)
    return next((wrapper.arguments[0] for wrapper in wrappers), None)


def class_name(program: Program, binding: Binding) -> str | None:
    """Python's name for the class to which a method belongs, if it is spelled out."""
    if binding.owner is None or bound_class(program, binding) is None:
        return None
    made = _made_by(program, binding.owner)
    given = arguments_of(program.types.variable(made) or made)
    index = 0 if program.binding_library == "boost::python" else 1  # the others take a scope first
    return given[index].string if index < len(given) else None


def _made_by(program: Program, root: Node) -> Node:
    """For a variable that is set to a chain of calls, the first of them."""
    variable = program.types.variable(root)
    if variable and len(variable.arguments) == 1 and isinstance(variable.arguments[0], Call):
        return _root(variable.arguments[0])
    return root


class Registration(NamedTuple):
    """A `class_<T, ...>`."""

    site: Node
    type: Type
    options: list[Node]  # the names in its other template arguments, and in its extras
    own_holder: Type | None  # one that is not a standard pointer with the standard deleter


def registrations_in(program: Program, tree: Tree, name: str = "") -> Iterator[Registration]:
    """With a name, only those that spell it."""
    for word in (word for spelling in _CLASSES for word in tree.mentions(spelling)):
        given = (outer := word.parent) and outer.field("arguments")
        if not given or not given.children or name not in given.children[0].text:
            continue
        first, *rest = given.children
        bound = program.types.read(first)
        made = next(
            (n for n in word.ancestors() if isinstance(n, Call) or n.kind == "declaration"), word
        )
        extras = made.arguments if isinstance(made, Call) else [made]
        options = [found for part in (*rest, *extras) for found in policy_words(program, part)]
        bases = {base.name for base in bound.lineage()}
        holders = (
            other
            for other in map(program.types.read, rest)
            if other.arguments and other.arguments[0].name == bound.name and other.name not in bases
        )
        standard = program.facts.smart_pointers
        own = (h for h in holders if len(h.arguments) > 1 or not h.is_among(standard))
        yield Registration(word, bound, options, next(own, None))


def registrations(program: Program, bound: Type) -> Iterator[Registration]:
    """Those of a class, in this file first."""
    files, name = program.files, bound.short_name

    def trees() -> Iterator[Tree]:
        yield program.tree
        binding = {path for word in _CLASSES for path in files.anywhere(word)}
        paths = [path for path in files.anywhere(name) if path in binding]
        yield from map(files.tree, paths)

    for tree in trees() if name else ():
        yield from (r for r in registrations_in(program, tree, name) if r.type.name == bound.name)


def unresolved_name(program: Program, binding: Binding) -> Node | None:
    """Of a method whose class the declarations cannot tell."""
    name = object_of(binding.target)
    if not (name.scopes and program.is_here(name)):
        return None
    owner = program.types.qualifier(name)
    is_open = any(base.form is Form.UNKNOWN for base in owner.lineage()) and not owner.is_dependent
    return name.last_name if is_open and not program.names.find(name) else None


def implementations(program: Program, binding: Binding) -> list[Function]:
    """As they are declared. For `init<...>`, the constructors that it can reach."""
    target = binding.target
    if binding.role != "constructor" or not isinstance(target, Call):
        found = program.calls.callables(target)
        if not (found or program.setup.missing) and (name := unresolved_name(program, binding)):
            return list(filter(None, [program.compiler.function_named(name)]))
        return found
    factories = [
        given for given in target.arguments if not target.generics and given.string is None
    ]
    if factories:
        return program.calls.callables(factories[0])
    owner = bound_class(program, binding)
    given = [program.types.read(written) for written in target.generics]
    return program.calls.constructors(owner, given) if owner else []


def settled(
    program: Program, binding: Binding, is_hazardous: Callable[[Function], object]
) -> tuple[list[Function], Harm]:
    """The definitions that it may run. libclang chooses among overloads that differ."""
    declared = implementations(program, binding)

    def differ() -> bool:
        return len({any(map(is_hazardous, program.calls.defined([f]))) for f in declared}) > 1

    if len(declared) > 1 and differ():
        target = object_of(binding.target)
        while isinstance(target, Call) and target.arguments:
            target = object_of(target.arguments[0])
        declared = program.compiler.chosen(target.last_name, declared)
        if differ():
            return program.calls.defined(declared), Harm.unseen(
                "it is not known which overload is bound"
            )
    return program.calls.defined(declared), Harm.shown()
