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
import functools


class Catalogue:
    def __init__(self):
        self.price = functools.cache(self._price)

    def _price(self, item):
        return len(item)
```

## Not reported

- Static and class methods, enumerations, `maxsize=0`, and lines marked `# noqa: B019`.
- At low confidence only: a class that enforces one instance, or whose only instances are constants
  of its package; a cache that is cleared, or has one entry; and a bounded cache on a class that is
  hashed by value, with `__slots__` for a field or two, or that a package calls in one module at
  most, such as a plug-in.
"""

from lintlife.core.evidence import Step
from lintlife.core.finding import Confidence, Effect
from lintlife.core.names import last_part
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.heap.module import Module
from lintlife.python.syntax.nodes import Scope

from .caches import method_caches


@rule(
    effect=Effect.LEAK,
    triggers=(
        lambda code: (
            code.has_class_body() and code.gets_from(*map(last_part, code.facts.method_caches))
        ),
    ),
    low_in_tests=True,
)
def cache_pins_instance(module: Module) -> Verdicts:
    for cls in module.classes:
        for cache, method, size in method_caches(module, cls):
            if size == 0 or module.instances.is_enumeration(cls):
                continue
            uses = module.file.attributes(method.name)
            if uses and all(str(use.base) == cls.name for use in uses) and not _uses_self(method):
                continue  # a static method in all but name
            if method.definition is None or module.is_waived("B019", cache, method.definition):
                continue
            clears = module.file.attributes("cache_clear")
            is_cleared = any(str(clear.base).endswith(f".{method.name}") for clear in clears)
            is_harmless = is_cleared or _pins_little(module, cls, size)
            confidence = Confidence.HIGH if size is None else Confidence.MEDIUM
            kept = f"every `{cls.name}`" if size is None else f"up to {size} `{cls.name}` objects"
            yield Hazard(
                f"the cache on `{method.name}` keeps {kept} alive",
                at=cache,
                label="shared by all instances",
                trail=(
                    Step(method.definition, f"`{next(iter(method.formals))}` is part of each key"),
                ),
                help="make the cache in `__init__`, or use `functools.cached_property`",
                confidence=Confidence.LOW if is_harmless else confidence,
            )


def _uses_self(method: Scope) -> bool:
    return any(
        str(use.base) in list(method.formals)[:1]
        for uses in method.attributes.values()
        for use in uses
    )


def _pins_little(module: Module, cls: Scope, size: object) -> bool:
    instances = module.instances
    if instances.has_one_instance(cls) or instances.is_metaclass(cls):
        return True
    if size == 1 or instances.are_made_at_import(cls):
        return True
    shares_entries = bool(module.objects.definer(cls, "__hash__") or module.objects.fields(cls))
    return size is not None and (
        shares_entries or instances.is_slim(cls) or instances.are_made_seldom(cls)
    )
