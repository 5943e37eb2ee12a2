"""Long operator chains, made shallow enough for libcst to work out positions.

Python 3.12 has a fixed limit on recursion through C, which libcst's code generator reaches after
some hundreds of operands.
"""

from collections.abc import Iterable

import libcst as cst

_LONG = 100
Link = cst.BinaryOperation | cst.BooleanOperation


def balance_chains(nodes: Iterable[cst.CSTNode]) -> None:
    """Regroups in place. The text stays, so only the spans of a chain's inner links change."""
    links = [node for node in nodes if isinstance(node, Link)]
    inner = {id(link.left) for link in links if _continues(link)}
    for top in (link for link in links if id(link) not in inner):
        chain = [top]
        while (left := _continues(chain[-1])) is not None:
            chain.append(left)
        if len(chain) > _LONG:
            chain.reverse()
            operands = [chain[0].left, *(link.right for link in chain)]
            _set(top, "left", _grouped(chain[:-1], operands[:-1]))


def _continues(link: Link) -> Link | None:
    return link.left if isinstance(link.left, Link) and not link.left.lpar else None


def _grouped(links: list[Link], operands: list[cst.BaseExpression]) -> cst.BaseExpression:
    if not links:
        return operands[0]
    middle = len(links) // 2
    _set(links[middle], "left", _grouped(links[:middle], operands[: middle + 1]))
    _set(links[middle], "right", _grouped(links[middle + 1 :], operands[middle + 1 :]))
    return links[middle]


def _set(link: Link, side: str, operand: cst.BaseExpression) -> None:
    object.__setattr__(link, side, operand)  # libcst's nodes are frozen
