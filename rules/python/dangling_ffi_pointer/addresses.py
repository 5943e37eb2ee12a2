"""Bare addresses and C callbacks, and whether anything keeps what they point to."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.names import listed
from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Expression, Use
from lintlife.python.values.changes import Kind
from lintlife.python.values.kinds import (
    Container,
    Derived,
    Frame,
    Function,
    Literal,
    Member,
    Operand,
    Result,
    Value,
)

from .cdata import ffi_basis

_PROTOTYPES = {"ctypes.CFUNCTYPE", "ctypes.WINFUNCTYPE", "ctypes.PYFUNCTYPE"}
_VIEWS = ("from_address", "c_void_p", "cast")  # of an address; they keep nothing either
_ARITHMETIC = ("Add", "Subtract", "Multiply", "Divide", "MatrixMultiply", "Power", "Minus")


class Address(NamedTuple):
    expression: Expression
    owner: Expression
    keeps_ctypes: bool = False  # a cast keeps an object of ctypes, but no other


def addresses(module: Module) -> Iterator[Address]:
    """Each integer address that is passed on or stored, rather than only inspected."""
    for scope, accessor in ((s, a) for s in module.scopes for a in module.facts.address_accessors):
        *path, last = words_of(accessor)
        for attribute in scope.attributes.get(last, ()):
            whole: Expression | None = attribute
            if accessor.endswith("()"):
                whole = next((c for c in attribute.scope.calls if c.function is attribute), None)
            elif accessor.endswith("]"):
                whole = _entry_of(attribute, accessor[:-1].rpartition("[")[2])
            owner: Expression | None = attribute.base
            for name in reversed(path):
                owner = (
                    owner.base
                    if isinstance(owner, nodes.Attribute) and owner.name == name
                    else None
                )
            if whole and owner and whole.use is Use.KEPT:
                yield Address(whole, owner)
    for scope in module.scopes:
        for call in module.calls_to(scope, "ctypes.addressof", "ctypes.cast"):
            written = call.invocation.call
            if call.frame.caller is None and written.use is Use.KEPT and written.arguments:
                is_cast = call.invocation.name == "ctypes.cast"
                numbers = (use for use in scope.attributes.get("value", ()) if use.base is written)
                if (number := next(numbers, None)) and is_cast and _is_void(written):
                    yield from (Address(number, o) for o in _pointee(written.arguments[0].value))
                else:
                    yield Address(written, written.arguments[0].value, keeps_ctypes=is_cast)


def _pointee(pointer: Expression) -> list[Expression]:
    """`c_char_p(text)` points into `text`, and `c_void_p(number)` owns nothing."""
    if isinstance(pointer, Call) and pointer.name in ("c_char_p", "c_void_p"):
        return [a.value for a in pointer.arguments[: pointer.name == "c_char_p"]]
    return [pointer]


def _is_void(cast: Call) -> bool:
    """The `value` of other pointers is a copy of what they point to."""
    return nodes.final_name(cast.arguments[-1].value) == "c_void_p"


def words_of(accessor: str) -> list[str]:
    return accessor.removesuffix("()").partition("[")[0].split(".")


def _entry_of(mapping: Expression, key: str) -> Expression | None:
    roots = (getattr(event, "value", event) for event in mapping.scope.events)
    parts = (
        p for root in roots if isinstance(root, Expression) for p in nodes.subexpressions(root)
    )
    entries = (p for p in parts if isinstance(p, nodes.Subscript) and p.base is mapping)
    return next((entry for entry in entries if nodes.constant_in(entry.index) == key), None)


def is_ctypes_object(module: Module, buffer: Value) -> bool:
    """Or a computed address, which is no buffer at all."""
    if not isinstance(buffer, Result):
        return True
    makers = module.calls.invocations(buffer.call, buffer.frame)
    return any(m.name.startswith("ctypes.") or isinstance(m.callee, Derived) for m in makers)


def new_buffer(module: Module, expression: Expression, frame: Frame) -> Value | None:
    """The value of an expression, if it is a buffer that was made just now."""
    for value in module.evaluator.evaluate(expression, frame):
        if isinstance(value, Derived) and getattr(value.expression, "operator", "") in _ARITHMETIC:
            return value
        if isinstance(value, Result):
            for maker in module.calls.invocations(value.call, value.frame):
                name = maker.callee.name if isinstance(maker.callee, Member) else maker.name
                if name.endswith(("from_buffer", "from_address", "in_dll")):
                    continue  # a view of memory that something else owns
                if listed(name, module.facts.copying_calls):
                    return value
                if isinstance(maker.callee, Derived) and value.call.scope.file.uses_ctypes:
                    return value  # `(c_int * 4)()`
    return None


def is_kept(module: Module, value: Value, frame: Frame) -> bool:
    """Whether a function stores the value beyond the call, or returns it."""
    frames = dict.fromkeys((frame, getattr(value, "frame", frame)))
    operands = [
        Operand(e.value, frame)
        for e in frame.scope.events
        if isinstance(e, nodes.Return | nodes.Suspend)
    ]
    for change in (change for f in frames for change in module.changes.written_in(f)):
        if change.kind in (Kind.SET, Kind.ADD):
            operands += filter(None, (change.value, change.key))
    return module.holding.strong_path(operands, lambda held: held == value) is not None


def outlives_call(module: Module, expression: Expression, frame: Frame) -> bool:
    """Whether the value of an expression is returned, or stored on an instance or a module."""
    views = (
        c
        for c in frame.scope.calls
        if c.name in _VIEWS and c.arguments[:1] and c.arguments[0].value is expression
    )
    (value, *_) = module.evaluator.evaluate(next(views, expression), frame) or (None,)
    changes = (c for c in module.changes.written_in(frame) if module.places.outlives_call(c.place))
    operands = [change.value for change in changes]
    operands += [Operand(e.value, frame) for e in frame.scope.events if isinstance(e, nodes.Return)]
    return module.holding.strong_path(operands, lambda held: held == value) is not None


def outlives_pass(module: Module, expression: Expression, buffer: Value, frame: Frame) -> bool:
    """Whether an address is collected in a loop, each pass of which replaces its buffer."""
    made = getattr(buffer, "call", None) or getattr(buffer, "expression", expression)
    loop = next((block for block in made.block.chain() if block.kind == "loop"), None)
    address = module.evaluator.evaluate(expression, frame)
    for change in module.changes.written_in(frame) if loop else ():
        holder = change.place
        origin = getattr(holder, "display", None) or getattr(holder, "call", None)
        is_outer = loop and origin and not origin.block.is_inside(loop)
        if change.kind is Kind.ADD and is_outer and module.values(change.value) == address:
            return True
    return False


def c_callbacks(module: Module, call: Call) -> Iterator[tuple[Value, Expression]]:
    """Each ctypes callback that a call receives and its own function made, with where it did."""
    frame = module.evaluator.root(call.scope)
    written = (a.value for a in call.arguments if isinstance(a.value, Call | nodes.Name))
    for value in (
        value for argument in written for value in module.evaluator.evaluate(argument, frame)
    ):
        makers: list[tuple[Expression, Expression]] = []
        if isinstance(value, Result) and value.frame is frame and value.call.arguments:
            if ffi_basis(module, value, "callback", "new_handle"):
                yield value, value.call
            is_native = _is_native(module, value.call.arguments[0].value, frame)
            makers = [] if is_native else [(value.call.function, value.call)]
        elif isinstance(value, Function) and value.outer is frame:
            makers = [(decorator, decorator) for decorator in value.scope.decorators]
        for prototype, site in makers:
            if any(
                module.objects.makers(p) & _PROTOTYPES or ffi_basis(module, p, "callback")
                for p in module.evaluator.evaluate(prototype, frame)
            ):
                yield value, site


def _is_native(module: Module, wrapped: Expression, frame: Frame) -> bool:
    """Given an address, or a name and a library, a prototype makes no callback."""
    values = module.evaluator.evaluate(wrapped, frame)
    return all(
        isinstance(value, Literal | Container | Derived)
        or (isinstance(value, Member) and value.name == "value")
        for value in values
    )


def gives_lasting_handle(module: Module, call: Call) -> bool:
    """Whether its result goes into an object that outlives the function."""
    frame = module.evaluator.root(call.scope)
    result = Result(call, frame)
    if result in module.calls.returned(frame):
        return False  # as likely a status or an answer
    return outlives_call(module, call, frame) and not any(
        isinstance(value, Container) for value in module.calls.returned(frame)
    )
