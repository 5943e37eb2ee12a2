"""A C++ static releases a Python object after the interpreter has gone.

## Why it matters

Destructors of statics run after Python has shut down. Dropping the last reference to an object
then calls into a dead interpreter, so the process crashes or aborts at exit, after all its work
seemed to succeed. What is stored decides: instances, containers, lambdas, bound methods and
modules crash there, and so do strings and large integers from Python 3.13. Singletons, classes and
module-level Python functions are not freed by the static's release, and nothing happens.

## Example

```cpp
#include <pybind11/pybind11.h>

#include <vector>

namespace py = pybind11;

static std::vector<py::function> hooks;

PYBIND11_MODULE(example, m) {
  m.def("add_hook", [](py::function hook) { hooks.push_back(hook); });
}
```

## Use instead

```cpp
#include <pybind11/pybind11.h>

#include <vector>

namespace py = pybind11;

static auto& hooks = *new std::vector<py::function>;  // never destroyed

PYBIND11_MODULE(example, m) {
  m.def("add_hook", [](py::function hook) { hooks.push_back(hook); });
}
```

## Confidence

- High: the static's type owns a Python reference, unless all that is seen stored in it is harmless.
  Or its type is erased, as with `std::function`, `std::any`, `shared_ptr<void>` or a pointer to a
  base, and an object is seen stored in it: a closure's capture, a subclass's member, or a callable
  that an exported function is given. If that static lies in another file, the finding stands where
  the object is handed over.
- Low: a class; an attribute of a module or class, which may be a class or a module-level function;
  an object that is leaked by an `inc_ref()` after the store; a handle that nothing fills; a
  type-erased callable that nothing is seen to fill from Python; an object that is handed, in an
  erased type, to a function whose body is out of sight; a destructor that releases some handle,
  which may be the member; an exit hook that makes too many calls to follow.

## Not reported

- Pointers, references and borrowed handles; a leaked `new`; `.release()`; a wrapper or deleter that
  destroys nothing; `gil_safe_call_once_and_store`; nanobind's `std::function`, from 2.13; a
  constant that nothing initialises; a handle that only ever holds `None` or another singleton.
- A static that a callback clears, registered with Python's `atexit` or as a module capsule, on
  either side of the boundary. An exported `clear()` that nothing registers is no fix, and neither
  is `m_free` or `Py_AtExit`. Nor is a destructor that returns early, since its members are still
  destroyed: call `release()` on each of them first.
"""

from collections.abc import Iterator

from lintlife.bridge.roots import roots
from lintlife.bridge.statics import Traffic
from lintlife.core.evidence import Harm, Step
from lintlife.core.finding import Effect, Proof
from lintlife.core.rule import Hazard, Unjudged, Verdicts, rule
from lintlife.cpp.domains.erasure import Erasure
from lintlife.cpp.domains.ownership import Owned, Owns
from lintlife.cpp.domains.statics import doubt_about_storage, is_thread_local, site_of
from lintlife.cpp.domains.storage.origins import Strength
from lintlife.cpp.file import CppFile
from lintlife.cpp.syntax.constructs import Variable
from lintlife.cpp.syntax.expressions import calls_in, head

from .candidates import Candidate, candidate, candidates, held_in, unparsed_statics
from .contents import Content, Stored, content_of, holds_only_classes
from .erased import Filling, fillings

HELP = "leak it on purpose (`static auto& x = *new T`), or clear it from a Python `atexit` hook"
HELP_FOR_LIBRARIES = "take it out again from a Python `atexit` hook"
HELP_FOR_IMPORTS = "import it on each call"
HELP_FOR_PYBIND11 = f"store it with `gil_safe_call_once_and_store`, or {HELP_FOR_IMPORTS}"


def _stores_python(file: CppFile) -> bool:
    frames = (root.frame for root in file.once(roots))
    return any(f.static_stores() or f.search.cut_at or any(f.unread_calls()) for f in frames)


@rule(
    effect=Effect.CRASH,
    triggers=(
        lambda file: file.once(candidates),
        lambda file: any(unparsed_statics(file)),
        _stores_python,
    ),
    low_in_tests=True,
)
def static_python_handle(file: CppFile) -> Verdicts:
    return file.verdicts(_judge)


def _judge(file: CppFile) -> Iterator[Hazard | Unjudged]:
    yield from unparsed_statics(file)
    filled = {filling.static: filling for filling in fillings(file)}
    for found in file.once(candidates):
        verdict = _by_type(file, found)
        if found.variable not in filled or (isinstance(verdict, Hazard) and verdict.harm):
            filled.pop(found.variable, None)
            yield from filter(None, [verdict])
    yield from filter(None, (_by_contents(file, filling) for filling in filled.values()))
    yield from _out_of_sight(file)


