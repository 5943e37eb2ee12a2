"""Bound classes that hold Python objects where the collector cannot see them."""

from collections.abc import Iterator

from lintlife.core.evidence import Harm, Step
from lintlife.core.rule import Hazard
from lintlife.cpp.domains.bindings import registrations_in
from lintlife.cpp.file import CppFile
from lintlife.cpp.types.model import Type

# How each library lets a class have the collector's slots.
_SLOT_OPTIONS = {"pybind11": "custom_type_setup", "nanobind": "type_slots"}
_OPEN_HANDLES = ("object", "function", "callable", "list", "dict")


def hidden_members(file: CppFile) -> Iterator[Hazard]:
    option = _SLOT_OPTIONS.get(file.binding_library)
    for bound in registrations_in(file, file.tree) if option else ():
        if any(word.text == option for word in bound.options):
            continue
        members = (p for base in bound.type.lineage() for p in base.parts if not p.is_base)
        held = next((p for p in members if _may_refer_back(file, p.type)), None)
        if held and held.site:
            yield Hazard(
                f"a cycle through `{bound.type.short_name}::{held.name}` is never collected",
                at=bound.site,
                label="gives the class no `tp_traverse`",
                trail=(Step(held.site, "holds a Python object"),),
                harm=Harm.unseen("nothing shows that the member refers back to the instance"),
                help=f"give the class `tp_traverse` and `tp_clear` with `{option}`",
            )


def _may_refer_back(file: CppFile, member: Type) -> bool:
    """A handle to anything at all, or a standard container of them."""
    facts = file.facts
    if member.is_among(facts.handle_types):
        return member.short_name in _OPEN_HANDLES
    is_container = member.is_among(facts.memory_owners, facts.inline_wrappers)
    return is_container and any(_may_refer_back(file, inner) for inner in member.arguments)
