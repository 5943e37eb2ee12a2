"""Words what the probe saw, and says how sure that is."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat, takewhile
from typing import NamedTuple

from rich.filesize import decimal

from lintlife.core.finding import Confidence
from lintlife.core.names import is_test_code
from lintlife.trace.probe.records import (
    Holding,
    IdleThread,
    Link,
    Pile,
    Place,
    Series,
    Waiter,
    is_installed,
)
from lintlife.trace.sources import Line, line_of, tests_length

Step = tuple[Line, str]
_PYTEST = "/_pytest/"
_DISPATCHERS = (_PYTEST, "/asyncio/events.py")  # who called these has no part in what they run
_HELP = {
    "": "remove each entry when its work is done, bound the holder, or hold the objects weakly",
    "kept": "the entries wait for the end of objects that something else keeps: hold less in them",
    "pinned": "each entry keeps the object whose end would remove it: hold that one weakly",
    "native": "an extension may leak references to them: run `lintlife check --min-confidence low "
    "--select reference-leak,dealloc-leaks-member,binding-leaks-object` on its source",
}


class Sighting(NamedTuple):
    rule: str
    message: str
    steps: list[Step]  # the primary location first
    help: str
    is_sure: bool
    size: float
    doubt: str = ""

    @property
    def confidence(self) -> Confidence:
        sure = Confidence.HIGH if self.is_sure else Confidence.MEDIUM
        return Confidence.LOW if self.doubt else sure


def pile_up(pile: Pile, series: Series, others: Sequence[Series]) -> Sighting | None:
    """`others` are the process's loops that were compared, in order, this one among them."""
    holder, holding = pile["holder"], pile["holding"]
    if _PYTEST in next((place["file"] for place in pile["store"] if not place["is_standard"]), ""):
        return None
    growth = f"about {pile['growth']:.3g}" if pile["growth"] < 100 else f"{pile['growth']:,.0f}"
    gain = f"{growth} more in each {series['unit']}"
    loop = Line(series["loop"]["file"], series["loop"]["line"])
    steps = _calls(pile["store"], f"{'stores' if holder else 'makes'} them: {gain}")
    store = steps[0][0] if steps and holder else None
    if not steps:
        nearest = [loop, *(line for line, _ in _links(pile["path"], loop))][-1]
        steps = [(nearest, f"{gain}; the line that adds them was not seen")]
    is_collected = bool(store and (store.file, store.symbol) == (loop.file, loop.symbol))
    where = f"in `{holder}`" if holder else "where only native code holds them"
    doubts = _doubts(pile, store, is_collected, series, others)
    return Sighting(
        "objects-pile-up",
        f"{_amount(holding)} pile up {where}",
        [*steps, *_links([*pile["path"], *holding["links"]], steps[0][0])],
        _HELP[pile["weak_keys"] if holder else "native"],
        bool(store) and not is_collected and pile["weak_keys"] != "kept",
        holding["size"],
        pile["doubt"] or next(doubts, ""),
    )


def _doubts(
    pile: Pile, store: Line | None, is_collected: bool, series: Series, others: Sequence[Series]
) -> Iterator[str]:
    holder, seconds = pile["holder"], series["seconds"]
    if store and tests_length(store, holder, pile["holding"]["count"]):
        yield "the function that stores them tests the holder's length"
    later = [other["seconds"] for other in others[others.index(series) + 1 :]]
    if later and (is_collected or max(later) > seconds / 2):
        yield "this loop may only prepare data for a later one"
    if is_collected and any(other["seconds"] > seconds * 10 for other in others):
        yield "the script collects them itself, outside its main loop"
    if series["unit"] == "run":
        if not pile["store"]:
            yield "no test added to it when it was run once more"
        elif holder.startswith(("sys.path", "sys.modules")):
            yield "tests import from a new folder in each run"
        elif store and is_test_code(os.path.basename(store.file)):
            yield "a test stores them itself"


def idle_threads(alike: Sequence[IdleThread]) -> Sighting:
    idle, size = alike[0], sum(one["holding"]["size"] for one in alike)
    who = f"{len(alike)} idle threads keep their" if alike[1:] else "an idle thread keeps its"
    wait, holding = Line(idle["wait"]["file"], idle["wait"]["line"]), idle["holding"]
    names = f"`{', '.join(idle['variables'])}`"
    return Sighting(
        "idle-thread-keeps-job",
        f"{who} last job ({decimal(size)}) in {names}",
        [
            (wait, "waits here for the next one"),
            *_links(holding["links"], wait),
            *_calls(idle["start"], "starts the thread"),
        ],
        f"`del {names[1:]} before the wait, or do each job in a function of its own",
        idle["is_large"],
        size,
    )


def blocked_exit(waiter: Waiter, was_ended: bool) -> Sighting | None:
    what = "the thread" if waiter["made"] else "the child" if waiter["start"] else "an exit hook"
    state = "cannot end" if waiter["is_stuck"] else "has not ended"
    start = _calls(waiter["start"], f"starts {what}")
    waits = _calls(waiter["stack"], "waits here" if was_ended else "was here at the end")
    made = _calls(waiter["made"], "makes the thread")[:1]
    made = [step for step in made if step[0] not in dict(start)]
    if not waits:
        innermost = filter(None, map(line_of, waiter["stack"]))
        waits = [(line, "waits here") for line in islice(innermost, 1)]
    if not start + waits:
        return None
    return Sighting(
        "exit-waits-for-thread",
        f"the process hangs at exit: {what} {state}",
        start + made + waits,
        "stop it before the program's last line, since Python waits for threads before it runs "
        "exit hooks and destructors; or make it a daemon"
        + ("" if waiter["is_stuck"] else ". If it only needs longer, raise --exit-timeout"),
        waiter["is_stuck"],
        float("inf"),
    )


def _calls(stack: Sequence[Place], label: str) -> list[Step]:
    """The innermost line outside the standard library, its caller, and the user's own calls."""
    task = takewhile(lambda place: not any(part in place["file"] for part in _DISPATCHERS), stack)
    lines = [line for place in task if not place["is_standard"] and (line := line_of(place))]
    own = [line for line in lines if not is_installed(line.file)]
    shown = dict.fromkeys([*lines[:2], *own[:1], *own[-1:]])
    return list(zip(shown, chain([label], repeat("called from here")), strict=False))


def _links(links: Iterable[Link], line: Line) -> Iterator[Step]:
    """One that has no place of its own stands at the one before."""
    for link in links:
        if link["place"] and not link["place"]["is_standard"]:
            line = line_of(link["place"]) or line
        yield line, link["words"]


def _amount(holding: Holding) -> str:
    subject, size = holding["subject"], holding["size"]
    things = f"{subject} objects" if subject else "entries"
    return f"{holding['count']:,} {things}" + (f" ({decimal(size)})" if size else "")
