"""A new reference is neither released, returned nor stored on some path.

## Why it matters

The object is never freed, and neither is anything that it holds. The usual causes are an early
`return` or `continue`, a variable that is overwritten, and a fresh object passed straight to a call
that takes its own reference, such as `PyList_Append`. Each call then leaks a little, and no Python
tool shows who holds the objects.

## Example

```cpp
#include <Python.h>

PyObject *names(PyObject *self, PyObject *item) {
  PyObject *name = PyObject_GetAttrString(item, "name");
  if (!name) return NULL;
  return Py_BuildValue("[O]", name);
}
```

## Use instead

```cpp
#include <Python.h>

PyObject *names(PyObject *self, PyObject *item) {
  PyObject *name = PyObject_GetAttrString(item, "name");
  if (!name) return NULL;
  return Py_BuildValue("[N]", name);  // N takes the reference over
}
```

## Confidence

- High: the leak is on a path that succeeds, or that refuses a value, as with `ValueError`.
- Medium: any other error exit; an object that may live on anyway, such as a class's name, or a
  Python call's result that is read only as a number; an owning field that is overwritten, or a
  member that its C++ class's destructor releases; a reference that a helper takes as a `handle`
  and passes on to unread code; code for another platform or version.
- Low: module set-up and other code that runs once; a path on which an allocation has failed; an
  object that lives until exit, such as a module or `None`; an argument, attribute or dtype that
  only an error leaks; an increment that may be meant to keep the object; a release under a
  condition which may say whether the object is owned; the result of a Python call that is thrown
  away, or only asked for its truth.

## Not reported

- A reference that is passed to a function which lintlife cannot read. One that such a function
  returns is reported at low confidence, if another path releases it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.finding import Effect
from lintlife.core.names import listed, words_in
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.cpp.domains.references.diagnostics.faults import Found, callee_of
from lintlife.cpp.domains.references.execution.refcounts import Fault
from lintlife.cpp.domains.references.execution.state import Cell, Life, Source
from lintlife.cpp.domains.references.execution.witnesses import Occasion
from lintlife.cpp.domains.references.model import TRIGGERS, References, references_of
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.terms import Op, Term, type_name
from lintlife.flow.graph import Kind

from .conditional_steals import conditional_steal
from .lent_handles import leaks_past_handles
from .members import overwritten_members
from .presumed import presumed_leaks

_TRUTH_TESTS = {"PyObject_IsTrue", "PyObject_Not"}
_NUMBER_READERS = (*_TRUTH_TESTS, "PyLong_*", "*_Check", "*_CheckExact")
_OF_CLASSES = {"__class__", "__module__", "__name__", "__qualname__", "__doc__"}
_LOOK_UPS = ("*GetAttr*", "*GetOptionalAttr*", "*GetItemString*")


@rule(effect=Effect.LEAK, triggers=TRIGGERS, low_in_tests=True)
def reference_leak(file: CppFile) -> Verdicts:
    references = references_of(file.project, file.tree.path)
    return references.verdicts(_hazards(references))


def _hazards(references: References) -> Iterator[Hazard]:
    self_releasing = _self_releasing_types(references)
    for found in references.found(Fault.LOST):
        cell = found.event.cell
        if cell.source is not Source.BUFFER and cell.taken and not _is_for_a_field(cell):
            source = cell.origin if cell.source is Source.NEW and cell.origin else cell.taken
            hazard = _lost(found, source, self_releasing)
            is_macros_fault = found.is_within_macro(source)
            origin = references.macro_that_makes(source) if is_macros_fault else None
            yield replace(hazard, origin=origin)
    for found, call in presumed_leaks(references):
        doubt = f"only a release on another path says that {callee_of(call)} gives a new reference"
        yield replace(_lost(found, call, self_releasing), harm=Harm.unseen(doubt))
    for found, call, borrower in leaks_past_handles(references):
        hazard = _lost(found, call, self_releasing)
        guess = Step(borrower.node, "takes a handle, which only borrows", Basis.GUESSED)
        yield replace(hazard, trail=(guess, *hazard.trail))
    for found in references.found(Fault.REPLACED):
        if (store := found.event.at) and (field := found.event.cell.origin):
            yield Hazard(
                f"`{field.node}` is overwritten without releasing what it held",
                at=store.node,
                label="the field may already own a reference",
                harm=_replacement_harm(found, field),
                help="use `Py_XSETREF`, which releases the old value after storing the new one",
            )
    yield from overwritten_members(references)


def _is_for_a_field(cell: Cell) -> bool:
    """An increment through a field or global gives that place its reference."""
    subjects = cell.taken.parts[:1] if cell.taken and cell.source is not Source.NEW else ()
    return any(subject.op is not Op.LOCAL for subject in subjects)


def _self_releasing_types(references: References) -> set[str]:
    """The structs with a method that releases `self`."""
    return {
        type_name(origin.variable)
        for found in references.found(Fault.RELEASED)
        if (origin := found.event.cell.origin) in found.body.parameters[:1]
        and origin
        and origin.variable
    } - {"PyObject"}


def _lost(found: Found, source: Term, self_releasing: set[str]) -> Hazard:
    cell = found.event.cell
    is_new = cell.source is Source.NEW
    harm = found.leak_harm()
    if cell.life >= Life.LASTING or found.type_name == "PyTypeObject":
        harm &= Harm.unseen("the object lives until exit anyway")
    elif not is_new and (found.ends_in_success or not _is_spent_elsewhere(found, source)):
        harm &= Harm.unseen("the increment may be meant to keep the object alive")
    elif found.is_on_error_exit and _is_held_anyway(found, source):
        harm &= Harm.unseen("only an error leaks it, and its owner most likely keeps it anyway")
    elif found.ends_in_success and found.type_name in self_releasing:
        harm &= Harm.unseen("a method of its type releases `self`, and may be meant to end it")
    elif _is_unread(found, source):
        harm &= Harm.unseen("nothing looks at the result, which is most likely `None` or a status")
    elif _is_call(source) and (uses := _uses(found, source)) and uses <= _TRUTH_TESTS:
        harm &= Harm.unseen("only its truth is asked, so it is most likely `True` or `False`")
    elif (number := _number_in(source)) and number.op in (Op.COMPARE, Op.NOT):
        harm &= Harm.unseen("the number is 0 or 1, and CPython keeps one object for each of those")
    borrower = _borrower(found, source)
    if found.name or not borrower:
        subject = f"`{found.name}`" if found.name else f"the result of {callee_of(source)}"
        message = f"{subject} is a new reference that is not released on this path"
        trail = (*found.path(source), found.loss())
        help_ = "release it on every way out, with `Py_DECREF` or an owning wrapper"
    else:
        message = f"the result of {callee_of(source)} is a new reference that nothing releases"
        trail = (Step(borrower.node.field("function") or borrower.node, "does not take it over"),)
        help_ = "keep it in a variable, and release that after the call"
    if found.body.contract.lends_field and cell.is_stored and found.ends_in_success:
        message = f"`{found.name}` has one reference more than the field that keeps it"
        help_ = (
            "remove the increment: the field takes over the new reference, and callers borrow it"
        )
    if taker := conditional_steal(found, source):
        callee = callee_of(taker)
        help_ = (
            f"{callee} takes it over only on success: release it when that call fails"
            f"{', and on each way out before it' if found.name else ', through a variable'}"
        )
        if not found.name:
            message = f"the result of {callee_of(source)} is not released when {callee} fails"
            trail = (Step(taker.node, f"{callee} takes it over only on success"),)
    return Hazard(
        message,
        at=source.node,
        label="gives a new reference" if is_new else "takes a reference",
        basis=Basis.GUESSED if found.body.contract.lends_field else Basis.SEEN,
        # A call with the wrong kind of object is seldom made often enough for a leak to grow.
        proof=found.proof(is_certain=not _may_live_anyway(found, source), up_to=Occasion.BAD_VALUE),
        trail=trail,
        harm=harm,
        cause=found.leak_cause(source),
        help=help_,
    )


def _may_live_anyway(found: Found, source: Term) -> bool:
    """Whether it depends on use if the leak keeps anything that would otherwise be freed."""
    names = (part.name for part in source.parts if part.op is Op.STRING)
    if found.event.cell.source is not Source.NEW or not _OF_CLASSES.isdisjoint(names):
        return True
    if found.helper:
        return found.event.cell.life is not Life.FRESH
    uses = _uses(found, source, found.terms_since(source))
    return _is_call(source) and all(listed(use, _NUMBER_READERS) for use in uses)


def _is_held_anyway(found: Found, source: Term) -> bool:
    """Whether it is the caller's own object, an attribute or a dtype that was looked up."""
    cell = found.event.cell
    if cell.source is not Source.NEW:
        return True
    return listed(source.name, (*_LOOK_UPS, "PyArray_DescrConverter*"))


