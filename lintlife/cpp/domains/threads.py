"""Which functions run on the thread that a call joins, waits for or detaches."""

from collections.abc import Iterator

from lintlife.core.names import last_part
from lintlife.cpp.paths import call_graph
from lintlife.cpp.paths.values import is_automatic
from lintlife.cpp.syntax.constructs import Call, Function, Variable, function_around
from lintlife.cpp.syntax.expressions import arguments_of, calls_in, object_of
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.program import Program

WAITING_METHODS = ("join", "get", "wait")
JOINING_CALLS = ("pthread_join", "thrd_join")


def awaited_by(call: Call) -> Node | None:
    """What may be a thread or a future."""
    if call.identifier in JOINING_CALLS:
        return next(iter(call.arguments), None)
    return call.receiver if call.identifier in WAITING_METHODS and not call.arguments else None


def run_by(program: Program, thread: Node) -> Iterator[tuple[Node, Function]]:
    """Each function, after the invocation that starts it."""
    calls = program.calls
    for start in _starts(program, thread):
        given = arguments_of(start)
        if not any(object_of(argument).last_name.text == "deferred" for argument in given):
            for function in calls.defined(f for a in given for f in calls.callables(a)):
                yield start, function


def _starts(program: Program, awaited: Node) -> Iterator[Node]:
    """The invocations that start a thread and leave it in what an expression names."""
    starters = tuple(map(last_part, program.facts.thread_starters))
    variable = program.types.variable(awaited)
    if variable and (container := variable.declaration.field("right")):  # a range loop's
        variable = program.types.variable(container)
    if variable is None:
        yield from (call for call in calls_in(awaited)[:1] if call.identifier in starters)
        return
    held = program.types.of_variable(variable)
    is_thread = any(t.is_among(program.facts.thread_starters) for t in (held, *held.arguments))
    fillings = [variable, *_fillings(program, variable, awaited)]
    for filling in fillings:
        for node in call_graph.invocations(filling):
            if is_thread or (isinstance(node, Call) and node.identifier in starters):
                yield node


def _fillings(program: Program, variable: Variable, use: Node) -> Iterator[Node]:
    """The statements and initialisers that name it, in its own file and in that of a use."""
    scope = function_around(variable) if is_automatic(variable) else None
    for tree in dict.fromkeys(map(program.files.tree_at, (use, variable))):
        for word in tree.mentions(variable.identifier):
            around = (
                node
                for node in word.ancestors()
                if node.kind in ("expression_statement", "field_initializer", "declaration")
            )
            filling = next(around, None)
            if filling is None or word == variable or (scope and word not in scope):
                continue
            if filling.kind == "field_initializer":
                owner, constructor = program.names.class_of(variable), function_around(word)
                if owner and constructor and constructor.identifier == owner.identifier:
                    yield filling
            elif function_around(filling) == function_around(word):
                name = word.parent if word.kind == "field_identifier" else word
                if name and program.types.variable(name) == variable:
                    yield filling
