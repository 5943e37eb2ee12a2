"""What a static is seen to hold, and what releasing that does after the interpreter has gone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import IntEnum, auto
from typing import NamedTuple

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.names import listed
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import is_automatic, is_deduced, named_variable, only_value
from lintlife.cpp.syntax.constructs import Call, Variable
from lintlife.cpp.syntax.expressions import arguments_of, object_of, returned
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, Type, pointee

from .stores import slot_of

_DEPTH = 8
_SMALL_INTEGERS = range(-5, 257)
_MUTABLE = ("dict", "list", "set", "bytearray")  # an empty one is no singleton
_ATTRIBUTE_GETTERS = ("attr", "getattr", "PyObject_GetAttr", "PyObject_GetAttrString")
_SAME_OBJECT = ("Py_NewRef", "Py_XNewRef", "borrowed", "allow_null", "ptr", "get", "release")


class Stored(IntEnum):
    """The most harmless first."""

    NOTHING = auto()
    SINGLETON = auto()
    LEAKED = auto()
    CLASS = auto()
    ATTRIBUTE = auto()  # of a module or a class
    UNKNOWN = auto()
    MODULE = auto()
    OBJECT = auto()


class Content(NamedTuple):
    kind: Stored
    site: Node

    @property
    def harm(self) -> Harm:
        match self.kind:
            case Stored.NOTHING | Stored.SINGLETON:
                return Harm.unseen("nothing is seen to store an object there")
            case Stored.LEAKED:
                step = Step(self.site, "takes an extra reference")
                return Harm.unseen("the object is never freed", step)
            case Stored.CLASS:
                step = Step(self.site, "is a class")
                return Harm.unseen("a class refers to itself, and is not freed there", step)
            case Stored.ATTRIBUTE:
                step = Step(self.site, "is an attribute of a module or class")
                return Harm.unseen("it may hold a class or a function, which is not freed", step)
            case Stored.UNKNOWN:
                return Harm.shown(Step(self.site, "may be any object", Basis.GUESSED))
        what = "a module" if self.kind is Stored.MODULE else "a new object"
        return Harm.shown(Step(self.site, f"is {what}, which the static may be last to release"))


def content_of(file: CppFile, static: Variable, declared: Type) -> Content:
    """The most harmful."""
    return _Search(file, 0).in_variable(static, declared.value)


def content_of_value(file: CppFile, value: Node) -> Content:
    return _Search(file, 0).of(value)


def holds_only_classes(file: CppFile, found: Type) -> bool:
    handle = pointee(found, file.facts)
    return any(base.is_among(file.facts.class_handle_types) for base in handle.lineage())


def _worst(found: Iterable[Content], site: Node) -> Content:
    return max(found, key=lambda content: content.kind, default=Content(Stored.NOTHING, site))


class _Search(NamedTuple):
    file: CppFile
    depth: int

    @property
    def _deeper(self) -> _Search:
        return _Search(self.file, self.depth + 1)

    def in_variable(self, variable: Variable, found: Type, *, counts_leaks: bool = True) -> Content:
        file = self.file
        if by_type := self._by_type(found, variable):
            return by_type
        slot = slot_of(file, variable)
        if slot.leak and counts_leaks:
            return Content(Stored.LEAKED, slot.leak)
        contents = list(map(self._deeper.of, slot.values))
        if self._is_built(found):
            is_converted = variable.initializer is None or variable.initializer.kind.endswith(
                "list"
            )
            if is_converted and not is_deduced(variable) and not variable.is_reference:
                contents.append(self._built(found, variable.arguments, variable))
        elif not (slot.values and file.handles.is_handle(found)):
            contents += self._in_members(found, variable)
        worst = _worst(contents, variable)
        if worst.kind <= Stored.SINGLETON and slot.is_open:
            return Content(Stored.UNKNOWN, variable)
        return worst

    def _in_members(self, found: Type, variable: Variable) -> Iterator[Content]:
        file = self.file
        if found.form is Form.GENERIC or self.depth > _DEPTH:
            yield Content(Stored.UNKNOWN, variable)
            return
        for base in file.types.completed(pointee(found, file.facts)).lineage():
            if base.record is None or base.is_among(file.facts.handle_types):
                continue
            drops_pointers = file.handles.is_handle(base)
            for member in (m for m in base.record.members if not m.is_static):
                held = file.types.of_variable(member, base.bindings)
                if file.handles.of(held) or (drops_pointers and held.form is Form.POINTER):
                    yield self._deeper.in_variable(member, held)
                elif (owned := file.handles.of(base)) and any(
                    p.site == member for p in owned.parts
                ):
                    yield Content(Stored.UNKNOWN, member)  # a pointer that the destructor frees

    def _by_type(self, found: Type, site: Node) -> Content | None:
        if found.is_among(self.file.facts.immortal_handle_types):
            return Content(Stored.SINGLETON, site)
        return Content(Stored.CLASS, site) if holds_only_classes(self.file, found) else None

    def _is_built(self, found: Type) -> bool:
        facts = self.file.facts
        return found.is_among(facts.handle_types) and found.is_among(facts.value_handle_types)

    def _built(self, made: Type, given: list[Node], site: Node) -> Content:
        if made.short_name == "int_" and given and given[0].integer in _SMALL_INTEGERS:
            return Content(Stored.SINGLETON, site)
        is_new = given or made.short_name in _MUTABLE
        return Content(Stored.OBJECT if is_new else Stored.NOTHING, site)

    def of(self, value: Node) -> Content:
        file = self.file
        node = object_of(only_value(file, object_of(value)))
        if self.depth > _DEPTH:
            return Content(Stored.UNKNOWN, value)
        if node.integer == 0 or node.last_name.text == "nullopt":
            return Content(Stored.NOTHING, node)
        if listed(node.text, file.facts.immortal_objects):
            return Content(Stored.SINGLETON, node)
        found = file.types.of(node)
        if node.text.startswith("PyExc_") or found.name == "PyTypeObject":
            return Content(Stored.CLASS, node)
        if by_type := self._by_type(found, node):
            return by_type
        if node.kind == "conditional_expression":
            return _worst(map(self._deeper.of, node.children[1:]), node)
        if node.kind == "initializer_list":
            return _worst(map(self._deeper.of, node.children), node)
        if made := file.types.constructed(node):
            return self._of_construction(node, made)
        if isinstance(node, Call):
            return self._of_call(node)
        variable = named_variable(file, node)
        if variable and not is_automatic(variable):
            inner = self._deeper._deeper.in_variable(variable, found, counts_leaks=False)
            if inner.kind is not Stored.NOTHING:
                return inner
        return Content(Stored.UNKNOWN, node)

    def _of_construction(self, node: Node, made: Type) -> Content:
        given = arguments_of(node)
        if self._is_built(made):
            return self._built(made, given, node)
        if len(given) == 1 and self.file.handles.is_handle(made):
            return self._deeper.of(given[0])
        is_null = not given and made.is_among(self.file.facts.handle_types)
        return Content(Stored.NOTHING if is_null else Stored.UNKNOWN, node)

    def _of_call(self, call: Call) -> Content:
        file, name = self.file, call.identifier
        subject = call.receiver or next(iter(call.arguments), None)
        if listed(name, file.facts.class_makers) or call.qualifier.endswith("::type"):
            return Content(Stored.CLASS, call)
        if _imports(file, call):
            return Content(Stored.MODULE, call)
        if subject and name in _ATTRIBUTE_GETTERS and self._is_namespace(subject):
            return Content(Stored.ATTRIBUTE, call)
        if subject and (name in _SAME_OBJECT or listed(name, file.facts.typed_by_argument)):
            return self._deeper.of(subject)
        if call.receiver and name.startswith("def"):  # a chain of bindings
            return self._deeper.of(call.receiver)
        results = [result for callee in file.calls.definitions(call) for result in returned(callee)]
        found = _worst(map(self._deeper._deeper.of, results), call)
        return Content(Stored.UNKNOWN, call) if found.kind is Stored.NOTHING else found

    def _is_namespace(self, value: Node) -> bool:
        """A module or a class, or what may be one."""
        if self.file.types.of(value).short_name in ("module", "module_"):
            return True
        return self._deeper.of(value).kind in (Stored.MODULE, Stored.CLASS, Stored.ATTRIBUTE)


def _imports(file: CppFile, call: Call) -> bool:
    return call.identifier in ("import", "import_") or listed(
        call.identifier, file.facts.importing_calls
    )
