"""A type's `tp_dealloc` leaves a field that owns a reference, a buffer or an allocation.

## Why it matters

Freeing the struct releases nothing that it points to. Every instance then leaks what the forgotten
field holds, which can be a whole graph of objects. It often happens when a field is added later,
or is released only under some condition.

An instance of a heap type, one that is made from a `PyType_Spec`, also owns a reference to that
type. If `tp_dealloc` keeps it, neither the type, its subclasses nor its module is ever freed.

## Example

```cpp
#include <Python.h>

struct Box {
  PyObject_HEAD
  PyObject *item;
};

static int box_init(Box *self, PyObject *args, PyObject *) {
  Py_XSETREF(self->item, PySequence_GetItem(args, 0));
  return self->item ? 0 : -1;
}

static void box_dealloc(Box *self) {
  PyTypeObject *type = Py_TYPE(self);
  type->tp_free(self);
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
  Py_XSETREF(self->item, PySequence_GetItem(args, 0));
  return self->item ? 0 : -1;
}

static void box_dealloc(Box *self) {
  PyTypeObject *type = Py_TYPE(self);
  Py_CLEAR(self->item);
  type->tp_free(self);
  Py_DECREF(type);
}

PyType_Slot slots[] = {{Py_tp_init, (void *)box_init}, {Py_tp_dealloc, (void *)box_dealloc}, {}};
```

## Confidence

- Medium: the type's own functions fill the field. It is never higher, since another method may
  always empty the field first. Also a heap type that is kept, which matters where types are made
  again and again.
- Low: a field that is released under a condition on other fields, which may say whether it is
  owned; a member that only an assignment from Python fills; a heap type that unread code or another
  build may release.

## Not reported

- A field that only ever borrows, or that a `tp_finalize` deals with when `tp_dealloc` calls that.
- A `tp_dealloc` that passes the object to code which lintlife cannot read, such as its base's.
"""

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.evidence import Harm, Step, Trail
from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.core.signatures import Role
from lintlife.cpp.domains.references.diagnostics.ownership_tests import ownership_test
from lintlife.cpp.domains.references.diagnostics.trails import branches_in
from lintlife.cpp.domains.references.execution.state import Source
from lintlife.cpp.domains.references.interprocedural.program import Definition
from lintlife.cpp.domains.references.model import References, references_of
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.lowered import Step as FlowStep
from lintlife.cpp.paths.terms import Op, Term, type_name
from lintlife.cpp.syntax.constructs import Call, Function
from lintlife.cpp.syntax.directives import WORD
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow.graph import Kind, Way
from lintlife.flow.solver import every_way, solve

from .heap_types import kept_types

_GENERIC = ("PyObject", "void", "PyTypeObject", "")
_SETTABLE = "Python code can store a reference here"
_CONTENTS = {Source.BUFFER: "a buffer", Source.ALLOCATION: "an allocation"}


class _Omission(NamedTuple):
    field: str
    trail: Trail
    is_conditional: bool
    doubt: str  # empty if there is none


class _Progress(NamedTuple):
    """Of one field, along one path that has not released it."""

    is_seen_filled: bool = False
    is_freed: bool = False  # the object itself


@rule(
    effect=Effect.LEAK,
    triggers=("*tp_dealloc", "PyTypeObject"),
    gate=(),
    low_in_tests=True,
)
def dealloc_leaks_member(file: CppFile) -> Verdicts:
    references = references_of(file.project, file.tree.path)
    return references.verdicts(_hazards(references))


def _hazards(references: References) -> Iterator[Hazard]:
    helpers = references.helpers
    for defined in references.functions:
        is_dealloc = any(slot.name == "tp_dealloc" for slot in helpers.contracts.slots(defined))
        if is_dealloc and defined.function.parameters and not defined.function.error:
            dealloc = _Dealloc(references, defined)
            fields = _owning_fields(references, defined, dealloc.structs)
            omissions = [found for item in fields.items() if (found := dealloc.omission(*item))]
            if omissions:
                yield _hazard(defined, [o for o in omissions if not o.doubt] or omissions)
    yield from kept_types(references)


