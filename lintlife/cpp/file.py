"""The model that a C or C++ rule receives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, TypeVar

from lintlife.core.evidence import Site
from lintlife.core.language import HEADER_SUFFIXES, suffix_of
from lintlife.core.names import any_listed
from lintlife.core.rule import Hazard, Unjudged, Verdicts
from lintlife.cpp.domains.bindings import Binding, bindings
from lintlife.cpp.domains.callbacks import Callback, callbacks
from lintlife.cpp.domains.gil import Gil
from lintlife.cpp.domains.handles import Handles
from lintlife.cpp.domains.statics import defined_statics
from lintlife.cpp.syntax.blame import remedy_for
from lintlife.cpp.syntax.constructs import Function, Variable, function_around
from lintlife.cpp.syntax.directives import WORD
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.parsed import Lines, tree_of
from lintlife.cpp.syntax.preprocessor import Inactive
from lintlife.cpp.types.program import Program
from lintlife.cpp.types.unit import Unit
from lintlife.project.questions import Project

T = TypeVar("T")
Judge = Callable[["CppFile"], Iterable[Hazard | Unjudged]]

_FIND_HEADERS = "install the package that has it, or name its folder with -I or a compile database"
_DEFINE_MACROS = "define its macros with -D, `cpp.defines` or a compile database"
_OTHER_CONFIGURATIONS = 3


class CppFile(Program):
    """One file in one #if configuration. All is worked out when it is first asked for."""

    def __init__(
        self,
        project: Project,
        path: str,
        skipped: Lines | None = None,
        forced: frozenset[int] = frozenset(),
        first: CppFile | None = None,
    ) -> None:
        super().__init__(project, path, tree_of(project, path, skipped, forced))
        self.handles = Handles(self)
        self.gil = Gil(self)
        self._skipped = skipped
        self._first = first
        self._answers: dict[object, Any] = {}

    @cached_property
    def unit(self) -> Unit:
        return self._first.unit if self._first else Unit(self.project, self.tree.path)

    def once(self, question: Callable[[CppFile], T]) -> T:
        """Lets a rule and its trigger share their work."""
        if question not in self._answers:
            self._answers[question] = question(self)
        answer: T = self._answers[question]
        return answer

    @cached_property
    def statics(self) -> list[Variable]:
        return defined_statics(self)

    @cached_property
    def wrappers(self) -> list[Binding]:
        """What pybind11, nanobind or Boost.Python export."""
        found = bindings(self) if self.uses_interpreter else ()
        return [binding for binding in found if binding.style == "wrapper"]

    @cached_property
    def callbacks(self) -> list[Callback]:
        return list(callbacks(self))

    @property
    def functions(self) -> list[Function]:
        return self.tree.all_functions

    @cached_property
    def can_take_gil(self) -> bool:
        """Also without Python's headers, as in a header that is not self-contained."""
        return self.uses_interpreter or self.has_word(
            *self.gil.words, *self.facts.interpreter_starters
        )

    @property
    def is_header(self) -> bool:
        return suffix_of(self.tree.path) in HEADER_SUFFIXES

    def library_prefix(self, at: Node) -> str:
        """So that help can be pasted: `py::`, or whatever this file calls its binding library."""
        return self.names.prefix_for(self.binding_library, at)

    def is_here(self, node: Node) -> bool:
        return node.prepared is self.tree.prepared

    # ---- Candidates ----

    def has_word(self, *globs: str) -> bool:
        """Without a parse. Macros count by what they expand to."""
        words = self.tree.words
        if not words.isdisjoint(globs):
            return True
        patterns = tuple(glob for glob in globs if not glob.isidentifier())
        return bool(patterns) and any_listed(words, patterns)

    @cached_property
    def other_configurations(self) -> list[CppFile]:
        """Between them, they take the branches with code that other flags would switch on."""
        found: list[CppFile] = []
        taken: list[Inactive] = []
        waiting = list(filter(self._is_open, self.tree.inactive))
        while waiting and len(found) < _OTHER_CONFIGURATIONS:
            outer = [b for b in taken if any(b.start < inner.start < b.stop for inner in waiting)]
            forced = frozenset(branch.start for branch in (*waiting, *outer))
            found.append(
                CppFile(self.project, self.tree.path, self._skipped, forced, self._first or self)
            )
            off = found[-1].tree.inactive
            taken += [b for b in waiting if all(b.start != other.start for other in off)]
            done = {branch.start for branch in taken}
            waiting = [
                b
                for b in off
                if b.start not in done and self._branch_at(b.start) and self._is_open(b)
            ]
        return found

    def _is_open(self, branch: Inactive) -> bool:
        """Some build takes it, and it holds more than directives."""
        scanned = self.tree.prepared.scanned
        inside = (d for d in scanned.directives if branch.start <= d.start < branch.stop)
        in_directives = sum(len(WORD.findall(scanned.masked, d.start, d.stop)) for d in inside)
        has_code = len(WORD.findall(scanned.masked, branch.start, branch.stop)) > in_directives
        return has_code and not branch.is_settled

    def _branch_at(self, offset: int) -> Inactive | None:
        return next((b for b in self.tree.inactive if b.start <= offset < b.stop), None)

    # ---- Verdicts ----

    def verdicts(self, judge: Judge) -> Verdicts:
        """What a rule finds in the active code; what it finds elsewhere is only a candidate.

        Where that could change what is shown, libclang says which code is active.
        """
        found = [*judge(self), *self._in_inactive_code(judge)]
        matters = any(isinstance(verdict, Unjudged) or verdict.harm for verdict in found)
        if matters and (compiled := self._as_compiled) is not self:
            found = [*judge(compiled), *compiled._in_inactive_code(judge)]
        return iter(found)

    @cached_property
    def _as_compiled(self) -> CppFile:
        path, directives = self.tree.path, self.tree.prepared.scanned.directives
        include_guards = self.is_header and [d.keyword for d in directives[:2]] == [
            "ifndef",
            "define",
        ]
        if sum(directive.keyword.startswith("if") for directive in directives) <= include_guards:
            return self
        other = CppFile(self.project, path, self.unit.skipped, first=self)
        return self if other.tree.inactive == self.tree.inactive else other

    def _in_inactive_code(self, judge: Judge) -> Iterator[Unjudged]:
        seen = set()
        for other in self.other_configurations:
            for verdict in judge(other):
                line = verdict.at.locate().line
                if line not in seen and self._branch_at(self.tree.prepared.line_extent(line)[0]):
                    seen.add(line)
                    yield Unjudged(verdict.at, "the code is under an inactive #if", _DEFINE_MACROS)

    def unjudged(self, site: Site, subject: str) -> Unjudged:
        """For a candidate whose type neither the declarations nor libclang give."""
        if missing := self.unit.missing_headers:
            return Unjudged(
                site, f"`{subject}` needs `{missing[0]}`, which was not found", _FIND_HEADERS
            )
        error = next((p.message for p in self.unit.problems), "its type is unknown")
        return Unjudged(
            site, f"`{subject}` does not compile ({error})", "see its flags with --verbose"
        )

    def parse_error(self, function: Function) -> Node | None:
        """The first in its own statements; one in a lambda does not upset their order."""
        found = (*function.wreckage, *function.unread)
        return next((error for error in found if function_around(error) == function), None)

    def unparsed(self, site: Site, error: Node) -> Unjudged:
        cause = f"the code around it does not parse, from line {error.locate().line}"
        return Unjudged(site, cause, remedy_for(error))

    def unparsed_mentions(self, *words: str) -> Iterator[tuple[Node, Node]]:
        """Each that is part of nothing which the parser could make sense of, with the error."""
        if self.tree.words.isdisjoint(words):
            return
        for part in self.tree.unread:
            if not set(words).isdisjoint(part.words):
                yield part, part
        if self.tree.root.raw.has_error:
            for mention in (
                m for w in words if w in self.tree.words for m in self.tree.mentions(w)
            ):
                around = (
                    n
                    for n in mention.ancestors()
                    if n.kind == "ERROR"
                    or n.kind.endswith(
                        ("statement", "declaration", "definition", "call_expression")
                    )
                )
                if (outer := next(around, None)) and outer.kind == "ERROR":
                    yield mention, outer
