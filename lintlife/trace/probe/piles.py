"""Says who holds what has grown from census to census.

A container that keeps growing is a holder itself. Where only the objects of a type grow in number,
as in a chain or a list that is built anew each time, the holder is the last old object on the path
to the new ones. If there is no path, it is native code.

A table with weak keys grows because something else keeps the keys, unless its own values do.
"""

import functools
import gc
import sys
import threading
import weakref
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from types import MethodType
from typing import Any

from . import links
from .census import Addresses, Census, History, is_steady, newest, rate, referents
from .heap import EXIT_HOOKS, NATIVE, Heap
from .links import Variables, code_of, expression, is_a, module_of, namespace
from .records import Pile
from .threads import callers

Shares = dict[tuple[str, int], History]  # how many objects of a type each holder has had
_MOST_ENTRIES = 5_000  # that are looked at; the rest are estimated from them
_BOUNDS = ("maxsize", "maxlen", "maxcache", "maxentries", "maxitems", "cachesize", "capacity")
_QUEUES = ("queue", "_queue", "asyncio.queues", "concurrent.futures", "multiprocessing.pool")
_HEAP_TYPE = 1 << 9
_WRAPPED = {id(functools.partial): "func", id(MethodType): "__func__"}
_LRU_CACHE: Any = type(functools.lru_cache(print))
_first_names: dict[str, str] = {}


@dataclass
class Suspect:
    """`container` and `slots` refer to the program's objects, so they are not kept for long."""

    key: str
    pile: Pile
    history: History
    slots: list[Callable[[], object]]  # these give something else once the holder is rebuilt
    is_queue: bool
    address: int = 0  # of the container, or of the type that it was found by
    is_confirmed: bool = True
    is_native: bool = False  # and in no container
    container: Any = None
    kind: int = 0  # of the entries