def _is_unread(found: Found, source: Term) -> bool:
    """Whether it is Python's answer and thrown away, or a helper's number and only tested."""
    if _is_call(source):
        return source.is_discarded
    return bool(found.helper) and found.event.cell.family == "PyLong" and not _uses(found, source)


def _number_in(source: Term) -> Term | None:
    """The C integer, no wider than `long`, from which the call makes an object."""
    is_built = source.name == "Py_BuildValue" and len(source.parts) == 2
    is_narrow = is_built and source.parts[0].name in ("b", "B", "h", "H", "i", "l")
    return (
        source.parts[-1]
        if source.parts and (is_narrow or source.name == "PyLong_FromLong")
        else None
    )


def _is_call(source: Term) -> bool:
    """Whether it calls a Python object."""
    return not {"call", "vectorcall"}.isdisjoint(words_in(source.name))


def _uses(found: Found, source: Term, terms: Iterable[Term] | None = None) -> set[str]:
    """The functions that are given the result, and "" for any other use."""
    return {
        term.name if term.op is Op.CALL else ""
        for term in terms or found.body.all_terms
        if term.op not in (Op.COMPARE, Op.NOT)
        for part in term.parts[term.op in (Op.ASSIGN, Op.DECLARE) :]
        if (part.op is Op.LOCAL and part.name == found.name) or (part is source and not found.name)
    }


def _borrower(found: Found, source: Term) -> Term | None:
    return next((call for call in found.body.calls if source in call.parts), None)


def _is_spent_elsewhere(found: Found, increment: Term) -> bool:
    """Whether the function releases, stores or returns the same variable on another path."""
    body, subject = found.body, (increment.parts or [increment])[0].spelling
    spenders = [c for c in body.calls if (s := body.signatures[c]) and s.spends]
    spenders += [term for term in body.all_terms if term.op is Op.RETURN]
    stored = [
        t.parts[1] for t in body.all_terms if t.op is Op.ASSIGN and t.parts[0].op is not Op.LOCAL
    ]
    return any(
        part.spelling == subject for part in (*stored, *(p for t in spenders for p in t.parts))
    )


def _replacement_harm(found: Found, field: Term) -> Harm:
    owner = field.parts[0].spelling
    tests = (found.body.terms[m.node] for m in found.witness.moves if m.node.kind is Kind.TEST)
    for test in tests:
        if any(t.op is Op.MEMBER and t.parts[0].spelling == owner for t in test.walk()):
            return Harm.unseen(
                "the object's state may show that the field is empty",
                Step(test.node, "tested here"),
            )
    return found.leak_harm()
