"""A call: to a function with a signature, a helper with a summary, a wrapper, or the unknown."""

from lintlife.core.names import words_in
from lintlife.cpp.domains.references.declarations.slots import SLOT_PREFIXES
from lintlife.cpp.domains.references.declarations.wrappers import Action, Wrapper
from lintlife.cpp.domains.references.execution.evaluation import Evaluation, Infeasible
from lintlife.cpp.domains.references.execution.library_calls import DeclaredCall, disturb
from lintlife.cpp.domains.references.execution.state import Cell, Life, Odds, Source, Value
from lintlife.cpp.domains.references.execution.summaries import Effect, Given, Summary
from lintlife.cpp.paths.branches import ends_block
from lintlife.cpp.paths.ranges import NULL, TRUE
from lintlife.cpp.paths.terms import Op, Term

_LEAVING_WORDS = {
    "throw",
    "rethrow",
    "raise",
    "fail",
    "fatal",
    "abort",
    "die",
    "panic",
    "return",
    "goto",
}
_ALLOCATING_WORDS = {"alloc", "malloc", "calloc", "realloc", "allocate", "strdup", "dup", "new"}
_GROWING_WORDS = {"init", "resize", "reserve", "push", "grow"}
_FILLING_WORDS = {"set", "add", "append", "put", "insert"}
_COUNTED = (Source.NEW, Source.BUFFER, Source.ALLOCATION)


def invoke(path: Evaluation, call: Term) -> Value:
    body, arguments = path.body, call.parts
    signature = body.signatures[call] if call in body.signatures else body.around.signature(call)
    if call.op is Op.METHOD:
        wrapper = body.wrapper_of(arguments[0])
        if wrapper and (not signature or (call.name, len(arguments) - 1) in wrapper.actions):
            return _wrapper_method(path, call, wrapper)
        if signature and call.name.startswith(SLOT_PREFIXES):
            arguments = arguments[1:]  # a slot, which is not given its table
    if signature:
        return DeclaredCall(path, call, signature, arguments, invoke).run()
    if call.op is Op.CALL and (wrapper := body.wrapper_of(call)):
        return path.wrapped(wrapper, "", list(arguments), call)
    path.state.error = None
    summary = body.around.summary(call) if call.op is Op.CALL else None
    return _summarised(path, call, summary) if summary else _unknown(path, call)


def _unknown(path: Evaluation, call: Term) -> Value:
    values = [path.value(argument) for argument in call.parts]
    for argument, value in zip(call.parts, values, strict=True):
        path.use(value, call)
        if argument.op is Op.ADDRESS and argument.parts[0].op is Op.MEMBER:
            path.expose(path.value(argument.parts[0].parts[0]))
        disturb(path, argument, call)
        is_assignable = not path.body.around.is_c or call.name.isupper()  # a reference, or a macro
        if (
            is_assignable
            and argument.op is Op.LOCAL
            and (isinstance(value, int) or call.name.isupper())
        ):
            path.write((None, argument.name), None, argument, call)
    path.forget_fields(None, values)
    for value in values:
        path.escape(value)
    if may_leave(call) and (call.name.isupper() or not path.body.around.is_c):
        path.raise_odds(Odds.BROKEN)
    words = words_in(call.name)
    if call.parts and call.parts[0].op is Op.ADDRESS and not _GROWING_WORDS.isdisjoint(words):
        if call.is_discarded or not path.choose(2):
            return 0  # a status
        path.raise_odds(Odds.NO_MEMORY)
        return path.state.add(call, Cell(range=TRUE))
    is_allocator = not _ALLOCATING_WORDS.isdisjoint(words)
    return path.state.add(call, Cell(failure=(0, Odds.NO_MEMORY) if is_allocator else None))


def may_leave(term: Term) -> bool:
    """Whether an unknown name that ends a block sounds like a way out of the function."""
    return not _LEAVING_WORDS.isdisjoint(words_in(term.name)) and ends_block(term)


def _wrapper_method(path: Evaluation, call: Term, wrapper: Wrapper) -> Value:
    receiver, *given = call.parts
    action = wrapper.actions.get((call.name, len(given)))
    if action in (Action.TAKES, Action.SHARES):
        value = path.fill_wrapper(wrapper, call.name, receiver, given, call)
        return value and path.state.add(call, Cell(range=path.state.cell(value).range))
    if action is None:
        _unknown(path, call)
        if receiver.op is Op.LOCAL:
            path.write((None, receiver.name), None, receiver, call)
        return None
    value = path.value(receiver)
    if action is Action.YIELDS:
        is_known = path.state.cell(value).source is not Source.UNKNOWN and not call.is_discarded
        path.retain(value, call) if is_known else path.escape(value)
        if receiver.op is Op.LOCAL:
            path.write((None, receiver.name), 0, receiver, call)
    return None if action is Action.READS else value


