"""A borrowed reference is released, stolen or returned to Python without an increment.

## Why it matters

An argument, a container's item, a field and `None` belong to someone else. Giving one away lowers
its count by one on each call, until the object is freed under its real owner. The crash comes long
after the faulty call. `None`, `True` and `False` die the same way before Python 3.12, after some
thousands of calls.

## Example

```cpp
#include <Python.h>

PyObject *first(PyObject *self, PyObject *items) {
  return PyList_GetItem(items, 0);
}

PyMethodDef methods[] = {{"first", first, METH_O}, {}};
```

## Use instead

```cpp
#include <Python.h>

PyObject *first(PyObject *self, PyObject *items) {
  PyObject *item = PyList_GetItem(items, 0);
  Py_XINCREF(item);
  return item;
}

PyMethodDef methods[] = {{"first", first, METH_O}, {}};
```

## Confidence

- High: the fault is on a path that succeeds, or that bad input takes.
- Medium: a path that needs another library to fail; an object that is fetched only to be released;
  a helper that returns a new reference on its other paths; code for another platform or version.
- Low: a method that releases `self`, or an argument under a test of its own field, which may undo
  an earlier increment; a loop that only releases each item of a container; an item of a container
  that is itself leaked; a path on which an allocation has failed.

## Not reported

- `None`, `True` and `False`, if `requires-python` in `pyproject.toml` is 3.12 or newer.
- An item or field that the function also overwrites: its reference is being moved.
- A helper that releases its argument or returns a borrowed reference. Its callers are checked.
"""

import re
import tomllib
from collections.abc import Iterator
from os.path import join

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.cpp.domains.references.diagnostics.faults import Found
from lintlife.cpp.domains.references.execution.refcounts import Fault
from lintlife.cpp.domains.references.execution.state import Life
from lintlife.cpp.domains.references.model import TRIGGERS, References, references_of
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.terms import Op, Term
from lintlife.cpp.syntax.nodes import Node
from lintlife.project.questions import Project, query

_IMMORTAL_FROM = 12
_MISUSES = {
    Fault.RELEASED: ("released", "remove the release, or take a reference first"),
    Fault.STOLEN: ("given away", "take a reference with `Py_INCREF` before handing it over"),
    Fault.RETURNED: ("returned as a new reference", "return `Py_NewRef(...)` of it"),
}


@rule(effect=Effect.CRASH, triggers=TRIGGERS, low_in_tests=True, ends_trail=True)
def borrowed_reference_released(file: CppFile) -> Verdicts:
    references = references_of(file.project, file.tree.path)
    return references.verdicts(_hazards(file.project, references))


def _hazards(project: Project, references: References) -> Iterator[Hazard]:
    lost = {f.event.cell.origin for f in references.found(Fault.LOST) if f.ends_in_success}
    for found in references.found(*_MISUSES):
        is_singleton = found.event.cell.life is Life.SINGLETON
        is_for_newest = found.branch is not None and "PY_VERSION_HEX" in found.branch.macros
        if is_singleton and (is_for_newest or oldest_python(project) >= _IMMORTAL_FROM):
            continue
        if found.is_borrowed and found.event.at and not found.may_be_paid():
            yield _hazard(found, found.event.at, lost)


def _hazard(found: Found, at: Term, lost: set[Term | None]) -> Hazard:
    fault, cell = found.event.fault, found.event.cell
    verb, help_ = _MISUSES[fault]
    source = cell.origin or found.first_read()
    is_argument = source is not None and source.op is Op.LOCAL
    label = "the caller lends this argument" if is_argument else "borrowed here"
    harm = found.crash_harm()
    if fault is Fault.RELEASED and cell.origin in found.body.parameters[:1]:
        harm &= Harm.unseen("it may undo an increment that keeps the object alive")
    elif fault is Fault.RELEASED and cell.origin in at.parts and _is_in_loop(at):
        harm &= Harm.unseen("releasing each item may undo an increment from when it was added")
    elif fault is Fault.RELEASED and is_argument and (test := _own_field_test(found, at)):
        harm &= Harm.unseen(
            "the object's own state may say that it has a reference to spare",
            Step(test, "guards the release"),
        )
    elif at.name == "PyUnicode_InternInPlace":
        harm &= Harm.unseen("a name is most likely interned already, and then nothing is released")
    elif cell.parent and cell.parent[0] in lost:
        harm &= Harm.unseen("its container is leaked, so this spends the container's reference")
    subject = found.name or (str(source.node) if source and source.op is not Op.CALL else "")
    # A steal is found to be unpaid only later, on branches that have nothing to do with it.
    branches = found.path(source, at if fault is Fault.STOLEN else None)
    return Hazard(
        f"{f'`{subject}`' if subject else 'this'} is only borrowed, but is {verb}",
        at=at.node,
        label="spends a reference that it does not own",
        trail=(*([Step(source.node, label)] if source else []), *branches),
        basis=Basis.GUESSED if found.body.contract.is_guessed else Basis.SEEN,
        proof=found.proof(is_certain=fault is not Fault.RELEASED or _is_used(found, source, at)),
        harm=harm,
        help=help_,
    )


def _is_used(found: Found, source: Term | None, release: Term) -> bool:
    """If an object is fetched only to be released, that may undo an increment made elsewhere."""
    released = {part.spelling for part in release.parts}
    calls = (term for term in found.terms_since(source) if term.op in (Op.CALL, Op.METHOD))
    return any(p.spelling in released for call in calls if call is not release for p in call.parts)


def _own_field_test(found: Found, release: Term) -> Node | None:
    """`if (item->is_linked) { unlink(item); Py_DECREF(item); }`"""
    released = {part.spelling for part in release.parts}
    around = (node for node in release.node.ancestors() if node.kind == "if_statement")
    for condition in filter(None, (statement.field("condition") for statement in around)):
        fields = (t for t in found.body.all_terms if t.op is Op.MEMBER and t.node in condition)
        own = (f for f in fields if not f.node.last_name.text.startswith("ob_"))  # not CPython's
        if any(field.parts[0].spelling in released for field in own):
            return condition
    return None


def _is_in_loop(call: Term) -> bool:
    return any(node.kind in ("for_statement", "while_statement") for node in call.node.ancestors())


@query
def oldest_python(project: Project) -> int:
    """The minor version that `requires-python` asks for, or 0."""
    try:
        table = tomllib.loads(project.text(join(project.root, "pyproject.toml"))).get("project")
    except tomllib.TOMLDecodeError:
        return 0
    required = str(table.get("requires-python", "")) if isinstance(table, dict) else ""
    return max(map(int, re.findall(r"(?:>=?|~=|==)\s*3\.(\d{1,3})", required)), default=0)
