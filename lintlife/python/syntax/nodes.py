"""The compact form of a module: expressions, and each scope's events in the order they run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from lintlife.core.finding import Location
from lintlife.flow.graph import Graph

if TYPE_CHECKING:
    from lintlife.python.syntax.parts import Part
    from lintlife.python.syntax.source import SourceFile
    from lintlife.python.syntax.statements import Body

BlockKind = Literal["body", "if", "after", "loop", "try", "except", "else", "finally", "with"]


@dataclass(eq=False, slots=True)
class Block:
    """What must be so for an event to run. An `after` block follows an early exit."""

    kind: BlockKind
    parent: Block | None = None
    test: Expression | None = None  # a condition, a context, what is caught, or what `for` searched
    holds: bool = True
    siblings: list[Block] = field(default_factory=list)  # all the parts of its `if` or `try`
    exits: bool = False
    source: Expression | None = None  # what a `for` goes through

    def chain(self) -> Iterator[Block]:
        block: Block | None = self
        while block:
            yield block
            block = block.parent

    def is_inside(self, other: Block) -> bool:
        return other in self.chain()

    def can_precede(self, later: Block) -> bool:
        around = set(later.chain())
        for block in self.chain():
            if block in around:
                break
            if block.kind in ("if", "except"):
                rivals = (other for other in block.siblings if other.kind in (block.kind, "else"))
                if block.exits or not around.isdisjoint(rivals):
                    return False
        return True


class Use(Enum):
    KEPT = auto()
    DISCARDED = auto()
    INSPECTED = auto()  # compared or formatted
    AWAITED = auto()
    ENTERED = auto()


class Node:
    __slots__ = ("block", "order", "part", "scope", "use")
    scope: Scope
    block: Block
    order: int
    part: Part
    use: Use

    def locate(self) -> Location:
        return self.scope.file.locate(self)

    def symbol(self) -> str:
        return self.scope.qualified_name

    def normalized(self) -> str:
        return self.scope.file.normalized(self)

    def can_precede(self, later: Node) -> bool:
        return self.order < later.order and self.block.can_precede(later.block)


class Expression(Node):
    __slots__ = ()

    def contains(self, node: Node) -> bool:
        return any(part is node for part in subexpressions(self))

    def parts(self) -> list[Expression]:
        return []

    def __str__(self) -> str:
        return "..."


@dataclass(eq=False, slots=True)
class Name(Expression):
    text: str
    key: str  # differs from the text for a comprehension's own variable

    def __str__(self) -> str:
        return self.text


@dataclass(eq=False, slots=True)
class Constant(Expression):
    value: object

    def __str__(self) -> str:
        return repr(self.value) if len(repr(self.value)) < 50 else "..."


@dataclass(eq=False, slots=True)
class Attribute(Expression):
    base: Expression
    name: str

    def parts(self) -> list[Expression]:
        return [self.base]

    def __str__(self) -> str:
        return f"{self.base}.{self.name}"


@dataclass(eq=False, slots=True)
class Subscript(Expression):
    base: Expression
    index: Expression

    def parts(self) -> list[Expression]:
        return [self.base, self.index]

    def __str__(self) -> str:
        return f"{self.base}[{self.index}]"


class Argument(NamedTuple):
    value: Expression
    keyword: str | None = None
    star: str = ""


@dataclass(eq=False, slots=True)
class Call(Expression):
    function: Expression
    arguments: list[Argument]
    name: str = field(init=False)  # as the callee is spelled, without what it is reached through

    def __post_init__(self) -> None:
        self.name = final_name(self.function)

    def parts(self) -> list[Expression]:
        return [self.function, *(argument.value for argument in self.arguments)]

    def __str__(self) -> str:
        return f"{self.function}({'...' if self.arguments else ''})"


@dataclass(eq=False, slots=True)
class Definition(Expression):
    """A function, lambda or class."""

    defined: Scope

    def __str__(self) -> str:
        return self.defined.name


@dataclass(eq=False, slots=True)
class Display(Expression):
    """A container written out, or a comprehension."""

    kind: Literal["tuple", "list", "set", "dict", "generator"]
    items: list[Expression]
    keys: list[Expression]
    is_exact: bool  # each item stands at its own index

    def parts(self) -> list[Expression]:
        return [*self.keys, *self.items]


@dataclass(eq=False, slots=True)
class Choice(Expression):
    """One of several values: a conditional expression, `and` or `or`."""

    operator: Literal["if", "and", "or"]
    options: list[Expression]

    def parts(self) -> list[Expression]:
        return self.options

    def __str__(self) -> str:
        return str(self.options[0])


@dataclass(eq=False, slots=True)
class Operation(Expression):
    """A value computed from others. The operator is libcst's name for it, such as `IsNot`."""

    operator: str
    operands: list[Expression]

    def parts(self) -> list[Expression]:
        return self.operands


@dataclass(eq=False, slots=True)
class Element(Expression):
    """What iterating or unpacking takes out of a value."""

    source: Expression
    index: int | None = None

    def parts(self) -> list[Expression]:
        return [self.source]


@dataclass(eq=False, slots=True)
class Suspend(Expression):
    kind: Literal["await", "yield"]
    value: Expression

    def parts(self) -> list[Expression]:
        return [self.value]


@dataclass(eq=False, slots=True)
class Enter(Expression):
    """The start of a `with` statement, and what it binds."""

    context: Expression

    def parts(self) -> list[Expression]:
        return [self.context]