class Survey:
    def __init__(self, census: Census, old: Addresses, former: Shares) -> None:
        self._census, self._old, self._former = census, old, former
        self.shares: Shares = {}
        self._largest = 0
        self._named: set[str] = set()
        self._containers = census.growing(census.containers)
        self._types = census.growing(census.types)

    def suspects(self, objects: list[Any]) -> Iterator[Suspect]:
        if not self._containers and not self._types:
            return
        self._harness: set[int] = set()
        self._heap = heap = Heap(objects, self._containers)
        reached = heap.from_roots()
        yield from self._stopped(weak_too=False)
        self._harness = heap.from_harness()
        yield from self._stopped(weak_too=True)
        native = []
        if self._is_unexplained():
            reached += heap.from_bulk()
            yield from self._stopped(weak_too=True)
            native = heap.held_natively()
            # An address may have been reused, which for a growing class of its own is likely.
            lasting = (o for o in native if id(o) in self._old and not self._has_growing_class(o))
            reached += heap.spread(heap.claim(NATIVE, lasting))
            yield from self._stopped(weak_too=True)
        yield from self._anchored(reached)
        by_type = defaultdict[int, list[Any]](list)
        for one in native:
            is_growing = id(type(one)) in self._types or self._has_growing_class(one)
            if is_growing and not _is_table(one):
                by_type[id(type(one))].append(one)
        for same in by_type.values():
            if roots := heap.claim(NATIVE, same):
                yield from self._by_type([NATIVE, roots[0]], heap.spread(roots[:], True), roots)

    def _has_growing_class(self, value: Any) -> bool:
        """Itself, or as a tuple's item: tuples come and go too much to be seen to grow."""
        kinds = map(type, value if type(value) is tuple else (value,))
        return any(id(kind) in self._types and not links.is_standard_type(kind) for kind in kinds)

    def _is_unexplained(self) -> bool:
        """Whether something that grows has not been reached."""
        heap, types = self._heap, self._types
        absent = self._old.absent(heap.reached)
        new = Counter(id(type(o)) for o in heap.reached if id(o) in absent)
        is_short = (new[kind] < (h[-1][1] - h[0][1]) * 0.8 - 1 for kind, h in types.items())
        return any(is_short) or not heap.parents.keys() >= self._containers.keys()

    def _stopped(self, weak_too: bool) -> Iterator[Suspect]:
        heap, later = self._heap, []
        while heap.stopped:
            container = heap.stopped.pop(0)
            history = self._containers[id(container)]
            gained = history[-1][1] - history[0][1]
            entries = newest(container, min(gained, _MOST_ENTRIES), self._old)
            if not weak_too and any(map(self._watched_by, entries)):
                later.append(container)
                continue
            by_kind = defaultdict[int, list[Any]](list)
            for entry in filter(self._is_cause, entries):
                by_kind[kind_of(container, entry)].append(entry)
            for alike in by_kind.values():
                if len(alike) >= min(len(entries), self._census.intervals):
                    yield self._by_length(container, alike, len(alike) / max(1, len(entries)))
            if not entries:  # a buffer, or a set of things that are old themselves
                yield self._by_length(container, [], 1)
            heap.spread(heap.claim(container, referents([container])))
        heap.stopped = later

    def _watched_by(self, entry: Sequence[Any]) -> list[Any]:
        """The new objects that it refers to weakly."""
        near = [*entry, *referents(o for o in entry if module_of(type(o)) == "weakref")]
        targets = (weakref.ref.__call__(o) for o in near if is_a(o, weakref.ref))
        return [o for o in targets if gc.is_tracked(o) and id(o) not in self._old]

    def _is_cause(self, entry: Sequence[Any]) -> bool:
        """It is none if it goes with an object of the harness, or holds nothing besides."""
        watched = self._watched_by(entry)
        is_harness = any(id(o) in self._harness for o in watched)
        return not watched or not (is_harness or all(map(_is_table, entry)))

    def _by_length(self, container: Any, entries: list[Any], share: float) -> Suspect:
        heap, history = self._heap, self._containers[id(container)]
        watched = [o for entry in entries for o in self._watched_by(entry)]
        held = heap.spread(heap.claim(container, (o for entry in entries for o in entry)), True)
        own = set(map(id, held))
        pinned = next((o for o in watched if id(o) in own), None)
        subject = heap.subject(held, len(entries)) if pinned is None else pinned
        scale = share * rate(history) * self._census.turn / max(1, len(entries))
        suspect = self._suspect(heap.path(container), held, subject, history, scale)
        suspect.pile["growth"] *= share
        gained = round(scale * max(1, len(entries)))
        if suspect.pile["holding"]["count"] < gained / 2:  # they share what they hold
            suspect.pile["holding"].update({"subject": "", "count": gained, "links": []})
        if entries and all(map(_is_table, held)) and any(is_a(o, weakref.ref) for o in held):
            suspect.pile["doubt"] = "these are dead weak references, which may be pruned in time"
        suspect.pile["weak_keys"] = "" if not watched else "kept" if pinned is None else "pinned"
        suspect.container, suspect.address = container, id(container)
        suspect.kind = kind_of(container, entries[0]) if entries else 0
        self._named.add(suspect.pile["holder"])
        suspect.key += str(suspect.kind or "")
        if container is vars(threading)["_active"]:  # a thread adds itself, before it is traced
            suspect.pile["store"] = callers(entries[0][-1])
        if container is vars(threading).get("_shutdown_locks"):
            suspect.pile["doubt"] = "each goes with a running thread, which is a pile of its own"
        return suspect

    def _anchored(self, reached: list[Any]) -> Iterator[Suspect]:
        heap, new = self._heap, self._old.absent(reached)
        tops: dict[int, Any] = {}  # for each object, the first new one on its path
        under = defaultdict[int, list[Any]](list)
        for one in reached if self._types else ():
            parent = heap.parents[id(one)]
            top = tops.get(id(parent))
            if top is None and (id(one) not in new or parent is None or _is_namespace(one, parent)):
                continue
            tops[id(one)] = top = one if top is None else top
            under[id(top)].append(one)
        by_name, names = defaultdict[str, list[Any]](list), dict[int, str]()
        for held in under.values():
            if any(id(type(o)) in self._types for o in held):
                parent = heap.parents[id(held[0])]
                if id(parent) not in names or not is_a(parent, (list, tuple, set, deque)):
                    names[id(parent)] = expression(heap.path(held[0]))
                by_name[names[id(parent)]] += held
        for held in (held for name, held in by_name.items() if name not in self._named):
            held += {id(o): o for o in referents(held) if id(o) not in heap.parents}.values()
            yield from self._by_type(heap.path(held[0]), held, [])

    def _by_type(self, path: list[Any], held: list[Any], roots: list[Any]) -> Iterator[Suspect]:
        """Addresses are reused, so only a second survey can tell that this holder's share grows."""
        grown = [o for o in held if id(type(o)) in self._types]
        if len(grown) < self._census.intervals:
            return
        key, rising = _key(path), set()
        for kind, count in Counter(map(id, map(type, grown))).items():
            share = (*self._former.get((key, kind), ()), (self._census.turn, count))
            self.shares[key, kind] = share
            if (
                share[1:]
                and rate(share[-2:]) >= rate(self._types[kind][-2:]) / 4
                and is_steady(share)
            ):
                rising.add(kind)
        grown = [o for o in grown if id(type(o)) in rising] or grown
        is_telling = len(roots) > 1 and not (
            type(roots[0]) is tuple and self._has_growing_class(roots[0])
        )
        subject = roots[0] if is_telling else self._heap.subject(grown, 2)
        suspect = self._suspect(path, held, subject, self._types[id(type(subject))], 1)
        suspect.address, suspect.is_confirmed = id(type(subject)), bool(rising)
        suspect.is_native = bool(roots)
        if roots and self._largest > suspect.pile["holding"]["size"] / 2:
            suspect.pile["doubt"] = "they may be parts of the objects in another pile"
        if roots and links.of_type(type(subject), "__flags__") & _HEAP_TYPE:
            suspect.container = type(subject)  # its references tell which test adds instances
        yield suspect

    def _suspect(
        self, path: list[Any], held: list[Any], subject: Any, history: History, scale: float
    ) -> Suspect:
        steps = list(links.steps(path))
        pile = Pile(
            holder=expression(path),
            path=[step.link for step in steps],
            holding=self._heap.holding(path[-1], held, subject, scale),
            growth=rate(history[-3:]),
            store=[],
            doubt=_bound(steps, path[-1], history[-1][1]),
            weak_keys="",
        )
        if pile["holder"] and not pile["doubt"]:
            self._largest = max(self._largest, pile["holding"]["size"])
        slots = [step.read for step in steps[-2:] if step.read]
        is_queue = any(module_of(type(o)).startswith(_QUEUES) for o in path)
        return Suspect(_key(path), pile, history, slots, is_queue)


