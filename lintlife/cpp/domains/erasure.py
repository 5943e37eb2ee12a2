"""Which types can own a Python object although they name none."""

from lintlife.core.evidence import Trail
from lintlife.cpp.domains.ownership import Owned, Ownership, Owns
from lintlife.cpp.syntax.constructs import Record
from lintlife.cpp.types.model import Form, Part, Type
from lintlife.cpp.types.program import Program


class Erasure(Ownership):
    """Only what is stored in such a place says what it owns."""

    _counts_generics = True

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._answers: dict[Type, bool] = {}

    def may_hold(self, found: Type) -> bool:
        if (value := found.value) not in self._answers:
            self._answers[value] = any(self._walk(value, (), set()))
        return self._answers[value]

    def _as_a_whole(self, current: Type, parts: tuple[Part, ...]) -> list[Owned] | None:
        facts = self._facts
        if current.is_among(facts.exit_safe_types, facts.non_owners, facts.borrowed_handle_types):
            return []
        is_erased = current.is_among(facts.callable_types, facts.erased_types)
        if current.is_among(facts.smart_pointers) and current.arguments:
            target = current.arguments[0]
            # It may point to an object of a derived class, or of any.
            is_erased = target.record is not None or (target.form, target.name) in _VOID
        return [Owned(Owns.CALLABLE, current, parts)] if is_erased else None

    def _is_worth_reading(self, record: Record) -> bool:
        return not self._program.files.is_library(record)

    def _by_destructor(self, record: Record) -> tuple[Owns, Trail] | None:
        return None


_VOID = ((Form.PLAIN, "void"), (Form.PLAIN, ""))  # libclang's plain types have no names
