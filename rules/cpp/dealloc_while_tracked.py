"""A type's `tp_dealloc` releases a field while the collector still tracks the dying object.

## Why it matters

Releasing a field can run any Python code, such as a `__del__` or a weak reference's callback, and
that can start a collection. The collector finds an object with no references, takes it for garbage
and destroys it a second time. The crash is rare, and moves with every change in allocation.

## Example

```cpp
#include <Python.h>

struct Box {
  PyObject_HEAD
  PyObject *item;
};

static int box_init(Box *self, PyObject *args, PyObject *) {
  PyObject *item;
  if (!PyArg_ParseTuple(args, "O", &item)) return -1;
  Py_XSETREF(self->item, Py_NewRef(item));
  return 0;
}

static void box_dealloc(Box *self) {
  PyTypeObject *type = Py_TYPE(self);
  Py_CLEAR(self->item);
  PyObject_GC_UnTrack(self);
  PyObject_GC_Del(self);
  Py_DECREF(type);
}

PyType_Slot slots[] = {{Py_tp_init, (void *)box_init}, {Py_tp_dealloc, (void *)box_dealloc}, {}};
```

## Use instead

```cpp
#include <Python.h>

struct Box {
  PyObject_HEAD
  PyObject *item;
};

static int box_init(Box *self, PyObject *args, PyObject *) {
  PyObject *item;
  if (!PyArg_ParseTuple(args, "O", &item)) return -1;
  Py_XSETREF(self->item, Py_NewRef(item));
  return 0;
}

static void box_dealloc(Box *self) {
  PyTypeObject *type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  Py_CLEAR(self->item);
  PyObject_GC_Del(self);
  Py_DECREF(type);
}

PyType_Slot slots[] = {{Py_tp_init, (void *)box_init}, {Py_tp_dealloc, (void *)box_dealloc}, {}};
```

## Confidence

- Medium: a field holds an object of the caller's choice. It is never higher, since the crash
  depends on what callers put there.
- Low: fields that are not seen to hold an object of the caller's choice; a file that allocates with
  `PyObject_GC_New` and never tracks.

## Not reported

- A type that is not seen to take part in collection, by its flags or by how it is freed.
- A release after the object has gone to code which lintlife cannot read, and which may untrack it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.core.signatures import Role
from lintlife.cpp.domains.references.execution.body import Body
from lintlife.cpp.domains.references.interprocedural.program import Definition
from lintlife.cpp.domains.references.model import References, references_of
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.terms import Op, Term, type_name

_UNTRACKERS = ("PyObject_GC_UnTrack", "_PyObject_GC_UNTRACK")
_GC_FLAG, _GC_FREE = "Py_TPFLAGS_HAVE_GC", "PyObject_GC_Del"
_DEEPEST_CALL = 3


class _Call(NamedTuple):
    term: Term
    is_release: bool = False  # of a field
    may_untrack: bool = False


@rule(effect=Effect.CRASH, triggers=(_GC_FLAG, _GC_FREE, *_UNTRACKERS), gate=(), low_in_tests=True)
def dealloc_while_tracked(file: CppFile) -> Verdicts:
    references = references_of(file.project, file.tree.path)
    return references.verdicts(_hazards(references))


def _hazards(references: References) -> Iterator[Hazard]:
    unit = references.unit
    named = (f for name in unit.slots for f in unit.functions.get(name, ()))  # it may only delegate
    for defined in dict.fromkeys([*references.functions, *(Definition(unit, f) for f in named)]):
        slots = references.helpers.contracts.slots(defined)
        tables = [slot.table for slot in slots if slot.name == "tp_dealloc"]
        if not tables or defined.function.error or defined.unit is not unit:
            continue
        calls = list(_calls_on(references, defined, 0, 0))
        end = next((n for n, call in enumerate(calls) if call.may_untrack), len(calls))
        early = [call.term for call in calls[:end] if call.is_release]
        late = next((c.term for c in calls if c.term.name in (*_UNTRACKERS, _GC_FREE)), None)
        is_flagged = any(_GC_FLAG in table.words for table in tables)
        if early and (late or is_flagged):
            release, harm = _harm(references, early)
            trail = [Step(release.node, "may run Python code, and so the collector")]
            trail += [Step(late.node, "untracks it too late")] if late else []
            yield Hazard(
                f"`{defined.function.identifier}` releases `{release.parts[0].name}`"
                " while the collector still tracks the object",
                at=defined.function.name,
                label="a collection during this destroys the object twice",
                trail=trail,
                basis=Basis.GUESSED,  # calls are read in the order of the source
                harm=harm,
                help="call `PyObject_GC_UnTrack` on the object first",
            )


def _calls_on(
    references: References, defined: Definition, index: int, depth: int
) -> Iterator[_Call]:
    """Those that are given a parameter or release a field of it, through helpers too."""
    helpers = references.helpers
    body = helpers.analysis(defined).body
    selves = {alias.name for alias in body.aliases(index)}
    for call in sorted(body.calls, key=lambda term: term.node.stop):
        given = [n for n, p in enumerate(call.parts) if p.op is Op.LOCAL and p.name in selves]
        signature = body.signatures[call]
        if call.name in _UNTRACKERS:
            yield _Call(call, may_untrack=True)
        elif signature and call.parts:
            field = call.parts[0]
            is_own = field.op is Op.MEMBER and field.parts[0].name in selves
            is_release = is_own and not {Role.RELEASES, Role.CLEARS}.isdisjoint(signature.roles)
            yield _Call(call, is_release, may_untrack=Role.FREES in signature.roles)
        elif given:
            is_followed = call.op is Op.CALL and depth < _DEEPEST_CALL
            callee = helpers.callee(defined, call) if is_followed else None
            if callee and not callee.function.error:
                yield from _calls_on(references, callee, given[0], depth + 1)
            else:
                yield _Call(call, may_untrack=True)


def _harm(references: References, releases: list[Term]) -> tuple[Term, Harm]:
    """With the release that shows it best."""
    words = references.unit.tree.words
    is_made_by_hand = any(word.startswith("PyObject_GC_New") for word in words)
    if is_made_by_hand and words.isdisjoint(("PyObject_GC_Track", "_PyObject_GC_TRACK")):
        return releases[0], Harm.unseen("the object may never be tracked")
    bodies = [
        references.helpers.analysis(d).body for d in references.functions if not d.function.error
    ]
    stores = {_field_key(field): field for body in bodies for field in _open_fields(body)}
    for release in releases:
        if store := stores.get(_field_key(release.parts[0])):
            return release, Harm.shown(Step(store.node, "holds an object of the caller's choice"))
    return releases[0], Harm.unseen("no field is seen to hold an object that runs code as it dies")


def _field_key(field: Term) -> tuple[str, str]:
    owner = field.parts[0].variable
    return type_name(owner) if owner else field.spelling, field.name


def _open_fields(body: Body) -> Iterator[Term]:
    """The fields that it fills with an argument whose type it does not test."""
    plain = (t for t in (*body.parameters[1:], *_parsed(body)) if t.variable)
    names = {t.name for t in plain if t.variable and type_name(t.variable) == "PyObject"}
    names -= {call.parts[0].name for call in body.calls if call.parts and "_Check" in call.name}
    for term in body.all_terms:
        signature = body.signatures.get(term)
        is_store = term.op is Op.ASSIGN or (signature and Role.REPLACES in signature.roles)
        if is_store and len(term.parts) == 2 and term.parts[0].op is Op.MEMBER:
            value = term.parts[1]
            value = value.parts[0] if value.name.endswith("NewRef") and value.parts else value
            if value.op is Op.LOCAL and value.name in names:
                yield term.parts[0]


def _parsed(body: Body) -> Iterator[Term]:
    """The variables that argument parsing fills, but for those that follow a type or converter."""
    for call, signature in body.signatures.items():
        if signature and Role.PARSE_FORMAT in signature.roles:
            for before, part in zip(call.parts, call.parts[1:], strict=False):
                subject = before.parts[0] if before.op is Op.ADDRESS else before
                is_checked = subject.op is Op.GLOBAL and subject.variable is None
                if part.op is Op.ADDRESS and not is_checked:
                    yield part.parts[0]
