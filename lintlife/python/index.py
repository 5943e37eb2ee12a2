"""A project-wide index of names: which ones could lead to a store, a callable or a trigger.

It goes by bare names, so it errs towards keeping a file.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from lintlife.bridge.exports import exported_names
from lintlife.language import Language, language_of
from lintlife.project import Project, digest, query
from lintlife.python.calls import CALL_DEPTH
from lintlife.python.sketch import WORD, Definition, Sketch

MAKES_CALLABLE = re.compile(r"\blambda\b|\bdef[ \t]|\bpartial\b|\bMethodType\b|\bThread\b")
_RETURNED = re.compile(r"\breturn[ \t(]++(?:await[ \t]+)?(\w++)((?:\.\w++)*+)(\(?)")
_FIELD_ALIAS = re.compile(r"\.(\w++)[ \t]*+(?::[^\n=]{1,80})?=[ \t]*+(\w++)((?:\.\w++)*+)(\(?)")
_CALL = re.compile(r"\b(\w++)\((?=((?:[^()]|\([^()]{0,200}+\)){0,400}+))")
_STATEMENT_CALL = re.compile(r"^[ \t]++(?:await[ \t]+)?[\w.()]*?\b(\w++)\(", re.MULTILINE)
_RENAMED = re.compile(r"\b(\w++)[ \t]++as[ \t]++(\w++)")
_IMMUTABLE = re.compile(r"""\s*(?:["'\d-]|None\b|True\b|False\b)""")

Edges = defaultdict[str, set[str]]


def _indexed_files(project: Project) -> list[str]:
    return [path for path in project.tree.all_files if language_of(path) is Language.PYTHON]


@query
def indexed_content(project: Project) -> str:
    """What a verdict of the index rests on."""
    files = [(path, project.content(path)) for path in _indexed_files(project)]
    return digest(ascii((files, sorted(exported_names(project)))).encode())


class Index:
    def __init__(self, project: Project) -> None:
        self.files = frozenset(_indexed_files(project))
        self.methods: set[str] = set()
        self.sharing: set[str] = set()  # attributes, and calls as `name()`, that may be shared
        self._project = project
        self._is_built = False
        self._makers: set[str] = set()
        self._writes: dict[str, set[str] | None] = {}
        self._field_writers: set[str] = set()
        self._aliases: Edges = defaultdict(set)  # from a name to others that stand for it
        self._passers: Edges = defaultdict(set)  # to functions that pass it a parameter
        self._returners: Edges = defaultdict(set)
        self._runners: Edges = defaultdict(set)
        self._own_calls: Edges = defaultdict(set)
        self._relays: dict[str, set[str]] = {}

    def require(self, relays: Iterable[str]) -> None:
        """Build the index, or build it again for relays that it does not know yet."""
        wanted = set(relays)
        if not self._is_built or not wanted <= self._relays.keys():
            self._build(wanted | self._relays.keys())
            self._is_built = True

    def _build(self, relays: Iterable[str]) -> None:
        patterns = {relay: re.compile(relay) for relay in relays}
        self._relays = {relay: set() for relay in patterns}
        for path in sorted(self.files):
            with self._project.recording():
                sketch = Sketch(self._project.text(path))
            self._add(sketch, {r: p for r, p in patterns.items() if p.search(sketch.code)})
        self.sharing = self._reach(self.sharing, 0)
        self.sharing |= {
            f"{name}()"
            for name in self._reach({n[:-2] for n in self.sharing if "(" in n}, 2, self._returners)
        }
        writers = {name for name, needs in self._writes.items() if self.is_shared(needs)}
        lookups = set(self._project.facts.registry_lookups)
        natives = {name.rpartition(".")[2] for name in exported_names(self._project)} | lookups
        self.writers = self._reach(writers, 1, self._runners)
        self.keepers = self._reach(writers | natives, CALL_DEPTH - 1, self._passers)
        self.field_keepers = self._reach(self._field_writers, 1, self._passers)
        self.makers = self._reach(self._makers, CALL_DEPTH - 1, self._returners)
        self.run_by_destructors = self._reach({"__del__"}, CALL_DEPTH, self._own_calls)
        for relay, names in self._relays.items():
            self._relays[relay] = self._reach(names, CALL_DEPTH - 1, self._passers, self._returners)

    def relaying(self, relay: str) -> set[str]:
        return self._relays[relay]

    def is_shared(self, needs: set[str] | None) -> bool:
        return needs is None or not self.sharing.isdisjoint(needs)

    def _reach(self, seeds: set[str], depth: int, *graphs: Edges) -> set[str]:
        found: set[str] = set()
        layer = set(seeds)
        for _ in range(depth + 1):
            pending, layer = list(layer - found), set()
            while pending:
                if (name := pending.pop()) not in found:
                    found.add(name)
                    pending += self._aliases.get(name, ())
                    layer.update(*(graph.get(name, ()) for graph in graphs))
        return found

    def _add(self, sketch: Sketch, relays: dict[str, re.Pattern[str]]) -> None:
        for line in re.findall(r"\bimport\b(?:[ \t]*\([^)]*+\)|[^\n]*+)", sketch.code):
            for name, alias in _RENAMED.findall(line):
                self._aliases[name].add(alias)
                self._note_relays(relays, f"{name} as {alias}", alias)
        for cls, bases in sketch.classes.items():
            for base in bases:
                self._aliases[f"{base}.__init__"].add(f"{cls}.__init__")
            self._aliases[f"{cls}.__init__"].add(cls)
        for is_indented, name, value in sketch.assignments:
            if is_indented and not _IMMUTABLE.match(value):
                self.sharing.add(name)
            if re.fullmatch(r"\s*[\w.]+\s*|.*\bpartial\(.*", value) and not _IMMUTABLE.match(value):
                for word in WORD.findall(value):
                    self._aliases[word].add(name)
            self._note_relays(relays, value, name)
        for function in sketch.functions:
            self._add_function(function, relays)

    def _note_relays(self, relays: dict[str, re.Pattern[str]], text: str, name: str) -> None:
        for relay, pattern in relays.items():
            if pattern.search(text):
                self._relays[relay].add(name)

    def _add_function(self, function: Definition, relays: dict[str, re.Pattern[str]]) -> None:
        name, body = function.name, function.body
        if function.owner:
            self.methods.add(name)
            if name in ("__init__", "__post_init__", "__new__"):
                name = f"{function.owner}.__init__"
            elif name == "__call__":
                self._makers.add(f"{function.owner}.__init__")
        self._note_relays(relays, body, name)
        for needs in function.writes:
            known = self._writes.get(name, set())
            self._writes[name] = None if needs is None or known is None else known | needs
        if function.writes and function.owner and len(function.parameters) > 1:
            self._field_writers.add(name)
        self._add_results(function, name)
        for field, root, path, is_call in _FIELD_ALIAS.findall(body):
            if (not is_call or "getLogger" in root + path) and function.depends_on(
                root, path
            ) is None:
                self.sharing.add(field)
            if is_call:
                self._note_relays(relays, root + path, field)
        given = set(function.parameters[bool(function.owner) :])
        for callee, arguments in _CALL.findall(body) if given else ():
            if not given.isdisjoint(re.findall(r"(?<![\w.])\w++(?![.(\[=])", arguments)):
                self._passers[callee].add(name)
        for callee in _STATEMENT_CALL.findall(body):
            self._runners[callee].add(name)
        if function.owner and function.parameters:
            self._own_calls[function.name].update(
                re.findall(rf"\b{function.parameters[0]}\.(\w+)\(", body)
            )

    def _add_results(self, function: Definition, name: str) -> None:
        returned = _RETURNED.findall(function.body)
        if returned and MAKES_CALLABLE.search(function.body):
            self._makers.add(name)
        for root, path, is_call in returned:
            last = (root + path).rpartition(".")[2]
            if is_call:
                self._returners[last].add(name)
            if (not is_call or last in ("get", "setdefault", "getLogger")) and function.depends_on(
                root, path
            ) is None:
                self.sharing.add(f"{name}()")
