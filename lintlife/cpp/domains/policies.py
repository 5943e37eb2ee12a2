"""What a binding's extras say about lifetimes, in any of the libraries' spellings."""

from functools import cached_property

from lintlife.core.evidence import Harm, Step
from lintlife.cpp.domains.bindings import Binding, policy_words
from lintlife.cpp.domains.guards import Change, Guards
from lintlife.cpp.syntax.constructs import Call
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form
from lintlife.cpp.types.program import Program

_TIES = ("keep_alive", "with_custodian_and_ward", "with_custodian_and_ward_postcall")
_PLAIN_REFERENCES = ("reference", "reference_existing_object")
_LENDING = (*_PLAIN_REFERENCES, "reference_internal", "return_internal_reference", "copy", "move")
_ADOPTIONS = {"take_ownership", "manage_new_object"}
# The types stand for a policy whose value is not known.
_OTHER_POLICIES = {
    *("reference", "reference_internal", "automatic_reference", "copy", "move", "none"),
    *("return_value_policy", "rv_policy"),
}


class Policies:
    """Positions are `keep_alive`'s: 0 is the result, 1 the instance, 2 the first argument."""

    def __init__(self, program: Program, binding: Binding) -> None:
        self._program = program
        self._binding = binding

    @cached_property
    def _words(self) -> list[Node]:
        return [w for extra in self._binding.extras for w in policy_words(self._program, extra)]

    @cached_property
    def _ties(self) -> list[tuple[int | None, ...]]:
        """None for a position that is not a plain number."""
        found: list[tuple[int | None, ...]] = []
        for word in self._words:
            given = (outer := word.parent) and outer.field("arguments")
            numbers = tuple(argument.integer for argument in given.children) if given else ()
            if word.text in _TIES and not self._is_ignored(word):
                found.append(numbers[:2])
            elif word.text == "return_internal_reference":
                found.append((0, *(numbers or (1,))[:1]))
        return found

    def _is_ignored(self, tie: Node) -> bool:
        """pybind11 drops one that is given to a property, rather than to its accessor."""
        call = self._binding.call
        given = call.arguments if call and call.identifier.startswith("def_property") else []
        return any(tie in extra for extra in given if _is_tie(extra))

    def keeps(self, nurse: int, patient: int | None = None) -> bool:
        """With no patient, any."""
        return any(
            len(tie) < 2
            or (tie[0] in (nurse, None) and (patient is None or tie[1] in (patient, None)))
            for tie in self._ties
        )

    @property
    def returns_reference(self) -> bool:
        """One that ties nothing."""
        return any(word.text in _PLAIN_REFERENCES for word in self._words)

    @property
    def adopted_results(self) -> tuple[Form, ...]:
        """The forms of result that Python will delete."""
        binding, library = self._binding, self._program.binding_library
        words = {word.text for word in self._words}
        if words & _ADOPTIONS:
            return Form.POINTER, Form.REFERENCE
        if library == "boost::python" or (words & _OTHER_POLICIES and "automatic" not in words):
            return ()
        # pybind11 gives a getter a reference policy only if it wraps the getter itself.
        is_wrapped = isinstance(made := binding.target, Call) and made.identifier == "cpp_function"
        is_adopting = binding.role in ("function", "constructor") or (
            binding.role == "getter" and is_wrapped and library == "pybind11"
        )
        return (Form.POINTER,) if is_adopting else ()

    @property
    def leaves_results(self) -> bool:
        """Whether Python is known not to delete a pointer that the function returns."""
        if self.adopted_results or self._binding.role not in ("function", "getter"):
            return False
        words = {word.text for word in self._words}
        has_default = self._binding.role == "getter" and words.isdisjoint(_OTHER_POLICIES)
        is_boost = self._program.binding_library == "boost::python"
        return not words.isdisjoint(_LENDING) or (has_default and not is_boost)

    def releasing_guard(self, guards: Guards) -> Node | None:
        """The extra that gives up the GIL for the whole call."""
        for extra in self._binding.extras:
            for word in (w for w in policy_words(self._program, extra) if w.text == "call_guard"):
                given = (outer := word.parent) and outer.field("arguments")
                types = map(self._program.types.read, given.children if given else ())
                changes = [change for found in types if (change := guards.of_type(found))]
                if changes[-1:] == [Change.GIVES_UP]:
                    return extra
        return None

    @property
    def unread_extra(self) -> Harm:
        """A name that nothing in sight declares may be any policy or guard."""
        for extra in self._binding.extras:
            is_tag = isinstance(extra, Call) and all(a.integer is not None for a in extra.arguments)
            name = extra.callee if isinstance(extra, Call) and is_tag else extra
            is_unknown = name.kind == "identifier" and not self._program.names.find(name)
            if is_unknown or extra.kind == "parameter_pack_expansion":
                return Harm.unseen("an extra is out of sight", Step(extra, "may be a policy"))
        return Harm.shown()


def _is_tie(extra: Node) -> bool:
    return isinstance(extra, Call) and extra.identifier in _TIES
