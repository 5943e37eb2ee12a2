"""From what a user calls a bug to the name of a rule or an effect."""

import re
from collections.abc import Collection

from lintlife.core.errors import did_you_mean
from lintlife.core.finding import Effect

# The starts of words.
_WORDS = {
    Effect.CRASH: ("crash", "seg", "sigsegv", "sigabrt", "abort", "uaf", "corrupt", "dangl"),
    Effect.HANG: ("hang", "deadlock", "freez", "frozen", "stuck"),
    Effect.LEAK: ("leak", "mem", "oom", "grow"),
    Effect.WRONG_RESULT: ("wrong", "flak"),
}
_PHRASES = {"use-after-free": "use-after-release", "double-free": "use-after-release"}


def nearest_rule(typed: str, names: Collection[str]) -> str:
    """A message suffix, as from `did_you_mean`. A misspelt name comes before a symptom."""
    words = re.findall(r"[a-z]+", typed.lower())
    effects = (e for e, starts in _WORDS.items() if any(w.startswith(starts) for w in words))
    meant = _PHRASES.get("-".join(words))
    if not meant and (spelling := did_you_mean(typed, names)):
        return spelling
    meant = meant or next(effects, None)
    return f"; did you mean `{meant}`?" if meant else ""
