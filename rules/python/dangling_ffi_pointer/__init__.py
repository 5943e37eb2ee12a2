"""Native code gets the address of something that Python is about to free.

## Why it matters

`.ctypes.data` and `.data_ptr()` are plain integers, and keep nothing alive. Taken from a
temporary, they point to freed memory before the native call has begun. A ctypes callback is freed
in the same way once Python drops it, while the library still holds its address.

So is the memory behind `ctypes.cast` of temporary bytes, and that of a `ffi.new` which only a C
field, a C array or a cast refers to.

## Example

```python
import numpy


def play(library, samples):
    return library.send(numpy.ascontiguousarray(samples).ctypes.data, samples.nbytes)
```

## Use instead

```python
import numpy


def play(library, samples):
    packed = numpy.ascontiguousarray(samples)
    return library.send(packed.ctypes.data, packed.nbytes)
```

## Confidence

- High: the address is that of a buffer which is sure to be new, or of memory from an FFI object
  that is seen to be cffi's.
- Medium: the call copies only some arguments, as `numpy.asarray` does; the FFI object comes from a
  compiled module; or a callback goes to a function that is named like a registration, or gives a
  handle that is kept.
- Low: a callback for any other function, or in a variable of a function that goes on to serve it
  in a loop, or to take it back.

## Not reported

- `.ctypes.data_as(...)`, which keeps the array, and addresses that are only compared or printed.
- Views such as `.reshape()` or `.detach()`, whose memory belongs to another object.
- A callback that is stored or returned.
"""

from collections.abc import Callable, Iterator

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.finding import Effect, Proof
from lintlife.core.names import words_in
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.index.triggers import Candidate
from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.values.changes import is_mutation

from .addresses import (
    Address,
    addresses,
    c_callbacks,
    gives_lasting_handle,
    is_ctypes_object,
    is_kept,
    new_buffer,
    outlives_call,
    outlives_pass,
    words_of,
)
from .cdata import FFI_NAMES, OWNERS, freed_memory

REGISTERING_WORDS = {
    *("register", "set", "add", "install", "subscribe", "on", "connect", "attach", "start", "hook"),
}
UNDOING_WORDS = {
    "unregister",
    "deregister",
    "unsubscribe",
    "disconnect",
    "unhook",
    "remove",
    "stop",
}
# These return their argument when it needs no conversion.
SOMETIMES_COPYING = (
    *("as", "require", "contiguous", "cpu", "cuda", "to", "float", "double", "half", "long", "int"),
)


def _handles_memory(uses: Callable[..., bool], code: Candidate) -> bool:
    accessors = map(words_of, code.facts.address_accessors)
    return (
        uses("addressof", "CFUNCTYPE", "WINFUNCTYPE", "PYFUNCTYPE")
        or (code.spells("cast") and uses("ctypes"))
        or any(all(map(code.spells, words)) for words in accessors)
        or (uses(*FFI_NAMES) and uses(*OWNERS))
    )


@rule(
    effect=Effect.CRASH,
    triggers=(lambda code: _handles_memory(code.uses, code),),
    gate=(lambda code: _handles_memory(code.nearly_uses, code),),
    low_in_tests=True,
)
def dangling_ffi_pointer(module: Module) -> Verdicts:
    for address in addresses(module):
        yield from _of_address(module, address)
    for function in module.functions:
        yield from freed_memory(module, function)
    # A generator keeps its locals while its caller goes on.
    for function in (f for f in module.functions if not f.is_generator):
        frame = module.evaluator.root(function)
        registrations = (call for call in function.calls if not _only_wraps(module, call))
        for call, (callback, origin) in (
            (c, found) for c in registrations for found in c_callbacks(module, c)
        ):
            if not is_kept(module, callback, frame):
                yield Hazard(
                    f"`{call.name}` keeps the address of a callback "
                    f"that dies when `{function.name}` returns",
                    at=call,
                    label="gets a bare function pointer",
                    trail=(Step(origin, "nothing keeps this callback"),),
                    help="store the callback on `self` or in a module variable "
                    "while it may be called",
                    basis=Basis.GUESSED,
                    harm=_is_called_later(module, call, origin),
                )


def _only_wraps(module: Module, call: nodes.Call) -> bool:
    """A container, or one of ctypes' own objects, keeps the callback itself."""
    callees = module.calls.invocations(call, module.evaluator.root(call.scope))
    return is_mutation(call) or any(i.name in ("ctypes.cast", "ctypes.pointer") for i in callees)


def _is_called_later(module: Module, call: nodes.Call, origin: nodes.Expression) -> Harm:
    later = (other for other in call.scope.calls if call.can_precede(other))
    if not call.contains(origin) and (end := next(filter(_ends_callbacks, later), None)):
        return Harm.unseen(
            "its variable lasts as long as it seems to be needed", Step(end, "it is alive here")
        )
    if words_in(call.name) & REGISTERING_WORDS or gives_lasting_handle(module, call):
        return Harm.shown()
    return Harm.unseen(f"by its name, `{call.name}` does not call it later")


def _ends_callbacks(call: nodes.Call) -> bool:
    """It takes the callback back, or is the loop that serves it."""
    is_served = any(block.kind == "loop" and block.test for block in call.block.chain())
    return is_served or not words_in(call.name).isdisjoint(UNDOING_WORDS)


def _of_address(module: Module, address: Address) -> Iterator[Hazard]:
    expression, owner, keeps_ctypes = address
    frame = module.evaluator.root(expression.scope)
    is_temporary = isinstance(owner, nodes.Call | nodes.Operation)
    is_local = (
        isinstance(owner, nodes.Name)
        and frame.scope.kind == "function"
        and owner.key in frame.scope.bindings
    )
    buffer = new_buffer(module, owner, frame) if is_temporary or is_local else None
    if buffer is None or is_kept(module, buffer, frame):
        return
    if keeps_ctypes and is_ctypes_object(module, buffer):
        return
    if is_local and not (
        outlives_call(module, expression, frame) or outlives_pass(module, expression, buffer, frame)
    ):
        return
    maker = getattr(buffer, "call", None)
    is_certain = maker is not None and (
        maker.name in ("astype", "tobytes", "tostring")
        or not maker.name.startswith(SOMETIMES_COPYING)
    )
    options = maker.arguments if maker else ()
    if any(a.keyword == "copy" and nodes.constant_in(a.value) is False for a in options):
        if maker and maker.name != "astype":
            return
        is_certain = False
    yield Hazard(
        f"`{expression}` is the address of a {'temporary' if is_temporary else 'local buffer'} "
        "that is freed before it is used",
        at=expression,
        label=f"a bare {'pointer' if keeps_ctypes else 'integer'} that keeps nothing alive",
        trail=(
            Step(maker or owner, "makes a new buffer", Basis.DECLARED)
            if is_certain
            else Step(maker or owner, "may make a new buffer", Basis.GUESSED),
        ),
        proof=Proof.BROKEN_CONTRACT,
        help="keep the buffer in a variable for as long as native code uses the address",
    )
