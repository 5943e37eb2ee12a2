"""What the evaluator and the search found, as text for tests and for debugging."""

from collections.abc import Iterator

from lintlife.core.holders import Holder
from lintlife.python.retention.holds import Hold, holds_of, stores
from lintlife.python.retention.module import Module
from lintlife.python.retention.stores import Store
from lintlife.python.syntax.nodes import Expression
from lintlife.python.values.kinds import Unknown, describe


def print_values(module: Module, expression: Expression) -> str:
    """Each value with its kind: `Method self.run`."""
    values = module.evaluator.where_written(expression)
    named = ((v, v.reason if isinstance(v, Unknown) else describe(v)) for v in values)
    return ", ".join(f"{type(value).__name__} {name}" for value, name in named)


def print_holds(module: Module) -> str:
    """A line for each hold on a function's own object: `launch: job <- exit-hook, lasts`."""
    return "\n".join(dict.fromkeys(_lines(module)))


def _lines(module: Module) -> Iterator[str]:
    for scope in module.scopes:
        for store in stores(module, scope, *Holder):
            for hold in holds_of(store):
                is_cycle = hold.object in hold.module.places.owners(getattr(store, "place", None))
                if hold.subject and (store.holder is not Holder.FIELD or is_cycle):
                    way = " through a callable" * hold.path.through_callable
                    held = f"{hold.subject.name} <- {store.holder.value}{way}"
                    yield f"{scope.qualified_name}: {held}, {_fate(hold)}"


def _fate(hold: Hold[Store]) -> str:
    if hold.release and hold.release.is_seen:
        return f"released on line {hold.release.site.locate().line}"
    return hold.lasts.missing or "lasts"
