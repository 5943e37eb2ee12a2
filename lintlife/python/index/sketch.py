"""A lexical sketch of a module: enough to tell which functions could matter, without a parser."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from lintlife.python.heap.changes import MUTATORS
from lintlife.python.syntax.lexical import code_of

WORD = re.compile(r"\w++")
CALLED = re.compile(r"(\w++)\(")
_CALL = re.compile(r"(?<![\w.])(\w++)((?:\.\w++)*+)\(")
_METHOD_CALL = re.compile(r"(?<![\w.])(\w++)((?:\.\w++|\(\))*?)\.(\w++)\(")
_CHAINED_CALL = re.compile(r"\)\.(\w++)\(")
_BINDING = re.compile(r"\n[ \t]++(?:for )?(\w++(?:, ?\w++)*+)(?::[^\n=]++)?(?: ?=| in )([^\n]*+)")
_FOREIGN_RESULT = re.compile(
    r" *+(?!self\.\w++\()(?:\w++\.)++"
    r"(?!partial|wraps|items|values|get|pop|copy|__new__|make|create|bind)[a-z_]\w*+\("
)
_RETURNING_NOTHING = (".add(", ".append(", ".extend(", ".update(", ".insert(", ".put(")
_ANNOTATED = re.compile(r"(\n[ \t]*+(?!else|try|finally)[\w.]++): [^\n=]{1,200} =")
_HEADER = re.compile(r"\n([ \t]*+)(?:async[ \t]+)?(def|class)[ \t]+(\w+)([^\n]*)")
_COMPOUND = re.compile(r"\n([ \t]*+)(?:if|try|with|for|while|match)\b[^\n]*:[ \t]*+$", re.MULTILINE)
_CONTINUATION = re.compile(r"\n(?:(?<=[(\[{,\\]\n)\s*+|\s*+(?=[)\]}]))")
_ASSIGNS = r"[ \t]*+(?:[-+|]?=(?!=)|,[\w., ]{1,80}+= )"
_STORE = re.compile(rf"\.(?:(?:{'|'.join(sorted(MUTATORS))})\(|\w++{_ASSIGNS})|\]{_ASSIGNS}")
_GROWN = re.compile(r"(\.\w++)[ \t]*+[-+|]=")
_OTHER_STORE = re.compile(
    r"(?:del(?<!\wdel)[ \t]+(?=\w++[.\[(])|(?:set|del)attr\(\s*)(\w++)((?:\.\w++|\(\))*+)"
)
_BRACKETED = re.compile(r"\([^()\[\]]*+\)|\[[^()\[\]]*+\]")
_REVERSED_CHAIN = re.compile(r"[\w.\0]*+")
_VALUE = re.compile(r"[ (]*+(\w++)((?:\.\w++)*+)(\(?)")
_IMPORTED = re.compile(r"import[ \t]++([^\n]*+)")
_ASSIGNED = re.compile(r"\n([ \t]*+)(\w++)[ \t]*+(?::[^\n=]*+)?=([^\n]*+)")
_GLOBAL = re.compile(r"global[ \t]++([\w, ]++)")
_ALWAYS_SHARED = frozenset({"cls", "klass", "type", "globals", "vars", "__import__"})
_LOOKUPS = ("get", "setdefault", "getLogger", "import_module", "values", "items", "getattr")

Needs = frozenset[str] | None  # None if shared; else the attributes and `calls()` that could be


class Definition:
    """An outermost function, with all that is nested in it."""

    def __init__(self, name: str, owner: str, signature: str, body: str, sketch: Sketch) -> None:
        self.name = name
        self.owner = owner
        self.title = f"{owner}.{name}" if owner else name
        self.body = body
        self.signature = signature
        self.parameters: list[str] = re.findall(r"[(,]\s*+\**+(\w++)", signature)
        self._sketch = sketch

    @cached_property
    def called(self) -> frozenset[str]:
        return frozenset(CALLED.findall(self.body))

    def callees(self, text: str, through_locals: bool = False) -> Iterator[str]:
        """Keys of the index: `name` for a function or class, `.name` for a method."""
        for root, path in _CALL.findall(text):
            name = (root + path).rpartition(".")[2]
            if not path:
                yield name
            elif root in self._sketch.shared_names:
                yield from (name, "." + name) if name not in MUTATORS or "." not in path[1:] else ()
            elif (self.owner and root in self.parameters[:1] and "." not in path[1:]) or (
                through_locals and name not in MUTATORS
            ):
                yield "." + name
        yield from ("." + name for name in _CHAINED_CALL.findall(text) if name not in MUTATORS)

    def method_calls(self, line: str) -> Iterator[tuple[Needs, str]]:
        """For each: what would make its object a shared one, and the method's key."""
        for root, rest, name in _METHOD_CALL.findall(line):
            yield self.needs(root, rest.replace("()", "\0")), "." + name

    def carriers(self, seeds: Iterable[str]) -> set[str]:
        """The names, and each local or nested function that may hold one of them."""
        names = set(seeds)
        if names:
            names.update(self.nested)
            for targets, words in self._bindings:
                if not names.isdisjoint(words):
                    names.update(targets)
        return names

    @cached_property
    def _globals(self) -> list[str]:
        return WORD.findall(" ".join(_GLOBAL.findall(self.body)))

    @cached_property
    def nested(self) -> list[str]:
        return re.findall(r"def (\w+)", self.body)

    @cached_property
    def _bindings(self) -> list[tuple[list[str], list[str]]]:
        """Not those to the result of another object's method, which seldom holds its arguments."""
        found = _BINDING.findall(self.body)
        return [
            (WORD.findall(names), WORD.findall(value))
            for names, value in found
            if not _FOREIGN_RESULT.match(value)
        ]

    @cached_property
    def stores(self) -> list[tuple[Needs, str]]:
        """What would make each store's target shared, and the line on which it stands."""
        body, found = self.body, []
        for match in _STORE.finditer(body):
            start = body.rfind("\n", 0, match.start()) + 1
            target = body[max(start, match.start() - 300) : match.start() + (match[0][0] == "]")]
            for _ in range(4):
                target = _BRACKETED.sub("\0", target) if "]" in target or ")" in target else target
            chain = _REVERSED_CHAIN.match(target[::-1])
            root, rest = re.split(r"(?=[.\0])|$", chain[0][::-1] if chain else "", maxsplit=1)
            # `x = op.add(a, b)` is arithmetic: a mutator that returns nothing stands alone.
            before = target[: len(target) - len(root + rest)].strip()
            is_value = match[0] in _RETURNING_NOTHING and before.endswith(("=", "(", ",", "return"))
            if grown := _GROWN.fullmatch(match[0]):  # changes what the attribute holds
                rest += grown[1]
            if root and not is_value:
                found.append((self.needs(root, rest), body[start : body.find("\n", match.end())]))
        if "del" in body or "setattr" in body:
            found += [
                (self.needs(root, rest.replace("()", "\0")), body)
                for root, rest in _OTHER_STORE.findall(body)
            ]
        for name in self._globals:
            found += [(None, body)] * (len(re.findall(rf"\b{name}\b", body)) - 1)
        return [store for store in found if store[0] is None or store[0]]

    def needs(self, root: str, rest: str, depth: int = 0) -> Needs:
        if root in _ALWAYS_SHARED or "__class__" in rest or root in self._globals:
            return None
        names = set(WORD.findall(rest))
        is_receiver = bool(self.owner) and self.parameters[:1] == [root]
        sources = self._sources(root) if depth < 3 and not is_receiver else []
        for source, path, is_call in sources:
            callee = (source + path).rpartition(".")[2]
            if is_call and callee not in _LOOKUPS and source not in _ALWAYS_SHARED:
                is_plain_call = (
                    not path or source in self.parameters[:1] or f"{callee}()" in self.body
                )
                names.update([callee + "()"] if is_plain_call else ())
            elif callee == "getattr" or (inner := self.needs(source, path, depth + 1)) is None:
                return None
            else:
                names |= inner
        if not sources and root not in self.parameters and root in self._sketch.shared_names:
            return (
                frozenset({root + "()"})
                if rest.startswith("\0") and root in self._sketch.callables
                else None
            )
        return frozenset(names)

    def _sources(self, name: str) -> list[tuple[str, str, str]]:
        """What is assigned to a local: the first name, the attributes, and `(` if it is a call."""
        body, found = self.body, []
        for marker in (
            f" {name} = ",
            f"({name} := ",
            f"for {name} in ",
            f", {name} in ",
            f"for {name}, ",
        ):
            position = body.find(marker)
            while position >= 0:
                start = (
                    body.find(" in ", position) + 4
                    if marker.endswith(", ")
                    else position + len(marker)
                )
                if (value := _VALUE.match(body, start)) and value[1] != name:
                    found.append((value[1], value[2], value[3]))
                position = body.find(marker, position + 1)
        return found