def _hazard(dealloc: Definition, omissions: list[_Omission]) -> Hazard:
    fields = ", ".join(f"`{omission.field}`" for omission in omissions)
    where = " on this path" if any(omission.is_conditional for omission in omissions) else ""
    doubt = omissions[0].doubt
    return Hazard(
        f"`{dealloc.function.identifier}` does not release {fields}{where}",
        at=dealloc.function.name,
        label="frees the object",
        trail=[step for omission in omissions for step in omission.trail],
        harm=Harm.unseen(doubt) if doubt else Harm.shown(),
        help="release the field here, or in the `tp_clear` that this calls",
    )


def _owning_fields(
    references: References, dealloc: Definition, structs: set[str]
) -> dict[str, Step]:
    """Each with a place that fills it."""
    helpers = references.helpers
    fields: dict[str, Step] = {}
    for struct in sorted(structs):
        for unit, is_part in helpers.program.units_naming(struct, dealloc.unit):
            if not is_part and (struct in unit.records or struct in dealloc.unit.records):
                continue  # another type of the same name
            for function in unit.tree.functions:
                if struct in function.text and not function.error and _may_fill(function, struct):
                    for target, source in helpers.analysis(
                        Definition(unit, function)
                    ).filled.items():
                        if (
                            (base := target.parts[0].variable)
                            and type_name(base) == struct
                            and target.name != "*"
                        ):
                            what = _CONTENTS.get(source, "a reference")
                            fields.setdefault(
                                target.name, Step(target.node, f"is given {what} to own")
                            )
    for struct in sorted(structs):
        for name, entry in _settable_members(dealloc, struct):
            fields.setdefault(name, Step(entry, _SETTABLE))
    return fields


def _may_fill(function: Function, struct: str) -> bool:
    """Whether it writes a member of such a variable. This spares most functions an analysis."""
    variables = (*function.parameters, *function.locals)
    names = {variable.identifier for variable in variables if type_name(variable) == struct}
    for member in function.find("field_expression") if names else ():
        if (base := member.field("argument")) and base.bare.text in names:
            use = next(node for node in member.ancestors() if node.bare != member)
            call = use.parent if use.kind == "argument_list" else None
            is_replaced = isinstance(call, Call) and member in call.arguments[0]
            if is_replaced or use.operator in ("=", "&"):
                return True
    return False


def _settable_members(dealloc: Definition, struct: str) -> Iterator[tuple[str, Node]]:
    """The object members of a `PyMemberDef` table that are not read-only."""
    for variable in dealloc.unit.tree.variables:
        is_table = type_name(variable) == "PyMemberDef"
        for entry in variable.arguments if is_table else ():
            words = WORD.findall(" ".join(part.text for part in entry.children[1:4]))
            place = next(entry.find("offsetof_expression"), None)
            is_settable = any("T_OBJECT" in w for w in words) and not any(
                w.endswith(("READONLY", "RO")) for w in words
            )
            if place and is_settable and struct in words and (member := place.field("member")):
                yield member.text, entry