@dataclass(eq=False, slots=True)
class Caught(Expression):
    """The start of a handler, and the exception that it binds."""

    types: Expression | None

    @property
    def names(self) -> set[str]:
        return spelled_words(self.types) if self.types else {"BaseException"}


@dataclass(eq=False, slots=True)
class Import(Expression):
    module: str
    level: int = 0
    member: str | None = None


@dataclass(eq=False, slots=True)
class Assign(Node):
    """A store into one target. No value means `del`; an operator means `+=` and its like."""

    target: Expression
    value: Expression | None
    operator: str | None = None


@dataclass(eq=False, slots=True)
class Return(Node):
    value: Expression


@dataclass(eq=False, slots=True)
class Raise(Node):
    exception: Expression | None = None


class Formal(NamedTuple):
    """A declared parameter, or an annotated field of a class."""

    name: str
    kind: Literal["positional", "keyword", "*", "**"]
    default: Expression | None
    annotation: Expression | None


class Reach(NamedTuple):
    stores: list[Assign]  # latest first
    from_start: bool  # on some path, none of them has run


class Scope:
    """A module, class or function. A function with a `part` is parsed when first looked into."""

    formals: dict[str, Formal]
    children: list[Scope]
    events: list[Node]
    body: Body
    bindings: dict[str, list[Assign]]
    reads: dict[str, list[Name]]
    attributes: dict[str, list[Attribute]]
    attribute_stores: dict[str, list[Assign]]
    declared: dict[str, str]  # name to "global" or "nonlocal"
    is_async: bool
    is_generator: bool

    def __init__(
        self,
        kind: Literal["module", "class", "function"],
        name: str,
        parent: Scope | None,
        file: SourceFile,
        part: Part | None = None,
    ) -> None:
        self.kind = kind
        self.name = name
        self.parent = parent
        self.file = file
        is_method = kind == "function" and parent is not None and parent.kind == "class"
        self.owner = parent if is_method else None  # the class of which this is a method
        self.is_local: bool = parent is not None and (parent.kind == "function" or parent.is_local)
        self.definition: Definition | None = None
        self.decorators: list[Expression] = []
        self.applied_decorators: list[Call] = []
        self.bases: list[Argument] = []
        self.graph: Graph[Node] | None = None  # built when first needed
        self.reaches: dict[tuple[str, Node, bool], Reach] = {}  # see `reaching`
        self._part = part
        if part is None:
            self._start_empty()

    def _start_empty(self) -> None:
        self.formals, self.children, self.events, self.bindings = {}, [], [], {}
        self.reads, self.attributes, self.attribute_stores, self.declared = {}, {}, {}, {}
        self.body, self.is_async, self.is_generator = [], False, False

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            part, self._part = self._part, None
            if part is not None:
                self._start_empty()
                self.file.load(self, part)
            return object.__getattribute__(self, name)

    def chain(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def descendants(self) -> Iterator[Scope]:
        """This scope and every one inside it."""
        pending = [self]
        while pending:
            yield (scope := pending.pop())
            pending += reversed(scope.children)

    @property
    def qualified_name(self) -> str:
        return ".".join(reversed([scope.name for scope in self.chain() if scope.parent]))

    @cached_property
    def calls(self) -> list[Call]:
        return [event for event in self.events if isinstance(event, Call)]

    @property
    def enclosing_class(self) -> Scope | None:
        return next((scope.owner for scope in self.chain() if scope.owner), None)

    @property
    def outermost_function(self) -> Scope:
        return next((s for s in reversed(list(self.chain())) if s.kind == "function"), self)

    def is_decorated(self, *names: str) -> bool:
        called = (d.function if isinstance(d, Call) else d for d in self.decorators)
        return any(final_name(decorator) in names for decorator in called)

    @property
    def takes_class(self) -> bool:
        is_implicit = self.name in ("__new__", "__init_subclass__", "__class_getitem__")
        return is_implicit or self.is_decorated("classmethod", "classproperty")

    @property
    def takes_instance(self) -> bool:
        return not self.takes_class and not self.is_decorated("staticmethod")

    def binder_of(self, key: str) -> Scope:
        """The scope whose variable a name in this scope is; the module if there is no other."""
        scope = self
        while scope.parent:
            if key in scope.declared:
                if scope.declared[key] == "global":
                    break
            elif scope.kind == "function":
                if key in scope.bindings or key in scope.formals:
                    return scope
            elif scope is self and key in scope.bindings:
                return scope
            scope = scope.parent
        return self.file.module


def final_name(expression: Expression) -> str:
    if isinstance(expression, Attribute):
        return expression.name
    return expression.text if isinstance(expression, Name) else ""


def constant_in(expression: Expression | None) -> object:
    return expression.value if isinstance(expression, Constant) else None


def subexpressions(expression: Expression) -> Iterator[Expression]:
    pending = [expression]
    while pending:
        yield (current := pending.pop())
        pending += reversed(current.parts())


def spelled_words(expression: Expression | None) -> set[str]:
    """The identifiers of an annotation or an `except` clause, quoted ones too."""
    words = set()
    for part in subexpressions(expression) if expression else ():
        if isinstance(part, Constant) and isinstance(part.value, str):
            words.update("".join(c if c.isalnum() else " " for c in part.value).split())
        elif name := final_name(part):
            words.add(name)
    return words
