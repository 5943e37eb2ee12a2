"""The modules, classes and functions that a project's digests describe."""

from __future__ import annotations

import os
import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cached_property
from itertools import compress, count, groupby
from operator import attrgetter

from lintlife.python.index.digest import (
    CLOSURE,
    ELEMENT,
    INSIDE,
    RECEIVER,
    RESULT,
    Binding,
    Body,
    Code,
    Digest,
    Terms,
    last_name,
)

_BODIES_KEPT = 20_000  # unpacked, one is ten times as large
_FEW_NAMES = 6  # up to here, a search for each is quicker than taking every term apart

_Spellings = tuple[tuple[str, ...], tuple[tuple[int, tuple[str, ...]], ...]]


class Function:
    """A digest's `Code`, in its module."""

    __slots__ = ("_body", "_spellings", "_terms", "bindings", "code", "module", "order")

    def __init__(self, code: Code, module: Module, order: int) -> None:
        self.code = code
        self.module = module
        self.order = order  # in the project; neighbours need the same estimates
        self.bindings: Sequence[Binding] = ()  # those that it makes
        self._body: Body | None = None
        # These outlast the body, since most searches need no more to pass a function by.
        self._spellings: _Spellings | None = None
        self._terms: str | None = None

    @property
    def body(self) -> Body:
        if self._body is None:
            self._body = Body.unpack(self.code.packed_body)
            (unpacked := self.module.unpacked).append(self)
            if len(unpacked) > _BODIES_KEPT:
                unpacked.popleft()._body = None
        return self._body

    @property
    def has_closure(self) -> bool:
        return any(call[0] == CLOSURE for call in self.body.calls)

    @property
    def symbol(self) -> tuple[Namespace, str]:
        return self.module.owner(self.code.owner), self.code.name

    def calls_on_instance(self) -> dict[int, str]:
        """The number of each `self.name()`, with the name."""
        variables = self.body.variables
        callees = enumerate(callee.partition(".") for callee, _, _, _ in self.body.calls)
        return {n: name for n, (base, _, name) in callees if RECEIVER in variables.get(base, "")}

    def calls_spelled(self, names: Set[str]) -> set[int]:
        """The number of each call whose callee has one of the names, or is made from one."""
        direct, _ = self._spellings or self._spell()
        found = self.indirect_calls(names)
        if not names.isdisjoint(direct):
            found.update(compress(count(), map(names.__contains__, direct)))
        return found

    def indirect_calls(self, names: Set[str]) -> set[int]:
        """Those through a variable or a result, as in `add = hooks.append` and then `add(hook)`."""
        _, indirect = self._spellings or self._spell()
        return {number for number, sources in indirect if not names.isdisjoint(sources)}

    def _spell(self) -> _Spellings:
        variables, callees = self.body.variables, [call[0] for call in self.body.calls]
        direct = tuple([sys.intern(callee.rpartition(".")[2]) for callee in callees])
        indirect = [
            (number, tuple(map(sys.intern, self._sources(callee))))
            for number, (callee, name) in enumerate(zip(callees, direct, strict=True))
            if callee in variables or " " in callee or not (name.isidentifier() or name == CLOSURE)
        ]
        self._spellings = direct, tuple(indirect)
        return self._spellings

    def _sources(self, callee: Terms) -> set[str]:
        found, waiting = set(), callee.split()
        while waiting:
            if (term := waiting.pop()) in found:
                continue
            found.add(term)
            if term.endswith((ELEMENT, INSIDE)):
                waiting.append(term.rpartition(".")[0])
            elif term[0] == RESULT and "." not in term:
                maker, positional, _, text = self.body.calls[int(term[1:])]
                waiting += [self.code.name or "lambda"] if maker == CLOSURE else maker.split()
                waiting += f"{text} {''.join(positional[:1])}".split() if maker != CLOSURE else ()
            else:
                waiting += self.body.variables.get(term, "").split()
        return set(map(last_name, found))

    def terms_with(self, names: Set[str]) -> list[str]:
        """Those that may have one of the names, unless only compared or computed with."""
        if len(names) > _FEW_NAMES:
            return [term for term in self.all_terms().split() if _has_part(term, names)]
        text = self.all_terms()
        present = [name for name in names if name in text]
        terms = text.split() if present else []
        return list({term for name in present for term in terms if name in term})

    def all_terms(self) -> Terms:
        if self._terms is None:
            body = self.body
            spelled = [body.returns, *body.variables.values(), *[b.value for b in self.bindings]]
            for callee, positional, keywords, _ in body.calls:
                spelled.append(callee)
                spelled += positional
                if keywords:
                    spelled += keywords.values()
            for holder, value, _ in body.stores:
                spelled += (holder, value)
            self._terms = " ".join(set(" ".join(spelled).split()))
        return self._terms


