"""A cache on a method keeps instances alive.

## Why it matters

`functools.cache` and `lru_cache` belong to the function, which belongs to the class, and `self`
is part of each key. Every instance that calls the method, and every argument, stays in memory:
for good, or until enough newer calls push it out.

## Example

```python
import functools


class Catalogue:
    @functools.cache
    def price(self, item):
        return len(item)
```

## Use instead

```python
class Catalogue:
    def __init__(self):
        self.prices = {}

    def price(self, item):
        if item not in self.prices:
            self.prices[item] = len(item)
        return self.prices[item]
```

Wrapping the bound method in `__init__` also ends the leak. But it makes a cycle, the instance can
no longer be pickled, and a deep copy goes on calling the original.

## Confidence

- High: a function with an unbounded cache is given an object that has a `__del__` or a finalizer.
- Medium: a cache on a method. Whether it matters depends on how many instances a program makes, and
  on their size.
- Low: its own module makes the class once; the cache is cleared, or has one entry; or it is
  bounded, and the instances hold little or are equal by value. Also an unbounded cache on a plain
  function that takes any other object.

## Not reported

- Static and class methods, `maxsize=0`, and lines marked `# noqa: B019`.
"""

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.finding import Effect
from lintlife.core.holders import Holder
from lintlife.core.names import last_part
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.index.triggers import DEFEATS_CLEAN_UP, Candidate, has_destructor
from lintlife.python.retention.caches import Cached
from lintlife.python.retention.holds import Hold, judge_holds
from lintlife.python.retention.module import Module
from lintlife.python.retention.parameters import is_plain, is_used_as_object
from lintlife.python.syntax.nodes import Scope
from lintlife.python.values.kinds import Literal, Parameter, Receiver

_EMPTY_BASES = ("builtins.", "abc.", "typing.")
_FOR_FUNCTION = "set `maxsize`, or keep the results in a `weakref.WeakKeyDictionary`"
_FEW = Harm.unseen("a function's cache is usually meant for a few lasting objects")


def _applies_cache(code: Candidate) -> bool:
    decorators = code.facts.holder_table.callees(Holder.CACHE)
    return code.has_class_body() and code.uses(*map(last_part, decorators))


@rule(
    effect=Effect.LEAK,
    triggers=(_applies_cache, Candidate.hands_over, has_destructor),
    gate=DEFEATS_CLEAN_UP,
    low_in_tests=True,
)
def cache_pins_instance(module: Module) -> Verdicts:
    return judge_holds(module, _verdict, Holder.CACHE)


def _verdict(hold: Hold[Cached]) -> Hazard | None:
    if hold.store.is_call:
        return _of_call(hold)
    if isinstance(hold.object, Receiver):
        return _of_method(hold, hold.object.cls)
    return _of_function(hold, hold.object) if isinstance(hold.object, Parameter) else None


def _of_method(hold: Hold[Cached], cls: Scope) -> Hazard | None:
    module, (cache, method, size) = hold.module, hold.store.cache
    uses = module.file.attributes(method.name)
    if uses and all(str(use.base) == cls.name for use in uses) and not _uses_self(method):
        return None  # a static method in all but name
    if method.definition is None or module.is_waived("B019", cache, method.definition):
        return None
    if module.bounds.is_enumeration(cls):
        return None
    kept = f"every `{cls.name}`" if size is None else f"up to {size} `{cls.name}` objects"
    return Hazard(
        f"the cache on `{method.name}` keeps {kept} alive",
        at=cache,
        label="shared by all instances",
        trail=(Step(method.definition, f"`{next(iter(method.formals))}` is part of the key"),),
        help=_help(module, cls, method),
        harm=hold.lasts and _pins_many(module, cls, size) and module.repetition.instances(cls),
        basis=Basis.DECLARED,
        cause=cls,
    )


def _of_function(hold: Hold[Cached], given: Parameter) -> Hazard | None:
    """An argument is part of each key just as `self` is."""
    cache, function, size = hold.store.cache
    if function.owner or size is not None or is_plain(given) or not is_used_as_object(given):
        return None
    return Hazard(
        f"the cache on `{function.name}` keeps every `{given.name}` alive",
        at=cache,
        label="has no bound",
        help=_FOR_FUNCTION,
        harm=_FEW,
        basis=Basis.DECLARED,
    )


def _of_call(hold: Hold[Cached]) -> Hazard | None:
    """Where the function itself does not show what it is given."""
    (_, function, size), cls = hold.store.cache, hold.cls
    given = [Parameter(function, name) for name in function.formals]
    is_shown_there = size is None and any(is_used_as_object(p) and not is_plain(p) for p in given)
    if cls is None or (not hold.defeated and (is_shown_there or size is not None)):
        return None
    kept = f"every `{cls.name}`" if size is None else f"up to {size} `{cls.name}` objects"
    return Hazard(
        f"the cache on `{function.name}` keeps {kept} alive",
        at=hold.store.site,
        label="becomes part of a key",
        trail=hold.trail,
        help=_FOR_FUNCTION,
        harm=hold.harm if hold.defeated else _FEW,
        proof=hold.proof if size is None else None,
        basis=Basis.DECLARED,
        cause=function,
    )


def _uses_self(method: Scope) -> bool:
    return any(
        str(use.base) in list(method.formals)[:1]
        for uses in method.attributes.values()
        for use in uses
    )


def _help(module: Module, cls: Scope, method: Scope) -> str:
    has_slots = module.objects.definer(cls, "__slots__") is not None
    if len(method.formals) > 1 or method.is_async or has_slots:
        return "keep the results in an attribute of the instance, such as a dict"
    if method.is_decorated("property"):
        return "replace both decorators with `functools.cached_property`"
    return "use `functools.cached_property`, and read it without parentheses"


def _pins_many(module: Module, cls: Scope, size: object) -> Harm:
    if size is None:
        return Harm.shown()
    if size == 1 or module.objects.definer(cls, "__eq__") or module.objects.fields(cls):
        return Harm.unseen("the cache is bounded, and equal instances share their entries")
    if _holds_little(module, cls):
        return Harm.unseen("the cache is bounded, and the instances hold little")
    return Harm.shown()


def _holds_little(module: Module, cls: Scope) -> bool:
    """All its fields are in sight, and are given only constants and plain arguments."""
    if not all(base.startswith(_EMPTY_BASES) for base in module.objects.foreign_bases(cls)):
        return False
    methods = (method for base in module.objects.lineage(cls) for method in base.children)
    stores = (s for m in methods for stores in m.attribute_stores.values() for s in stores)
    values = (v for s in stores if s.value for v in module.evaluator.where_written(s.value))
    return all(isinstance(v, Literal) or (isinstance(v, Parameter) and is_plain(v)) for v in values)
