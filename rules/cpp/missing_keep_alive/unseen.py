"""What a constructor that is out of sight is likely to keep, by the types that it is given."""

from collections.abc import Iterator

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.cpp.domains.bindings import Binding
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import only_value
from lintlife.cpp.syntax.constructs import Call, Function
from lintlife.cpp.syntax.expressions import arguments_of, returned
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, Type

from .addresses import Place
from .arguments import Passed, passed_as
from .keepers import Kept


def kept_by_unseen(
    file: CppFile, binding: Binding, owner: Type, factories: list[Function]
) -> Iterator[tuple[str, Kept]]:
    """Each with the words for the argument."""
    written = binding.target.generics if isinstance(binding.target, Call) else []
    for position, given in enumerate(written, 2):
        if kept := _guess(file, owner, given, file.types.read(given), position):
            yield f"its `{given}` argument", kept
    for factory in factories:
        made = (only_value(file, result) for result in returned(factory))
        handed = [a for node in made if _makes(node, owner) for a in arguments_of(node)]
        variables = [file.types.variable(argument) for argument in handed]
        for position, parameter in enumerate(factory.parameters, 2):
            if parameter in variables and parameter.bare.text in (a.bare.text for a in handed):
                found = file.types.of_variable(parameter)
                if kept := _guess(file, owner, parameter.declaration, found, position):
                    yield f"`{parameter.identifier}`", kept


def _makes(node: Node, owner: Type) -> bool:
    if isinstance(node, Call):
        is_factory = node.identifier in ("make_unique", "make_shared") and node.generics
        written: Node | None = node.generics[0] if is_factory else node.callee
    else:
        written = node.field("type") if node.kind == "new_expression" else None
    return written is not None and written.last_name.text == owner.short_name


def _guess(file: CppFile, owner: Type, written: Node, found: Type, position: int) -> Kept | None:
    if passed_as(file, found) is not Passed.INSTANCE or found.arguments[0].name == owner.name:
        return None
    if found.form is Form.POINTER:
        label = "a raw pointer to an object that Python owns"
    elif _implements_interface(found.value):
        label = "implements an interface, so it may be kept to be called back"
    elif any(child.text == "const" for child in written.children):
        return None
    else:
        label = "a reference to an object that Python owns"
    harm = Harm.unseen("the constructor is out of sight, and may only use the argument")
    return Kept(Place(position), (Step(written, label, Basis.GUESSED),), harm)


def _implements_interface(found: Type) -> bool:
    """It overrides methods of a base that is out of sight, which cannot copy it."""
    has_unseen_base = any(base.form is Form.UNKNOWN for base in found.lineage())
    return has_unseen_base and bool(found.record and any(found.record.find("virtual_specifier")))
