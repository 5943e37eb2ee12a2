"""How likely a library call is to fail, and who else will hold its result."""

from dataclasses import dataclass

from lintlife.core.facts import Facts
from lintlife.core.names import listed
from lintlife.core.signatures import Returns, Signature, Trait
from lintlife.cpp.domains.references.execution.state import Cell, Life, Odds, Sign, Source
from lintlife.cpp.paths.terms import Op, Term

_SMALL_NUMBERS = range(-5, 257)  # CPython keeps one of each
FAMILIES = ("PyTuple", "PyList", "PyDict", "PyLong", "PyFloat", "PyBytes", "PyUnicode", "PySlice")
_TEXT_MAKERS = ("PyUnicode_FromString", "PyBytes_FromString")


def sign_of_raising(exception: str, facts: Facts) -> Sign:
    if listed(exception, facts.value_exceptions):
        return Sign.REFUSED
    return Sign.FAILED if listed(exception, facts.type_exceptions) else Sign.RAISED


@dataclass(frozen=True)
class CallOutcomes:
    name: str
    signature: Signature
    arguments: tuple[Term, ...]
    subject: Cell  # the first argument
    facts: Facts
    is_self: bool  # the first argument is the object whose method this is
    is_type_checked: bool  # the function tests that argument for the type that the call needs

    def family(self) -> str:
        """Of the built-in type that it makes, if its name says."""
        if self.name == "Py_BuildValue":
            format_ = self.arguments[0].name if self.arguments else ""
            is_tuple = format_.startswith("(") or (format_.isalpha() and len(format_) > 1)
            return "PyTuple" if is_tuple and self.arguments[0].op is Op.STRING else ""
        if listed(self.name, ("PyObject_Bytes", "PyUnicode_As*String")):
            return "PyBytes"
        prefix, _, verb = self.name.partition("_")
        made = prefix if verb.startswith(("New", "From", "Pack")) else f"Py{verb}"
        return made if made in FAMILIES and prefix in (made, "PySequence") else ""

    def type_test(self) -> int | None:
        """The answer, if it asks for the type of an object whose type is known."""
        asked, _, verb = self.name.partition("_")
        is_known = self.subject.family and asked in FAMILIES and verb == "Check"
        return int(asked == self.subject.family) if is_known else None

    def checks_fixture(self) -> bool:
        """Whether it makes sure of the type of something that was looked up in a module."""
        is_test = self.name.endswith(("_Check", "_CheckExact", "_IsSubtype"))
        origin = self.subject.origin
        is_result = origin is not None and origin.name.startswith(("PyLong_", "PyObject_Call"))
        is_fixture = self.subject.source is Source.NEW and self.subject.life is Life.LASTING
        return is_test and is_fixture and not is_result

    def life(self) -> Life:
        traits = self.signature.traits
        if Trait.LASTING in traits:
            return Life.LASTING
        if Trait.SHARED in traits:
            is_lasting = "Attr" in self.name and self.subject.life is Life.LASTING
            return Life.LASTING if is_lasting else Life.SHARED
        methods = [
            a.name for a in self.arguments[1:2] if a.op is Op.STRING and "Method" in self.name
        ]
        is_none = any(method in self.facts.resultless_methods for method in methods)
        is_small = self.name.startswith("PyLong_") and self.subject.range.only in _SMALL_NUMBERS
        return Life.LASTING if is_none or is_small or self._is_cached() else Life.FRESH

    def _is_cached(self) -> bool:
        """CPython keeps one empty tuple, and one of each string of up to one character."""
        if self.name in _TEXT_MAKERS and self.arguments:
            return self.arguments[0].op is Op.STRING and len(self.arguments[0].name) <= 1
        return self.name == "PyTuple_New" and self.subject.range.only == 0

    def of_failure(self) -> Odds:
        if Trait.ALLOCATES in self.signature.traits:
            return Odds.NO_MEMORY
        is_sure = Trait.INFALLIBLE in self.signature.traits or self._is_fixed()
        return Odds.BROKEN if is_sure else Odds.ORDINARY

    def of_raising(self) -> Odds:
        """Of a path that comes to a call which sets an exception."""
        if self.signature.traits & {Trait.ALLOCATES, Trait.INFALLIBLE}:
            return self.of_failure()
        exception = self.arguments[0].name if self.arguments else ""
        if not listed(exception, self.facts.improbable_exceptions):
            return Odds.ORDINARY
        return Odds.NO_MEMORY if "Memory" in exception else Odds.BROKEN

    def sign_of_failure(self) -> Sign | None:
        """None if its result does not show a failure."""
        is_silent = self.signature.returns is Returns.UNKNOWN
        return None if is_silent or Trait.MAY_END in self.signature.traits else Sign.FAILED

    def failure(self, result: int) -> tuple[int, Odds] | None:
        """For a cell that is `result` if the call has failed."""
        odds = self.of_failure()
        return (result, odds) if odds and Trait.MAY_END not in self.signature.traits else None

    def _is_fixed(self) -> bool:
        """Whether nothing that a user supplies can make it fail."""
        subject, returns = self.subject, self.signature.returns
        if self.name == "PyObject_GetAttrString" and self.is_self:
            return True
        is_made_here = subject.source is Source.NEW and subject.life is Life.FRESH
        if self.is_type_checked and self.name in ("PyBytes_AsString", "PyByteArray_AsString"):
            return True
        if returns is Returns.POINTER:  # of an object that was just encoded
            maker = subject.origin.name if subject.origin else ""
            return is_made_here and maker.startswith("PyUnicode_")
        if self.name == "PyBytes_AsStringAndSize":  # without a size, it refuses a null byte
            is_bytes = subject.family == "PyBytes" or self.is_type_checked
            return is_bytes and self.arguments[-1].op is not Op.CONSTANT
        if returns is Returns.STATUS:
            return is_made_here and not self.signature.is_counting
        has_arguments = any(a.number or a.op is not Op.CONSTANT for a in self.arguments[1:])
        is_bare_call = returns is Returns.NEW and subject.life is Life.LASTING and not has_arguments
        return is_bare_call or (self.life() is Life.LASTING and bool(self.signature.traits))
