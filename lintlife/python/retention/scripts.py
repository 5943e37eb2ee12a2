"""Code at a module's top level: which of it is a script's, repeats, or lets an object go."""

from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Node, Use, spelled_words


def is_in_script_block(node: Node) -> bool:
    return any("__name__" in spelled_words(block.test) for block in node.block.chain())


def is_counted(site: Node) -> bool:
    """In a loop that runs a number of times, rather than over a table."""
    loops = (block for block in site.block.chain() if block.kind == "loop")
    return any(loop.test or "range" in spelled_words(loop.source) for loop in loops)


def dropped(made: Call) -> Node | None:
    """Where a script lets go of a new object, and runs on."""
    scope = made.scope
    stores = (event for event in scope.events if isinstance(event, nodes.Assign))
    holders = [store for store in stores if store.value and store.value.contains(made)]
    if any(isinstance(h.value, Call) and h.value.name in ("ref", "proxy") for h in holders):
        return made
    if holders:
        names = ((h, getattr(h.target, "key", "")) for h in holders)
        later = (s for h, key in names for s in scope.bindings.get(key, ()) if s.order > h.order)
        return next(later, None)
    is_temporary = any(use.base is made for uses in scope.attributes.values() for use in uses)
    # Objects that register themselves are made one after another, each with its own constants.
    is_entry = bool(made.arguments) and isinstance(made.arguments[0].value, nodes.Constant)
    runs_on = not scope.calls[-1].contains(made)
    return (
        made if runs_on and (is_temporary or (made.use is Use.DISCARDED and not is_entry)) else None
    )