def _summarised(path: Evaluation, call: Term, summary: Summary) -> Value:
    values = [path.value(argument) for argument in call.parts]
    if not summary.outcomes:
        raise Infeasible
    outcome = summary.outcomes[path.choose(len(summary.outcomes))]
    effects = (*outcome.effects, *[Effect(None, output=Given())] * len(values))
    is_defensive = not summary.raises and any(
        effect.needs == NULL and path.state.cell(value).source is Source.UNKNOWN
        for value, effect in zip(values, effects, strict=False)
        if path.state.cell(value).range != NULL
    )
    for value, effect in zip(values, effects, strict=False):
        if not path.state.narrow(value, effect.needs):
            raise Infeasible
    is_unforeseen = summary.is_failure(outcome) and (call.is_discarded or is_defensive)
    path.raise_odds(Odds.BROKEN if is_unforeseen else outcome.odds)
    for value, effect in zip(values, effects, strict=False):
        _change_count(path, call, value, effect)
    path.forget_fields(summary.writes, values)
    for index, (argument, effect) in enumerate(zip(call.parts, effects, strict=False)):
        variable = summary.parameters[index].variable if index < len(summary.parameters) else None
        if variable and variable.is_reference and "const" not in variable.specifiers:
            disturb(path, Term(Op.ADDRESS, argument.node, (argument,)), call)
        elif effect.output and (
            effect.output.source is not Source.UNKNOWN or effect.output.range == NULL
        ):
            origin = Term(Op.CALL, call.node, (argument,), call.name)
            origin = path.body.outputs.setdefault((call, argument), origin)
            _write_through(
                path, argument, _received(path, origin, effect.output, values), effect, call
            )
        elif effect.output or (summary.writes and _has_fields(argument)):
            disturb(path, argument, call)
            path.forget_fields(None, [values[index]] if effect.output else [])
    result = outcome.result
    if result.range.has(-1) and not summary.raises and _fills_new_object(path, call, values):
        result = result._replace(failure=(-1, Odds.NO_MEMORY))
        path.raise_odds(Odds.NO_MEMORY if result.range.high < 0 else Odds.ORDINARY)
    value = _received(path, call, result, values)
    if summary.is_failure(outcome):
        path.state.sign = summary.on_failure or path.state.sign
    elif len(summary.outcomes) == 1 and result.source is not Source.PARAMETER:
        path.state.put(value, path.state.cell(value)._replace(on_failure=summary.on_failure))
    return value


def _fills_new_object(path: Evaluation, call: Term, values: list[Value]) -> bool:
    subject = path.state.cell(values[0] if values else None)
    is_made_here = subject.source is Source.NEW and subject.life is Life.FRESH
    return is_made_here and not _FILLING_WORDS.isdisjoint(words_in(call.name))


def _has_fields(argument: Term) -> bool:
    """Whether it is the address of a struct."""
    variable = argument.parts[0].variable if argument.op is Op.ADDRESS else None
    return not (variable and variable.pointers)


def _write_through(
    path: Evaluation, pointer: Term, value: Value, effect: Effect, call: Term
) -> None:
    if pointer.op is Op.CONSTANT:
        path.escape(value)
    else:
        place, target = path.pointee(pointer)
        if place and effect.reads_through:
            path.escape(path.state.places.get(place))
        path.write(place, value, target, call)


def _change_count(path: Evaluation, call: Term, value: Value, effect: Effect) -> None:
    is_released = effect.change is not None and effect.change < 0 and not effect.is_held
    if not is_released:
        path.use(value, call)
    if effect.change is None:
        path.escape(value)
        return
    if effect.is_held:
        path.hold(value)
    for _ in range(effect.change):
        path.retain(value, call)
    for _ in range(-effect.change):
        (path.release if is_released else path.store if effect.is_stored else path.steal)(
            value, call
        )


def _received(path: Evaluation, origin: Term, given: Given, values: list[Value]) -> Value:
    argument = (
        values[given.argument]
        if given.argument is not None and given.argument < len(values)
        else None
    )
    if given.source is Source.PARAMETER:
        return argument
    if given.range.only is not None:
        return given.range.only
    cell = Cell(
        given.source, given.range, life=given.life, failure=given.failure, family=given.family
    )
    if given.source in _COUNTED:
        cell = cell._replace(
            owned=1, origin=origin, taken=origin, life=min(given.life, Life.LASTING)
        )
    elif given.source is not Source.UNKNOWN:
        is_ours = path.state.cell(argument).source in (Source.NEW, Source.PARAMETER)
        parent = argument if isinstance(argument, tuple) and is_ours else None
        source = Source.UNKNOWN if given.life is Life.SINGLETON else given.source
        cell = cell._replace(
            source=source, origin=origin, parent=parent, life=min(given.life, Life.LASTING)
        )
    return path.state.add(origin, cell)