def _by_type(file: CppFile, found: Candidate) -> Hazard | Unjudged | None:
    variable, declared, spelled = found
    traffic, content = Traffic(file, variable), content_of(file, variable, declared)
    is_constant = "const" in variable.specifiers
    if content.kind is Stored.SINGLETON or (content.kind is Stored.NOTHING and is_constant):
        if spelled.what is not Owns.UNKNOWN:
            return None
    # What can only be a low finding is not worth a parse.
    is_settled = spelled.what is Owns.CALLABLE and not _harm(content, spelled, traffic)
    resolved = None if is_settled else file.compiler.type_of_variable(variable)
    owned = held_in(file, variable, resolved) if resolved else spelled
    if owned and owned.what is Owns.UNKNOWN:
        return (
            file.unjudged(site_of(variable), variable.identifier)
            if not resolved or file.unit.problems
            else None
        )
    if owned is None or traffic.is_cleaned_up():
        return None
    if resolved and spelled.what is Owns.UNKNOWN:
        content = content_of(file, variable, resolved)
    if resolved and holds_only_classes(file, resolved):
        content = Content(Stored.CLASS, variable)
    harm = _harm(content, owned, traffic) & doubt_about_storage(variable) & traffic.unread_clean_up
    return _hazard(file, variable, owned, harm)


def _by_contents(file: CppFile, filling: Filling) -> Hazard | None:
    static, is_here = filling.static, file.is_here(filling.static)
    home = file if is_here else CppFile(file.project, static.prepared.path)
    variable = next((v for v in home.statics if v.locate() == static.locate()), static)
    traffic, found = Traffic(home, variable, also=file), candidate(home, variable)
    owned = found and found.owned
    if (
        owned
        and owned.what is Owns.UNKNOWN
        and (resolved := home.compiler.type_of_variable(variable))
    ):
        if not home.once(Erasure).may_hold(resolved):
            return None  # it owns nothing, or is reported for its type
    if owned and owned.what is Owns.REFERENCE and not is_here:
        return None
    if (
        filling.origin.strength is Strength.WRAPPED
        and owned
        and Traffic(home, variable).filler(Strength.WRAPPED)
    ):
        return None  # the static's own file sees that too
    if traffic.is_cleaned_up():
        return None
    name, destroyed = f"`{static.identifier}`", Step(site_of(static), _when(static))
    return Hazard(
        f"{name} holds a Python object, and is destroyed after the interpreter has gone"
        if is_here
        else f"a Python object ends up in {name}, which outlives the interpreter",
        at=destroyed.site if is_here else filling.at,
        label=destroyed.label if is_here else "hands the object over",
        trail=filling.trail if is_here else (*filling.trail[::-1], destroyed),
        harm=filling.harm & doubt_about_storage(static) & traffic.unread_clean_up,
        proof=Proof.KNOWN_SHAPE,
        origin=destroyed.site,
        help=HELP if is_here else HELP_FOR_LIBRARIES,
    )


def _out_of_sight(file: CppFile) -> Iterator[Hazard | Unjudged]:
    for frame, site, _ in file.once(roots):
        for call, inner in frame.unread_calls():
            entry = (*inner.route, call)[0]
            yield Hazard(
                f"`{call.identifier}` is given a Python object, and may keep it in a static",
                at=head(entry) if file.is_here(entry) else site,
                label="hands the object over",
                harm=Harm.unseen(f"the body of `{call.identifier}` is out of sight"),
                cause=call,
                help=HELP_FOR_LIBRARIES,
            )
        if cut := frame.search.cut_at:
            cause = "a Python object is passed through too many calls to follow"
            yield Unjudged(cut if file.is_here(cut) else site, cause, "see where it is stored")


def _harm(content: Content, owned: Owned, traffic: Traffic) -> Harm:
    if content.kind is Stored.LEAKED:
        return content.harm
    if content.kind is Stored.CLASS and isinstance(content.site, Variable):  # by its type
        return content.harm
    is_erased = owned.what is Owns.CALLABLE
    if filler := traffic.filler(Strength.WRAPPED if is_erased else Strength.BORROWED):
        return Harm.shown(*filler)
    if is_erased:
        return Harm.unseen("no exported function is seen to store a Python callable there")
    return content.harm


def _when(variable: Variable) -> str:
    return f"destroyed {'when its thread ends' if is_thread_local(variable) else 'at process exit'}"


def _hazard(file: CppFile, variable: Variable, owned: Owned, harm: Harm) -> Hazard:
    held = "a Python reference"
    if owned.what is Owns.CALLABLE:
        held = "Python callables" if harm else "a callable that may be Python's"
    if owned.what is Owns.PERHAPS:
        harm &= Harm.unseen("a destructor may release the member first")
    imports = any(
        "import" in c.identifier.lower() for given in variable.arguments for c in calls_in(given)
    )
    for_imports = HELP_FOR_PYBIND11 if file.binding_library == "pybind11" else HELP_FOR_IMPORTS
    return Hazard(
        f"`{variable.identifier}` holds {held}, and is destroyed after the interpreter has gone",
        at=site_of(variable),
        label=_when(variable),
        trail=file.handles.trail_to(owned),
        harm=harm,
        proof=Proof.KNOWN_SHAPE,
        # The uses of a macro share one, and so do the names of a structured binding.
        cause=(variable.macro, variable.identifier) if variable.macro else variable.initializer,
        origin=site_of(variable) if owned.what is Owns.CALLABLE else None,
        help=for_imports if imports else HELP,
    )
