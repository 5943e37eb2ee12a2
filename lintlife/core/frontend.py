"""What the engine asks of each language."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from lintlife.core.rule import Rule, Unjudged, Verdicts

# For each rule that has a candidate, the names of the functions that do. None means everywhere.
Focus = Mapping[str, tuple[str, ...] | None] | None


class Comment(NamedTuple):
    offset: int
    text: str


class FrontEnd(Protocol):
    def prepare(self, paths: Sequence[str]) -> None:
        """Reads, before these are screened one by one, what is quicker to read at once."""

    def rest(self) -> None:
        """Lets go of what only the screen needed, before workers inherit it."""

    def digest(self, text: str, parses: bool) -> bytes:
        """`parses` is False for a text that has killed the parser."""

    def screen(self, path: str, rules: Sequence[Rule]) -> Sequence[Rule]:
        """The rules for which the file may hold a candidate, judged without a parser."""

    def narrow(self, path: str, rules: Sequence[Rule]) -> Focus:
        """Where in a screened file the digests still see candidates."""

    def model(self, path: str) -> Any:
        """What the rules receive. Raises CannotCheck."""

    def focused(self, model: Any, rule: Rule, functions: Collection[str] | None) -> Any:
        """A view of the model in which only these functions are candidates. None means all."""

    def reached(self, model: Any, rule: Rule) -> Verdicts:
        """The rule's hazards in installed packages, at the file's calls that lead to them."""

    def cut_offs(self, model: Any) -> Iterable[Unjudged]:
        """Where the model stopped looking, whichever rule asked."""

    def headers(self, path: str, directly: bool) -> Sequence[str]:
        """The files that are part of this one's code, and so are checked with it."""

    def comments(self, text: str) -> Iterator[Comment]: ...

    def masked(self, text: str) -> str:
        """With comments and the insides of literals blanked. Every offset is kept."""

    def serves_others(self, path: str, line: int) -> bool:
        """Whether the trail of another file's finding could pass through the line."""

    def describe(self, path: str) -> Sequence[str]:
        """How the file is parsed, for --verbose."""

    def warnings(self, paths: Sequence[str]) -> Sequence[str]:
        """What is wrong with the project's set-up. Raises UsageError if the user asked for it."""
