"""The two ways in which input can be bad: for the whole run, or for one file."""

from collections.abc import Iterable

# As the remedy of `CannotCheck`: nothing is wrong, and the file counts as skipped.
BY_DESIGN = ""
# As the remedy of `Unjudged`: the site was judged, but less well for want of the header that the
# cause names. The run warns of it once.
WITHOUT_HEADER = "without a header"
# As the remedy of `Unjudged`: the analysis of one function stopped at a limit.
BEYOND_LIMIT = "look it over, then put `# lintlife: ignore[leak]: reason` on this line"


class UsageError(Exception):
    """Bad arguments, settings or baseline. The message names the cause."""


class CannotCheck(Exception):
    """One file cannot be judged. The run goes on."""

    def __init__(self, cause: str, remedy: str, line: int | None = None) -> None:
        super().__init__(cause, remedy, line)
        self.cause = cause
        self.remedy = remedy
        self.line = line


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A message suffix that names the nearest valid spelling, if one is near."""
    from difflib import get_close_matches

    choices = sorted(choices)
    if (singular := word.lower().removesuffix("s")) in choices:
        return f"; did you mean `{singular}`?"
    longer = [choice for choice in choices if word[1:] and f"-{word.lower()}" in f"-{choice}"]
    nearest = get_close_matches(word.lower(), longer or choices, n=1, cutoff=0 if longer else 0.7)
    return f"; did you mean `{nearest[0]}`?" if nearest else ""
