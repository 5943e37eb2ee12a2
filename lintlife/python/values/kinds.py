"""What an expression may stand for. Equal values are the same object at run time."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from lintlife.python.syntax.nodes import Call, Display, Expression, Node, Scope


@dataclass(eq=False, slots=True)
class Frame:
    """One run of a scope. With no caller, its parameters stand for themselves."""

    scope: Scope
    outer: Frame | None  # of the scope around it
    arguments: dict[str, Operand] = field(default_factory=dict)
    caller: Frame | None = None
    call: Node | None = None
    depth: int = 0
    receiver: Value | None = None  # of a method that runs on a given object, with no caller
    # Each call that led here and the frame that made it, outermost first.
    calls: tuple[tuple[Node, Frame], ...] = field(init=False, default=())

    def __post_init__(self) -> None:
        if self.caller and self.call:
            self.calls = (*self.caller.calls, (self.call, self.caller))

    @property
    def stack(self) -> list[Frame]:
        """Its callers, outermost first, and itself."""
        return [*(caller for _, caller in self.calls), self]

    @property
    def root(self) -> Frame:
        return self.calls[0][1] if self.calls else self


class Operand(NamedTuple):
    """An expression that is evaluated only if someone asks, or a value already known."""

    expression: Expression | None
    frame: Frame
    known: Value | None = None

    def __str__(self) -> str:
        is_entry = self.expression and isinstance(self.known, Item)
        return f"{self.expression}[...]" if is_entry else str(self.expression or "...")


class Value:
    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Literal(Value):
    value: object


@dataclass(frozen=True, slots=True)
class Parameter(Value):
    """Whatever a caller passes."""

    scope: Scope
    name: str


@dataclass(frozen=True, slots=True)
class Receiver(Value):
    """The instance on which a method runs, whatever its parameter is called."""

    cls: Scope


@dataclass(frozen=True, slots=True)
class ModuleObject(Value):
    stem: str


@dataclass(frozen=True, slots=True)
class External(Value):
    """Something outside the project, by its dotted name."""

    name: str


@dataclass(frozen=True, slots=True)
class Registered(Value):
    """A native function fetched from a registry by a string."""

    name: str


@dataclass(frozen=True, slots=True)
class Native(Value):
    """A C++ variable in static storage."""

    name: str


@dataclass(frozen=True, slots=True)
class Variable(Value):
    """A module's or a class's variable."""

    scope: Scope
    name: str


@dataclass(frozen=True, slots=True)
class ClassObject(Value):
    scope: Scope


@dataclass(frozen=True, slots=True)
class Function(Value):
    scope: Scope
    outer: Frame


@dataclass(frozen=True, slots=True)
class Method(Value):
    """A bound method. With no function, it is one only by the way it is used."""

    receiver: Value
    name: str
    function: Function | None
    site: Node | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Super(Value):
    cls: Scope
    receiver: Value


@dataclass(frozen=True, slots=True)
class Container(Value):
    display: Display
    frame: Frame


@dataclass(frozen=True, slots=True)
class Packed(Value):
    """What `*args` or `**kwargs` collected."""

    operands: tuple[tuple[str | None, Operand], ...]


@dataclass(frozen=True, slots=True)
class Result(Value):
    """A new instance, or whatever a call that cannot be followed returns."""

    call: Call
    frame: Frame


@dataclass(frozen=True, slots=True)
class Derived(Value):
    """Computed from other values, and keeping none of them."""

    expression: Expression
    frame: Frame


@dataclass(frozen=True, slots=True)
class Member(Value):
    base: Value
    name: str
    site: Node | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Item(Value):
    """An entry of a container. `which` tells apart those with other keys or positions."""

    base: Value
    key: Operand | None = field(default=None, compare=False)
    which: object = None


@dataclass(frozen=True, slots=True)
class Unknown(Value):
    """Anything at all: the model stopped looking."""

    reason: str


Values = tuple[Value, ...]


def bases_of(value: Value) -> list[Value]:
    """The value, then each one that it is reached through."""
    chain = [value]
    while isinstance(value, Member | Item):
        chain.append(value := value.base)
    return chain


def root_of(value: Value) -> Value:
    return bases_of(value)[-1]


def describe(value: Value) -> str:
    """In the user's own identifiers."""
    match value:
        case Parameter(name=name) | External(name) | Registered(name) | Native(name):
            return name.removeprefix("builtins.")
        case Variable(scope, name):
            return f"{scope.name}.{name}" if scope.name else name
        case Receiver(cls):
            methods = (child for child in cls.children if child.formals and not child.decorators)
            return next((next(iter(m.formals)) for m in methods if m.name != "__new__"), "self")
        case ClassObject(scope) | Function(scope):
            return scope.name
        case ModuleObject(stem):
            return stem.replace("\\", "/").rpartition("/")[2]
        case Member(base, "__dict__"):
            return describe(base)
        case Member(base, name) | Method(base, name):
            return f"{describe(base)}.{name}"
        case Item(base):
            return f"{describe(base)}[...]"
        case Result(call):
            return str(call)
        case Container(display):
            stores = (s for stores in display.scope.bindings.values() for s in stores)
            return next((str(s.target) for s in stores if s.value is display), "...")
    return "..."


@dataclass(eq=False, slots=True)
class Invocation:
    """A call with one of its possible callees; partials and `*args` are spelled out."""

    call: Call
    frame: Frame
    callee: Value
    positional: list[Operand]
    keywords: dict[str, Operand]

    @property
    def name(self) -> str:
        """The dotted name of a callee outside the project."""
        return self.callee.name if isinstance(self.callee, External) else ""

    @property
    def operands(self) -> list[Operand]:
        return [*self.positional, *self.keywords.values()]

    def argument(self, index: int, keyword: str = "") -> Operand | None:
        return (
            self.positional[index] if index < len(self.positional) else self.keywords.get(keyword)
        )