def _has_part(term: str, names: Set[str]) -> bool:
    return not names.isdisjoint(term.split("."))


def in_order(functions: Iterable[Function]) -> list[Function]:
    return sorted(functions, key=attrgetter("order"))


class Namespace:
    """A class or a module."""

    def __init__(self, stem: str, name: str = "") -> None:
        self.place = stem, name
        self.functions: dict[str, list[Function]] = {}
        self.bindings: dict[str, list[tuple[Binding, Function]]] = {}


class Module(Namespace):
    """Its stem is its path without `.py` or `/__init__.py`. A bare folder is an empty module."""

    def __init__(self, stem: str, unpacked: deque[Function]) -> None:
        super().__init__(stem)
        self.stem = stem
        self.unpacked = unpacked  # in the whole project, oldest first
        self.folder = ""  # of its file, if it has one
        self.rest: list[Function] = []  # the code outside its functions
        self._classes: dict[str, Namespace] = {}

    @cached_property
    def names(self) -> tuple[str, ...]:
        """All in the terms of its `rest`. Unlike that code's words, they include every import."""
        terms = " ".join([function.all_terms() for function in self.rest])
        return tuple(map(sys.intern, set(terms.replace(".", " ").split())))

    def owner(self, name: str) -> Namespace:
        """The class of that name, however deeply it is nested; for no name, the module."""
        if name and name not in self._classes:
            self._classes[name] = Namespace(self.stem, name)
        return self._classes[name] if name else self

    def read(self, digest: Digest, first: int) -> list[Function]:
        functions = [Function(code, self, n) for n, code in enumerate(digest.code, first)]
        self.rest += functions[:1]
        for function in functions[1:]:
            owner, name = function.symbol
            owner.functions.setdefault(name, []).append(function)
        for number, made in groupby(digest.bindings, attrgetter("code")):
            functions[number].bindings = tuple(made)
        for binding in digest.bindings:
            pair = binding, functions[binding.code]
            self.owner(binding.owner).bindings.setdefault(binding.name, []).append(pair)
        return functions


class Definitions:
    def __init__(self, digests: Mapping[str, Digest]) -> None:
        self._modules: dict[str, Module] = {}
        self._unpacked: deque[Function] = deque()
        self.functions: list[Function] = []
        self.functions_in: dict[str, list[Function]] = {}  # by path
        self.unparsed = {path for path, digest in digests.items() if not digest.is_parsed}
        for path, digest in digests.items():
            folder, name = os.path.split(os.path.splitext(path)[0])
            module = self._module(folder if name == "__init__" else os.path.join(folder, name))
            module.folder = folder
            code = digest.code if digest.is_parsed else digest.code[:1]
            self.functions_in[path] = module.read(digest._replace(code=code), len(self.functions))
            self.functions += self.functions_in[path]

    def _module(self, stem: str) -> Module:
        if stem not in self._modules:
            self._modules[stem] = Module(stem, self._unpacked)
            self._module(os.path.dirname(stem))
        return self._modules[stem]

    def below(self, module: Module, name: str) -> Module | None:
        return self._modules.get(module.stem + os.sep + name)

    def imported(self, importer: Module, level: int, path: list[str]) -> list[Module]:
        """Search roots are not known here, so an absolute name may start in any plain folder."""
        if level:
            folder = importer.folder
            for _ in range(level - 1):
                folder = os.path.dirname(folder)
            return list(filter(None, [self._modules.get(os.path.join(folder, *path))]))
        if path[0] in sys.stdlib_module_names:
            return []
        ending = os.sep + os.sep.join(path)
        named = (m for m in self.named(path[-1]) if m.stem.endswith(ending))
        return [m for m in named if not self._is_package(m.stem.removesuffix(ending))]

    def _is_package(self, folder: str) -> bool:
        return folder in self._modules and self._modules[folder].folder == folder

    def named(self, name: str) -> list[Module]:
        """By the last part of their names."""
        return self._by_last_name.get(name, [])

    @cached_property
    def _by_last_name(self) -> dict[str, list[Module]]:
        modules = defaultdict(list)
        for stem, module in self._modules.items():
            modules[os.path.basename(stem)].append(module)
        return modules

    @cached_property
    def by_name(self) -> dict[str, list[Function]]:
        functions = defaultdict(list)
        for function in self.functions:
            functions[function.code.name].append(function)
        return functions

    @cached_property
    def method_names(self) -> set[str]:
        return {f.code.name for f in self.functions if f.code.kind == "method"}