class Sketch:
    def __init__(self, text: str) -> None:
        self.code = _ANNOTATED.sub(r"\1 =", "\n" + _CONTINUATION.sub(" ", code_of(text)) + "\n")
        self.classes: dict[str, list[str]] = {}  # to the words of its bases
        self.functions: list[Definition] = []
        self.top_level = "".join(self._split())

    def _split(self) -> Iterator[str]:
        """Notes each outermost function, and yields the code between them."""
        code, position = self.code, 0
        owners: list[tuple[int, str]] = []
        while header := _HEADER.search(code, position):
            indent, keyword, name, rest = header.groups()
            passed = _COMPOUND.findall(code, position, header.start())
            shallowest = min(map(len, (indent, *passed)))
            owners = [owner for owner in owners if owner[0] < shallowest]
            if keyword == "class":
                self.classes.setdefault(name, []).extend(WORD.findall(rest))
                owners.append((len(indent), name))
                yield code[position : header.end()]
                position = header.end()
                continue
            following = re.compile(rf"\n[ \t]{{0,{len(indent)}}}[^\s]").search(code, header.end())
            stop = following.start() if following else len(code)
            is_one_line = not rest.rstrip().endswith(":")
            body = code[header.start(4) if is_one_line else header.end() : stop] + "\n"
            self.functions.append(
                Definition(name, owners[-1][1] if owners else "", rest, body, self)
            )
            yield code[position : header.start()] + f"\n{indent}def {name}"
            position = stop
        yield code[position:]

    @cached_property
    def assignments(self) -> list[tuple[bool, str, str]]:
        """Outside functions: whether it is indented, the name, and the value."""
        return [(bool(indent), n, value) for indent, n, value in _ASSIGNED.findall(self.top_level)]

    @cached_property
    def imports(self) -> list[str]:
        """Each import statement, whole."""
        code = self.code
        return [
            code[code.rfind("\n", 0, m.start()) + 1 : m.end()] for m in _IMPORTED.finditer(code)
        ]

    @cached_property
    def dotted_imports(self) -> str:
        """`a.b(` for each `from a import b`."""
        parts = (statement.split(None, 3) for statement in self.imports)
        froms = (words for words in parts if len(words) == 4 and words[0] == "from")
        return " ".join(f"{words[1]}.{name}(" for words in froms for name in WORD.findall(words[3]))

    @cached_property
    def callables(self) -> frozenset[str]:
        return frozenset(function.name for function in self.functions if not function.owner)

    @cached_property
    def shared_names(self) -> frozenset[str]:
        imported = WORD.findall(" ".join(_IMPORTED.findall(self.code) + _GLOBAL.findall(self.code)))
        return self.callables.union(imported, self.classes, (n for _, n, _ in self.assignments))
