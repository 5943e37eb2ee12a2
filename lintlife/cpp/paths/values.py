"""Where a value comes from and where it goes, within one function."""

from collections.abc import Iterator

from lintlife.core.names import listed
from lintlife.cpp.syntax.constructs import Call, Variable, function_around
from lintlife.cpp.syntax.expressions import assignments, consumer, declared_by, outermost, unwrapped
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.tree import Tree
from lintlife.cpp.types.program import Program
from lintlife.cpp.types.spelling import is_name, whole_name


def is_parameter(variable: Variable) -> bool:
    return variable.declaration.kind.endswith("parameter_declaration")


def is_member(variable: Variable) -> bool:
    """One for each instance."""
    return variable.declaration.kind == "field_declaration" and not variable.is_static


def is_automatic(variable: Variable) -> bool:
    """A local or a parameter, which dies with its function."""
    is_in_function = not is_member(variable) and function_around(variable) is not None
    return is_in_function and not variable.is_static


def is_local(variable: Variable) -> bool:
    return is_automatic(variable) and not is_parameter(variable)


def is_deduced(variable: Variable) -> bool:
    return variable.type is not None and variable.type.kind in (
        "placeholder_type_specifier",
        "decltype",
    )


def named_variable(program: Program, expression: Node) -> Variable | None:
    """The variable that an expression is: not an element, a target or another's member."""
    node = unwrapped(expression)
    is_own = node.kind == "field_expression" and node.children[0].kind == "this"
    return program.types.variable(node) if is_name(node) or is_own else None


def is_same(program: Program, one: Variable, other: Variable) -> bool:
    """A static member's declaration, or an `extern` one, stands for the definition."""
    if one == other or one.identifier != other.identifier:
        return one == other
    if one.prepared is not other.prepared and one.locate() == other.locate():
        return True  # in another configuration of the file
    if function_around(one) or function_around(other):
        return False
    first, second = map(program.names.class_of, (one, other))
    if first and second:
        return first.qualified == second.qualified
    return not (first or second) and "extern" in one.specifiers | other.specifiers


def uses(program: Program, variable: Variable, tree: Tree | None = None) -> Iterator[Node]:
    """The expressions that name it in a file, by default its own, in order."""
    function = function_around(variable)
    for word in (tree or program.files.tree_at(variable)).mentions(variable.identifier):
        if word != variable and (function is None or word in function):
            node = word.parent if word.kind == "field_identifier" else whole_name(word)
            named = program.types.variable(node) if node else None
            if node and named and named != word and is_same(program, named, variable):
                yield node


def is_lent(program: Program, use: Node) -> bool:
    """Whether its address is taken, or a reference that can change it is bound to it."""
    if taken := consumer(use):
        taker, index = taken
        if isinstance(taker, Call) and taker.identifier in ("swap", "exchange", "tie", "ref"):
            return True
        receivers = [p for f in program.calls.signatures(taker) for p in f.parameters[index:][:1]]
    else:
        receivers = list(filter(None, [declared_by(use)]))
    if any(found.is_reference and "const" not in found.specifiers for found in receivers):
        return True
    outer = use.parent
    return outer is not None and outer.kind == "pointer_expression" and outer.operator == "&"


def assigned_to(program: Program, variable: Variable, inside: Node) -> list[Node]:
    """The values that some code gives it."""
    named = (a for a in assignments(inside) if a.target.last_name.text == variable.identifier)
    return [a.value for a in named if program.types.variable(a.target) == variable]


def only_value(program: Program, expression: Node) -> Node:
    """What a local stands for if it is set once; any other expression stands for itself."""
    variable = named_variable(program, expression)
    if variable and is_local(variable) and (function := function_around(variable)):
        values = [*variable.arguments, *assigned_to(program, variable, function)]
        if len(values) == 1 and values[0].start < expression.start:
            return only_value(program, values[0])
    return unwrapped(expression)


def target_of(value: Node) -> Node | None:
    """The variable that it initialises alone, or the expression to which it is assigned."""
    parent = value.parent
    if parent and parent.kind == "assignment_expression" and parent.field("right") == value:
        return parent.field("left")
    if taken := consumer(value):
        return taken[0] if isinstance(taken[0], Variable) and len(taken[0].arguments) == 1 else None
    variable = declared_by(value)
    return variable if variable and variable.initializer == value else None


def is_returned(value: Node) -> bool:
    return (parent := value.parent) is not None and parent.kind == "return_statement"


def carriers(program: Program, value: Node, passing: tuple[str, ...] = ()) -> Iterator[Node]:
    """Each expression that is the value, through variables and the calls that are `passing` it."""
    found = [value if isinstance(value, Variable) else outermost(value)]
    for carrier in found:
        if not isinstance(carrier, Variable):
            yield carrier
        found += [n for n in map(outermost, _next(program, carrier, passing)) if n not in found]


def _next(program: Program, carrier: Node, passing: tuple[str, ...]) -> Iterator[Node]:
    parent, taken = carrier.parent, consumer(carrier)
    if parent and parent.kind == "field_expression" and isinstance(call := parent.parent, Call):
        taken = call, 0
    if taken and isinstance(taken[0], Call) and listed(taken[0].identifier, passing):
        yield taken[0]
    if parent and parent.kind == "conditional_expression" and parent.field("condition") != carrier:
        yield parent
    target = carrier if isinstance(carrier, Variable) else target_of(carrier)
    variable = named_variable(program, target) if target else None
    if variable and not is_member(variable):
        for use in (use for use in uses(program, variable) if use.start >= carrier.stop):
            if (outer := use.parent) and outer.operator == "=" and outer.field("left") == use:
                break
            yield use
