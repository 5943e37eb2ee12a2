"""The reference that each instance of a heap type owns to that type."""

from collections.abc import Iterator

from lintlife.core.evidence import Harm, Step
from lintlife.core.rule import Hazard
from lintlife.core.signatures import Returns, Role
from lintlife.cpp.domains.references.execution.body import Body
from lintlife.cpp.domains.references.interprocedural.helpers import Helpers
from lintlife.cpp.domains.references.interprocedural.program import Definition
from lintlife.cpp.domains.references.model import References
from lintlife.cpp.paths.terms import Op, Term, type_name
from lintlife.cpp.syntax.nodes import Stretch


def kept_types(references: References) -> Iterator[Hazard]:
    unit = references.unit
    named = (Definition(unit, f) for name in unit.slots for f in unit.functions.get(name, ()))
    for defined in dict.fromkeys((*references.functions, *named)):
        if defined.unit is unit and not defined.function.error:
            if hazard := _kept_type(references.helpers, defined):
                yield hazard


def _kept_type(helpers: Helpers, dealloc: Definition) -> Hazard | None:
    """If the dealloc is seen to free the instance, and none of its code releases a type."""
    slots = [slot for slot in helpers.contracts.slots(dealloc) if slot.name == "tp_dealloc"]
    spec = next((slot for slot in slots if slot.is_of_spec), None)
    if spec is None:
        return None
    search = _Search(helpers)
    search.follow(dealloc, 0, None)
    if search.freeing is None or search.releases_type:
        return None
    return Hazard(
        f"`{dealloc.function.identifier}` does not release the instance's heap type",
        at=search.freeing.node,
        label="frees only the instance",
        trail=(
            Step(spec.function, "a type that is made from a spec is owned by each instance"),
            Step(dealloc.function.name, "leaves that reference"),
        ),
        harm=search.harm,
        help="read `Py_TYPE(self)` before freeing the object, and `Py_DECREF` it afterwards",
    )


class _Search:
    """Through a dealloc, and the helpers to which it passes the instance or its type."""

    def __init__(self, helpers: Helpers) -> None:
        self._helpers = helpers
        self._seen: set[tuple[Definition, int | None, int | None]] = set()
        self.freeing: Term | None = None  # the outermost call that leads to it
        self.releases_type = False
        self.harm = Harm.shown()

    def follow(self, defined: Definition, instance: int | None, type_: int | None) -> None:
        """With the positions of the parameters that hold those two."""
        if (defined, instance, type_) in self._seen:
            return
        self._seen.add((defined, instance, type_))
        body = self._helpers.analysis(defined).body
        selves, types = (
            set() if index is None else {alias.name for alias in body.aliases(index)}
            for index in (instance, type_)
        )
        types |= set(_type_variables(body))
        self._note_inactive(defined)
        for call, signature in body.signatures.items():
            given = call.parts[call.op is Op.METHOD :]
            own = next((n for n, p in enumerate(given) if p.name in selves), None)
            kind = next((n for n, p in enumerate(given) if _is_type(body, p, types)), None)
            if signature is None:
                self._follow_call(defined, call, own, kind)
            elif Role.FREES in signature.roles and own is not None:
                self.freeing = self.freeing or call
            elif signature.spends and kind is not None:
                self.releases_type = True
            elif signature.spends and any(part.op is Op.GLOBAL for part in given):
                self._doubt("a global that it releases may be the type", call)

    def _follow_call(
        self, caller: Definition, call: Term, instance: int | None, type_: int | None
    ) -> None:
        if instance is None and type_ is None:
            return
        is_plain = call.op is Op.CALL
        callee = self._helpers.callee(caller, call) if is_plain else None
        if callee and not callee.function.error:
            was_freed = self.freeing is not None
            self.follow(callee, instance, type_)
            if self.freeing and not was_freed:
                self.freeing = call
        else:
            self._doubt("code that cannot be read may release the type", call)

    def _doubt(self, reason: str, call: Term) -> None:
        self.harm &= Harm.unseen(reason, Step(call.node, "here"))

    def _note_inactive(self, defined: Definition) -> None:
        unit, function = defined
        start, stop = function.extent
        for branch in (b for b in unit.tree.inactive if start <= b.start < stop):
            site = Stretch(function, branch.start, branch.stop)
            self.harm &= Harm.unseen("another build may release the type", Step(site, "here"))


def _type_variables(body: Body) -> Iterator[str]:
    for name, values in body.assigned.items():
        if any(_is_type(body, value, set()) for value in values):
            yield name


def _is_type(body: Body, term: Term, variables: set[str]) -> bool:
    if signature := body.signatures.get(term):
        return signature.returns is Returns.TYPE
    if term.op is Op.MEMBER:
        return term.name == "ob_type"
    is_declared = term.variable is not None and type_name(term.variable) == "PyTypeObject"
    return is_declared or term.name in variables