def kind_of(container: Any, entry: Sequence[Any]) -> int:
    """All packages share the tables of finalizers and exit hooks, so each callback is a holder."""
    if container is EXIT_HOOKS:
        callback: Any = entry[0][0]
    elif container is vars(weakref.finalize)["_registry"]:
        callback = entry[1].func
    else:
        return 0
    while field := _WRAPPED.get(id(type(callback))):
        callback = getattr(callback, field)
    code = code_of(callback)
    return hash((code.co_filename, code.co_firstlineno)) if code else id(type(callback))


def _key(path: Sequence[Any]) -> str:
    """The same in each survey, though the next may reach the holder by another way."""
    named = [step for step in links.steps(path) if step.suffix != links.ENTRY]
    if not named or not (name := expression(path)):
        return links.noun(path[-1])
    return _first_names.setdefault(f"{id(named[-1].owner)}{named[-1].suffix}", name)


def _is_namespace(value: Any, parent: Any) -> bool:
    """An old object may be given its dictionary at any time."""
    return type(value) is Variables or (type(value) is dict and not is_a(parent, dict))


def _is_table(value: Any) -> bool:
    """Nothing but weak references and plain keys, as the interpreter keeps for subclasses."""
    parts = referents([value]) if type(value) is dict else [value]
    return bool(parts) and all(is_a(o, (weakref.ref, int, str, type(None))) for o in parts)


def _bound(steps: Sequence[links.Step], holder: Any, length: int) -> str:
    """What says that it will level off. A mere name is enough to lower a finding."""
    if is_a(holder, deque) and vars(deque)["maxlen"].__get__(holder) is not None:
        return "the deque has a `maxlen`, which it has not reached yet"
    for owner in (holder, *(step.owner for step in steps[-2:])):
        if type(owner) is _LRU_CACHE and _LRU_CACHE.cache_info(owner).maxsize is not None:
            return "the cache has a `maxsize`, which it has not reached yet"
        for name, value in list(dict.items(namespace(owner))):
            if type(name) is str and type(value) is int and length <= value < sys.maxsize:
                if name.lower().replace("_", "").endswith(_BOUNDS):
                    return f"`{name}` may be a bound that it has not reached yet"
    return ""