class _Dealloc:
    def __init__(self, references: References, defined: Definition) -> None:
        self._helpers = references.helpers
        self._defined = defined
        self._functions = references.functions
        self._body = self._helpers.analysis(defined).body
        selves = self._body.aliases(0)
        self.structs = {type_name(t.variable) for t in selves if t.variable}.difference(_GENERIC)
        self._names = {term.name for term in selves}

    def omission(self, field: str, filling: Step) -> _Omission | None:
        body = self._body
        releasing = {
            step for step, term in body.terms.items() if self._may_release(step, term, field)
        }

        def transfer(step: FlowStep, progress: _Progress) -> Iterator[tuple[Way, _Progress]]:
            term = body.terms.get(step)
            empty = _way_if_empty(term, field) if term and step.kind is Kind.TEST else None
            if step not in releasing:
                is_freed = progress.is_freed or (term is not None and self._frees(term))
                after = _Progress(progress.is_seen_filled or empty is not None, is_freed)
                yield from (move for move in every_way(step, after) if move[0] is not empty)

        solution = solve(body.graph, _Progress(), transfer)
        is_ever_freed = any(map(self._frees, body.terms.values()))
        ends = [
            p for p in solution.states_at(body.graph.returned) if p.is_freed or not is_ever_freed
        ]
        if not ends:
            return None
        end = max(ends)
        moves = solution.path_to(body.graph.returned, end) if releasing else []
        trail = (filling, *branches_in(moves), *self._clearers(field))
        doubt = ""
        if filling.label == _SETTABLE:
            doubt = "only an assignment from Python is seen to fill the field"
        elif releasing and (not end.is_seen_filled or ownership_test(body, moves, field)):
            doubt = "the condition may say whether the field is owned"
        return _Omission(field, trail, bool(releasing), doubt)

    def _clearers(self, field: str) -> Iterator[Step]:
        for callee in self._helpers.callees(self._defined):
            if any(slot.name == "tp_clear" for slot in self._helpers.contracts.slots(callee)):
                yield Step(callee.function.name, f"leaves out `{field}`")

    def _frees(self, term: Term) -> bool:
        signatures = filter(None, map(self._body.signatures.get, term.walk()))
        return any(Role.FREES in signature.roles for signature in signatures)

    def _may_release(self, step: FlowStep, term: Term, field: str) -> bool:
        if step.kind is Kind.TEST and _way_if_empty(term, field):
            return False
        return self._touches(self._defined, term, field, self._names, set())

    def _is_finalized(self, field: str) -> bool:
        """Whether a `tp_finalize` in the file names it."""
        helpers = self._helpers
        for defined in self._functions:
            is_finalizer = any(s.name == "tp_finalize" for s in helpers.contracts.slots(defined))
            if is_finalizer and not defined.function.error:
                terms = helpers.analysis(defined).body.all_terms
                if any(term.op is Op.MEMBER and term.name == field for term in terms):
                    return True
        return False

    def _touches(
        self, defined: Definition, whole: Term, field: str, selves: set[str], seen: set[Definition]
    ) -> bool:
        """Whether it names the field, or passes the object to code that may."""
        body = self._helpers.analysis(defined).body
        for term in whole.walk():
            if term.op is Op.MEMBER and term.name == field:
                return True
            if term.name.startswith("PyObject_CallFinalizer") and self._is_finalized(field):
                return True
            if term.op not in (Op.CALL, Op.METHOD, Op.DELETE) or body.signatures.get(term):
                continue
            for index in (
                n
                for n, part in enumerate(term.parts)
                if part.op is Op.LOCAL and part.name in selves
            ):
                callee = self._helpers.callee(defined, term) if term.op is Op.CALL else None
                if callee is None or callee.function.error:
                    return True
                if callee not in seen:
                    seen.add(callee)
                    inner = self._helpers.analysis(callee).body
                    names = {alias.name for alias in inner.aliases(index)}
                    if any(
                        self._touches(callee, t, field, names, seen) for t in inner.terms.values()
                    ):
                        return True
        return False


def _way_if_empty(test: Term, field: str) -> Way | None:
    """For a test of the field against null."""
    is_compared = test.op is Op.COMPARE and test.name in ("==", "!=")
    subjects = (
        [part for part in test.parts if part.op is not Op.CONSTANT] if is_compared else [test]
    )
    if len(subjects) != 1 or not any(
        t.op is Op.MEMBER and t.name == field for t in (subjects[0], *subjects[0].parts)
    ):
        return None
    if subjects[0].op is not Op.MEMBER:
        return None
    return Way.TRUE if is_compared and test.name == "==" else Way.FALSE
