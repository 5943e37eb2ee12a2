"""A project-wide index of names: which ones could lead to a store, a callable or a trigger.

It goes by bare names, so it errs towards keeping a function.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from lintlife.bridge.exports import exported_names
from lintlife.core.language import Language, language_of
from lintlife.core.names import last_part
from lintlife.project.questions import Project, digest, query
from lintlife.python.index.sketch import WORD, Definition, Needs, Sketch
from lintlife.python.values.calls import CALL_DEPTH

CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__attrs_post_init__")
CALLABLE_WORDS = ("lambda", "def ", "partial", "MethodType", "Thread(")
_RETURNED = re.compile(r"return[ \t(]++(?:await[ \t]+)?(\w++)((?:\.\w++)*+)(\(?)")
_FIELD_ALIAS = re.compile(r"\.(\w++)(?::[^\n=]{1,80})? ?= ?(\w++)((?:\.\w++)*+)(\(?)")
_BARE_ARGUMENT = re.compile(r"[(,=*\[] ?(\w++)(?=[ ,)\]])")
_STATEMENT = re.compile(r"\n[ \t]++((?:[\w.]++ = |return |await |with |@)?[\w.]++\([^\n]*+)")
_IMPORTED = re.compile(r"(\w++)(?: as (\w++))?")
_MAKING = ("lambda", "partial(", "functools.partial(")
_CHARACTERS_KEPT = 6_000_000
_SHORT = 400  # characters; a function that only forwards a call
_IMMUTABLE = re.compile(r"""\s*(?:["'\d-]|None\b|True\b|False\b)""")

Edges = defaultdict[str, set[str]]


def _indexed_files(project: Project) -> list[str]:
    return [path for path in project.tree.all_files if language_of(path) is Language.PYTHON]


@query
def indexed_content(project: Project) -> str:
    """What a verdict of the index rests on."""
    files = [(path, project.content(path)) for path in _indexed_files(project)]
    return digest(ascii((files, exported_names(project))).encode())


class Index:
    def __init__(self, project: Project) -> None:
        self.files = frozenset(_indexed_files(project))
        self.methods: set[str] = set()
        self._project = project
        self._is_built = False
        self._sketches: dict[str, Sketch] = {}
        self._kept = 0
        self._sharing: set[str] = set()  # attributes, and `calls()`, that may be shared
        self._makers: set[str] = set()
        self._stores: defaultdict[str, set[Needs]] = defaultdict(set)
        self._parameter_stores: defaultdict[str, set[Needs]] = defaultdict(set)
        self._method_passers: defaultdict[tuple[Needs, str], set[str]] = defaultdict(set)
        self._bound: Edges = defaultdict(set)  # `add = registry.add`, by the method
        self._aliases: Edges = defaultdict(set)  # from a name to others that stand for it
        self._passers: Edges = defaultdict(set)  # to the functions that pass it a parameter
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
        self._relays = {relay: set() for relay in relays}
        for path in sorted(self.files):
            sketch = self.sketch(path)
            self._add(
                sketch,
                [r for r in self._relays if re.search(r, sketch.code + sketch.dotted_imports)],
            )
        accessors = {name[:-2] for name in self._sharing if name.endswith("()")}
        keys = self._reach(accessors | {"." + name for name in accessors}, 1, self._returners)
        self._sharing |= {f"{last_part(key)}()" for key in keys}
        natives = {
            *map(last_part, exported_names(self._project)),
            *self._project.facts.registry_lookups,
        }
        self.writers = self._reach(self._storing(self._stores), 1, self._runners)
        self.field_keepers = self._reach(set(self._parameter_stores), 1, self._passers)
        keeping = natives.union(
            self._storing(self._parameter_stores),
            *(names for method, names in self._bound.items() if method in self.methods),
            *(keys for call, keys in self._method_passers.items() if self.keeps_on(*call)),
        )
        self.keepers = self._reach(keeping, CALL_DEPTH - 1, self._passers)
        self.makers = self._reach(self._makers, CALL_DEPTH - 1, self._returners)
        self.run_by_destructors = self._reach({"__del__"}, CALL_DEPTH, self._own_calls)
        for relay, names in self._relays.items():
            keys = self._reach(names, CALL_DEPTH - 1, self._passers, self._returners)
            self._relays[relay] = set(map(last_part, keys)) - {"__init__"}

    def sketch(self, path: str) -> Sketch:
        """The first few are kept, since the screen reads each again."""
        with self._project.recording():
            text, content = self._project.text(path, Language.PYTHON), self._project.content(path)
        sketch = self._sketches.get(content) or Sketch(text)
        if content not in self._sketches and self._kept < _CHARACTERS_KEPT:
            self._sketches[content] = sketch
            self._kept += len(sketch.code)
        return sketch

    def relaying(self, relay: str) -> set[str]:
        return self._relays[relay]

    def is_shared(self, needs: Needs) -> bool:
        return needs is None or not self._sharing.isdisjoint(needs)

    def keeps_on(self, needs: Needs, method: str) -> bool:
        """Whether a call may store its argument on a shared object."""
        return method in self.field_keepers and self.is_shared(needs)

    def _storing(self, stores: dict[str, set[Needs]]) -> set[str]:
        return {name for name, targets in stores.items() if any(map(self.is_shared, targets))}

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

    def _add(self, sketch: Sketch, relays: list[str]) -> None:
        imported: dict[str, list[str]] = {}  # names that stand for a relay in this file alone
        for statement in sketch.imports:
            module, names = statement.split()[1], statement.partition("import ")[2]
            for name, alias in _IMPORTED.findall(names):
                matching = [r for r in relays if re.search(r, f"{module}.{name}(")]
                imported[alias or name] = matching
                if alias:
                    self._aliases[name].add(alias)
                    self._note_relays(matching, f"{module}.{name}(", alias)
        for cls, bases in sketch.classes.items():
            for base in bases:
                self._aliases[f"{base}.__init__"].add(f"{cls}.__init__")
            self._aliases[f"{cls}.__init__"].add(cls)
        assigned = {name for _, name, _ in sketch.assignments}
        for is_indented, name, value in sketch.assignments:
            if _IMMUTABLE.match(value):
                continue
            if is_indented:
                self._sharing.add(name)
            if named := re.match(r"\s*(?:[\w.]*partial\()?(?:\w+\.)*(\w+)\s*(?:,|$)", value):
                self._aliases["." * is_indented + named[1]].add("." * is_indented + name)
            if (bound := re.fullmatch(r"\s*(\w+)\.(\w+)\s*", value)) and bound[1] in assigned:
                self._bound[bound[2]].add(name)
            self._note_relays(relays, value + "(", name)
            for relay in imported.get(value.strip().partition("(")[0], ()):
                self._relays[relay].add(name)
        imported = {name: matching for name, matching in imported.items() if matching}
        for function in sketch.functions:
            key = self._key(function)
            self._add_function(function, key, relays)
            for name in function.called & imported.keys() if imported else ():
                fields = (m[0] for m in _FIELD_ALIAS.findall(function.body) if m[1] == name)
                leads = {key, *fields}
                for relay in imported[name]:
                    self._relays[relay] |= leads

    def _key(self, function: Definition) -> str:
        if not function.owner:
            return function.name
        self.methods.add(function.name)
        if function.name == "__call__":
            self._makers.add(f"{function.owner}.__init__")
        return (
            f"{function.owner}.__init__" if function.name in CONSTRUCTORS else "." + function.name
        )

    def _note_relays(self, relays: list[str], text: str, name: str) -> None:
        for relay in relays:
            if re.search(relay, text):
                self._relays[relay].add(name)

    def _add_function(self, function: Definition, key: str, relays: list[str]) -> None:
        body = function.body
        self._note_relays(relays, body, key)
        given = function.carriers(function.parameters[bool(function.owner) :])
        for needs, line in function.stores:
            self._stores[key].add(needs)
            if not given.isdisjoint(WORD.findall(line)):
                self._parameter_stores[key].add(needs)
        self._add_results(function, key)
        for field, root, path, is_call in _FIELD_ALIAS.findall(body) if function.stores else ():
            is_alias = not is_call or "getLogger" in root + path
            if is_alias and root not in given and function.needs(root, path) is None:
                self._sharing.add(field)
            if is_call:
                self._note_relays(relays, f"{root}{path}(", field)
        # What keeps a value is called for its effect, for a handle, or to hand the value on.
        for line in _STATEMENT.findall(body):
            is_run = not line.startswith("return") and "=" not in line.partition("(")[0]
            is_passed = not given.isdisjoint(_BARE_ARGUMENT.findall(line))
            callees = list(function.callees(line)) if is_run or is_passed else []
            for callee in callees[:2] if is_run else ():
                self._runners[callee].add(key)
            if is_passed:
                for callee in callees:
                    self._passers[callee].add(key)
            if is_passed and is_run:
                for needs, method in function.method_calls(line):
                    if needs is None or needs:
                        self._method_passers[needs, method].add(key)
            if function.owner and len(function.parameters) < 3:
                self._own_calls[function.name].update(
                    name[1:] for name in callees if name[0] == "."
                )

    def _add_results(self, function: Definition, key: str) -> None:
        for root, path, is_call in _RETURNED.findall(function.body):
            last = (root + path).rpartition(".")[2]
            is_method = (
                bool(path) and not is_call and root in function.parameters and last in self.methods
            )
            if (
                root in function.nested
                or last in ("lambda", "partial", "MethodType")
                or "wrap" in last
                or is_method
            ) or (not path and any(f"{root} = {word}" in function.body for word in _MAKING)):
                self._makers.add(key)
            if is_call and (
                not path or root in function.parameters[:1] or len(function.body) < _SHORT
            ):
                for callee in function.callees(f"{root}{path}("):
                    self._returners[callee].add(key)
            is_lookup = not is_call or last in ("get", "setdefault", "getLogger")
            if (
                is_lookup
                and len(function.parameters) < 3
                and root not in function.nested
                and function.needs(root, path) is None
            ):
                self._sharing.add(f"{function.name}()")
