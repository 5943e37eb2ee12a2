"""What a class needs before advice about weak references can be followed."""

from lintlife.python.retention.module import Module
from lintlife.python.syntax.nodes import Call, Scope, constant_in, final_name, subexpressions

FINALIZER = "`weakref.finalize(self, function, *fields)`, with nothing in it that holds `self`"


def for_weak_references(module: Module, cls: Scope | None) -> str:
    """A clause to end the advice with, or nothing."""
    lineage = module.objects.lineage(cls) if cls else []
    if not lineage or any(_allows_them(base) for base in lineage):
        return ""
    if any(_option(base, "slots") for base in lineage):
        return "; the dataclass needs `weakref_slot=True` for that"
    return '; `__slots__` needs `"__weakref__"` for that'


def is_hashable(module: Module, cls: Scope) -> bool:
    """`__eq__` without `__hash__` takes it away, and a dataclass has `__eq__`."""
    for base in module.objects.lineage(cls):
        if "__hash__" in base.bindings or _option(base, "frozen") or _option(base, "unsafe_hash"):
            return True
        is_compared = base.is_decorated("dataclass") and _option(base, "eq") is not False
        if is_compared or "__eq__" in base.bindings:
            return False
    return True


def _allows_them(cls: Scope) -> bool:
    if _option(cls, "slots"):
        return bool(_option(cls, "weakref_slot"))
    slots = [store.value for store in cls.bindings.get("__slots__", ()) if store.value]
    names = (constant_in(part) for listed in slots for part in subexpressions(listed))
    return not slots or "__weakref__" in names


def _option(cls: Scope, keyword: str) -> object:
    calls = (d for d in cls.decorators if isinstance(d, Call))
    arguments = (a for c in calls if final_name(c.function) == "dataclass" for a in c.arguments)
    return next((constant_in(a.value) for a in arguments if a.keyword == keyword), None)
