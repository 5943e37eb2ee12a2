"""What import-linter's layers cannot say: the size of a circle of imports, and who has clang."""

import ast
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent
MOST_FILES = 3


def modules():
    for top, package in (("lintlife", "lintlife"), ("rules", "lintlife.rules")):
        for path in (CHECKOUT / top).rglob("*.py"):
            parts = path.relative_to(CHECKOUT / top).with_suffix("").parts
            yield ".".join((package, *parts)).removesuffix(".__init__"), path


def imported(name, path, known):
    """Local imports and those under `TYPE_CHECKING` too."""
    package = name.split(".") if path.name == "__init__.py" else name.split(".")[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) - node.level + 1] if node.level else []
            module = ".".join(filter(None, (*start, node.module)))
            below = (f"{module}.{alias.name}" for alias in node.names)
            yield from (member if member in known else module for member in below)


def circles(edges):
    def reach(start):
        found, waiting = set(), [start]
        while waiting:
            new = edges[waiting.pop()] - found
            found |= new
            waiting += new
        return found

    reached = {name: reach(name) for name in edges}
    return {
        frozenset(other for other in found if name in reached[other])
        for name, found in reached.items()
    }


def test_circles_are_found():
    edges = {"a": {"b"}, "b": {"c"}, "c": {"a", "d"}, "d": set()}
    assert circles(edges) == {frozenset("abc"), frozenset()}


def test_a_circle_of_imports_is_small_and_stays_in_its_folder():
    paths = dict(modules())
    edges = {name: set(imported(name, path, paths)) & paths.keys() for name, path in paths.items()}
    assert edges["lintlife.cli"]
    too_wide = [
        sorted(circle)
        for circle in circles(edges)
        if len(circle) > MOST_FILES or len({paths[name].parent for name in circle}) > 1
    ]
    assert too_wide == []


def test_only_the_types_folder_imports_clang():
    paths = dict(modules())
    importers = {
        name.rpartition(".")[0]
        for name, path in paths.items()
        if any(module.partition(".")[0] == "clang" for module in imported(name, path, paths))
    }
    assert importers == {"lintlife.cpp.types"}
