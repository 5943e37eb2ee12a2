"""An object is used, returned or released again after its last owned reference has gone.

## Why it matters

The object may already be freed. A second release takes a reference from some other owner, so the
crash comes later and somewhere else. A pointer into the object, such as the result of
`PyBytes_AsString`, dies with it. A call that steals a reference counts as a release, and most steal
even when they fail.

## Example

```cpp
#include <Python.h>

PyObject *boxed(PyObject *self, PyObject *item) {
  PyObject *name = PyObject_GetAttrString(item, "name");
  if (!name) return NULL;
  PyObject *box = Py_BuildValue("(N)", name);
  Py_DECREF(name);
  return box;
}
```

## Use instead

```cpp
#include <Python.h>

PyObject *boxed(PyObject *self, PyObject *item) {
  PyObject *name = PyObject_GetAttrString(item, "name");
  if (!name) return NULL;
  PyObject *box = PyTuple_Pack(1, name);  // takes its own reference
  Py_DECREF(name);
  return box;
}
```

## Confidence

- High: the fault is on a path that succeeds, or that bad input takes.
- Medium: a path that needs another library to fail; one past an unread call that may not come back;
  an object from unread code; code for another platform or version.
- Low: a use of an attribute, an item or a buffer, which its owner most likely still holds; an item
  of a slice or a copy; a path on which an allocation has failed.

## Not reported

- A use while something else is seen to hold the object, such as the container that it was put in.
"""

from collections.abc import Iterator

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.finding import Effect
from lintlife.core.names import listed
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.core.signatures import Role
from lintlife.cpp.domains.references.diagnostics.faults import Found, callee_of
from lintlife.cpp.domains.references.execution.refcounts import Fault
from lintlife.cpp.domains.references.execution.state import Life, Source
from lintlife.cpp.domains.references.model import TRIGGERS, References, references_of
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.terms import Op, Term

_MISUSES = {
    Fault.USED: ("is used", "release it after its last use"),
    Fault.RELEASED: (
        "is released again",
        "release it once on each path; `Py_CLEAR` makes a second time harmless",
    ),
    Fault.STOLEN: ("is given away again", "take a reference for each call that steals one"),
    Fault.RETURNED: (
        "is returned",
        "return the reference instead of giving it up, or take another",
    ),
}
_AFTER_STEAL = (
    "remove this release, since {} has taken the reference over; if other paths need it, "
    "set the variable to NULL right after that call, and use `Py_XDECREF` here"
)
_COPYING = ("Py*_GetSlice", "PyList_AsTuple", "PyDict_Copy", "PyDict_Keys", "PyDict_Values")
_RELEASING = {Role.RELEASES, Role.CLEARS, Role.REPLACES, Role.RELEASES_BUFFER}


@rule(effect=Effect.CRASH, triggers=TRIGGERS, low_in_tests=True, ends_trail=True)
def use_after_release(file: CppFile) -> Verdicts:
    references = references_of(file.project, file.tree.path)
    return references.verdicts(_hazards(references))


def _hazards(references: References) -> Iterator[Hazard]:
    for found in references.found(*_MISUSES):
        if not found.is_borrowed and found.event.at:
            yield _hazard(found, found.event.at)


def _hazard(found: Found, at: Term) -> Hazard:
    fault, cell, through = found.event.fault, found.event.cell, found.event.through
    verb, help_ = _MISUSES[fault]
    name = f"`{found.name}`" if found.name else "the object"
    subject = (
        f"a pointer into {name}"
        if through and through.source is Source.INTERIOR
        else f"an item of {name}"
        if through
        else name
    )
    trail = [Step(cell.origin.node, "the reference comes from here")] if cell.origin else []
    trail += (
        [Step(through.origin.node, "lives only as long as its owner")]
        if through and through.origin
        else []
    )
    if cell.given and cell.given is not at:
        # All that a macro does has one place, at which only the first step is shown.
        place = cell.given.node.locate()
        before = (s for s in found.path(cell.origin, cell.given) if s.site.locate() != place)
        trail += [*list(before)[-2:], Step(cell.given.node, "gives the reference up")]
        if _is_steal(found, cell.given):
            thief = callee_of(cell.given)
            trail[-1] = Step(cell.given.node, f"{thief} takes the reference over")
            help_ = _AFTER_STEAL.format(thief) if fault is Fault.RELEASED else help_
    harm = found.crash_harm()
    if fault is Fault.USED and (cell.life is not Life.FRESH or cell.source is Source.BUFFER):
        harm &= Harm.unseen("its owner most likely still holds the object")
    elif through and through.source is not Source.INTERIOR and _is_copy(cell.origin):
        harm &= Harm.unseen(
            "the container that it was copied from most likely still holds the item"
        )
    return Hazard(
        f"{subject} {verb} after its reference was given up",
        at=at.node,
        label="no reference is owned here",
        # Of any other object, the function may own references that it is not seen to take.
        basis=Basis.SEEN if cell.source in (Source.NEW, Source.BORROWED) else Basis.GUESSED,
        proof=found.proof(is_certain=not found.may_have_left(cell.given)),
        trail=(*trail, *found.path(cell.given or cell.origin)),
        harm=harm,
        cause=cell.given.node.locate() if cell.given else None,
        help=help_,
    )


def _is_copy(origin: Term | None) -> bool:
    return origin is not None and listed(origin.name, _COPYING)


def _is_steal(found: Found, given: Term) -> bool:
    """Whether a call took the reference, as opposed to a release that the function wrote."""
    signature = found.body.signatures.get(given)
    return _RELEASING.isdisjoint(signature.roles) if signature else given.op is Op.CALL
