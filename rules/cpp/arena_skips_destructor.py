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

## Not reported

- A factory that registers the destructor, an owner that calls `p->~T()`, and a smart pointer
  whose deleter does.
- Types that own nothing. At low confidence only: a destructor that releases nothing, and
  containers with an allocator of their own, which may draw on the same arena.
"""

from lintlife.core.evidence import Step
from lintlife.core.finding import Confidence, Effect
from lintlife.core.rule import Hazard, Sign, Verdicts, rule
from lintlife.cpp.domains.arenas import Construction
from lintlife.cpp.domains.destruction import is_destroyed
from lintlife.cpp.domains.ownership import Owned, Owns
from lintlife.cpp.file import CppFile
from lintlife.cpp.types.model import Type

CONFIDENCE = {
    Owns.MEMORY: Confidence.HIGH,
    Owns.PERHAPS: Confidence.MEDIUM,
    Owns.NOTHING: Confidence.LOW,
}


@rule(effect=Effect.LEAK, triggers=(Sign.ARENA_CONSTRUCTION,), low_in_tests=True)
def arena_skips_destructor(file: CppFile) -> Verdicts:
    for construction in file.arenas.constructions:
        made = file.constructed_type(construction)
        owned = file.ownership.memory(made)
        if owned is None or is_destroyed(file.scope, construction, made):
            continue
        if (
            owned.what is Owns.UNKNOWN
            or construction.may_be_destroyed_unseen
            or file.is_inactive(construction.span)
        ):
            yield file.unjudged(construction.span)
        else:
            yield _hazard(file, construction, made, owned)


def _hazard(file: CppFile, construction: Construction, made: Type, owned: Owned) -> Hazard:
    name = str(construction.type or made.short_name)
    parts = file.ownership.own_parts(owned)
    member = next((part.name for part in reversed(parts) if not part.is_base), None)
    culprit = f"`{name}` owns memory through `{member}`" if member else f"`{name}` owns memory"
    if owned.what is Owns.NOTHING:
        culprit = f"`{name}` is not trivially destructible"
    maker = construction.callee if construction.callee != "construct_at" else None
    blame = [
        Step(
            part.site,
            f"a base of `{made.short_name}`"
            if part.is_base
            else f"released only by ~{made.short_name}",
        )
        for part in parts
        if part.site
    ]
    return Hazard(
        f"{culprit}, but `{maker or construction.arena.name}` never runs its destructor",
        at=construction.span,
        label="constructed in the arena",
        trail=(*blame, *owned.evidence, *construction.trail),
        help="keep such objects in an owning container such as std::deque, "
        "or have the arena record destructors",
        confidence=CONFIDENCE[owned.what].at_most(
            Confidence.HIGH if construction.arena.is_visible else Confidence.MEDIUM
        ),
    )
