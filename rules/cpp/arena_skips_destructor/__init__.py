"""An object that owns memory is built in an arena that never runs destructors.

## Why it matters

An arena frees its pages in one go and forgets what was in them. Whatever those objects own
elsewhere, such as a vector's buffer or a counted reference, leaks with every object made.

## Example

```cpp
#include <cstddef>
#include <new>
#include <vector>

class Arena {
 public:
  template <class T> T* make() {
    T* object = new (page_ + used_) T();
    used_ += (sizeof(T) + 15) / 16 * 16;
    return object;
  }

 private:
  alignas(16) char page_[4096];
  std::size_t used_ = 0;
};

struct Group {
  std::vector<int> members;
};

void plan() {
  Arena arena;
  arena.make<Group>()->members.push_back(1);
}
```

## Use instead

```cpp
#include <deque>
#include <vector>

struct Group {
  std::vector<int> members;
};

void plan() {
  std::deque<Group> groups;  // stable addresses, and destructors that run
  groups.emplace_back().members.push_back(1);
}
```

## Confidence

- High: the destructor releases something, and nothing that would run it can reach the object. One
  link may be a guess: that an allocator out of sight is an arena, or that a destructor or call out
  of sight releases something.
- Medium: the pool destroys the objects that are handed back to it, and its teardown drops the rest;
  an owner that releases them only in some state, or destroys another member of the same type.
- Low: both links are guessed; a destructor that releases nothing; containers with an allocator of
  their own, which may draw on the same arena; a loop or a call that destroys such objects, but that
  no destructor is seen to run; a deleter that the object is not seen to get; a factory whose result
  has a destructor that is not seen to destroy the object; raw memory from a method that is seen
  neither to be an arena's nor to use the heap.

## Not reported

- An object that a teardown destroys: the factory records its destructor and the arena's own
  destructor runs the record; an owner's destructor calls `p->~T()`; a smart pointer's deleter does.
- Types that own nothing.
- An object that is given to a library's `OwnDestructor` or `addDestruction`.
"""

from collections.abc import Iterator
from dataclasses import replace

from lintlife.core.evidence import Harm, Step
from lintlife.core.finding import Effect, Proof
from lintlife.core.rule import Hazard, Unjudged, Verdicts, rule
from lintlife.cpp.domains.ownership import Owned, Owns
from lintlife.cpp.file import CppFile
from lintlife.cpp.types.model import Type

from .constructions import Construction, constructions
from .destruction import destruction_of
from .memory import Memory
from .teardowns import Coverage, Destruction

HELP = (
    "keep such objects in an owning container such as std::deque, "
    "or have the arena record destructors"
)


@rule(effect=Effect.LEAK, triggers=(lambda file: file.once(constructions),), low_in_tests=True)
def arena_skips_destructor(file: CppFile) -> Verdicts:
    return file.verdicts(_judge)


def _judge(file: CppFile) -> Iterator[Hazard | Unjudged]:
    memory = file.once(Memory)
    for construction in file.once(constructions):
        if memory.of(construction.type) is None:
            continue
        made = construction.settled_type(file)
        if (owned := memory.of(made)) is None:
            continue
        destruction = destruction_of(file, construction, made)
        if destruction and destruction.coverage is Coverage.ALL:
            continue
        if owned.what is Owns.UNKNOWN or construction.may_be_destroyed_unseen:
            name = construction.spelling or made.short_name or str(construction.site)
            yield file.unjudged(construction.site, name)
        else:
            yield _in_spite_of(destruction, _hazard(construction, made, owned, memory))


def _in_spite_of(destruction: Destruction | None, hazard: Hazard) -> Hazard:
    if destruction is None:
        return hazard
    coverage, site, _ = destruction
    if coverage is Coverage.PERHAPS:
        step = Step(site, "may destroy it, but no destructor is seen to run this")
        return replace(hazard, harm=hazard.harm & Harm.unseen("other code may destroy it", step))
    if coverage is Coverage.SINGLE:
        step = Step(site, "destroys single objects; the rest go with the arena")
        return replace(hazard, trail=(*hazard.trail, step), proof=None)
    return replace(hazard, trail=(*hazard.trail, Step(site, "is not reached for this object")))


def _hazard(construction: Construction, made: Type, owned: Owned, memory: Memory) -> Hazard:
    name, arena = construction.spelling or made.short_name, construction.arena
    parts = memory.own_parts(owned)
    member = next((part.name for part in reversed(parts) if not part.is_base), None)
    culprit = f"`{name}` owns memory through `{member}`" if member else f"`{name}` owns memory"
    blame = [
        Step(
            site,
            f"a base of `{made.short_name}`" if is_base else f"released only by ~{made.short_name}",
        )
        for _, _, site, is_base in parts
        if site
    ]
    harm = Harm.shown(*blame, *owned.evidence) & construction.harm & arena.harm
    if owned.what is Owns.NOTHING:
        culprit = f"`{name}` is not trivially destructible"
        harm = Harm.unseen("its destructor is not seen to release anything", *blame)
    return Hazard(
        f"{culprit}, but `{construction.factory or arena.name}` never runs its destructor",
        at=construction.site,
        label="constructed in the arena",
        trail=(*blame, *construction.trail),
        harm=harm,
        basis=arena.basis,
        cause=(made.name, name, arena.name, owned.what),
        origin=construction.trail[-1].site if construction.factory and construction.trail else None,
        proof=Proof.KNOWN_SHAPE,
        help=HELP,
    )
