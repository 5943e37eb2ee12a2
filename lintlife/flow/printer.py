"""A graph as text, for golden tests."""

from collections.abc import Callable

from lintlife.flow.graph import Graph, Kind, Node, T, Way


def render(graph: Graph[T], spell: Callable[[T], str]) -> str:
    """One line for each reachable node that does something, with where its ways lead."""
    ends = (graph.entry, graph.returned, graph.unwound)
    shown = [n for n in graph.reachable() if n not in ends]
    shown = [node for node in shown if _past_joins(node) is node]
    shown.sort(key=lambda node: node.number)
    names = {node: str(number) for number, node in enumerate(shown, 1)}

    def ways(node: Node[T]) -> str:
        targets = ((way, _past_joins(target)) for way, target in node.edges)
        return ", ".join(
            ("" if way is Way.NEXT else f"{way} ") + names.get(target, target.kind)
            for way, target in sorted(targets, key=lambda edge: list(Way).index(edge[0]))
        )

    def line(node: Node[T]) -> str:
        kind = "" if node.kind is Kind.STEP else node.kind
        text = "" if node.syntax is None else spell(node.syntax)
        return f"{names[node]}: {f'{kind} {text}'.strip()} -> {ways(node)}".removesuffix(" -> ")

    return "\n".join([f"entry -> {ways(graph.entry)}", *map(line, shown)]) + "\n"


def _past_joins(node: Node[T]) -> Node[T]:
    seen = set()
    while node.kind is Kind.JOIN and len(node.edges) == 1 and node not in seen:
        seen.add(node)
        node = node.edges[0].target
    return node
