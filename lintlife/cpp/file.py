"""The model that a C or C++ rule receives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial

from lintlife.core.evidence import Harm, Site
from lintlife.core.language import HEADER_SUFFIXES, suffix_of
from lintlife.core.names import any_listed
from lintlife.core.rule import Hazard, Unjudged, Verdicts
from lintlife.cpp.domains.bindings import Binding, bindings
from lintlife.cpp.domains.callbacks import Callback, callbacks
from lintlife.cpp.domains.gil import Gil
from lintlife.cpp.domains.handles import Handles
from lintlife.cpp.domains.statics import defined_statics
from lintlife.cpp.syntax.blame import remedy_for
from lintlife.cpp.syntax.configurations import (
    DEFINE_MACROS,
    cover,
    harm_under,
    overrulings,
    unreached,
)
from lintlife.cpp.syntax.constructs import Function, Variable, function_around
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.parsed import Lines, tree_of
from lintlife.cpp.syntax.preprocessor import Assumed, Inactive, is_buildable
from lintlife.cpp.types.program import Program
from lintlife.cpp.types.unit import Unit
from lintlife.project.questions import Project

Judge = Callable[["CppFile"], Iterable[Hazard | Unjudged]]

_FIND_HEADERS = "install the package that has it, or name its folder with -I or a compile database"


class CppFile(Program):
    """One file in one #if configuration. All is worked out when it is first asked for."""

    def __init__(
        self,
        project: Project,
        path: str,
        skipped: Lines | None = None,
        assumed: Assumed = (),
        first: CppFile | None = None,
    ) -> None:
        super().__init__(project, path, tree_of(project, path, skipped, assumed))
        self.handles = self.once(Handles)
        self.gil = Gil(self)
        self._first = first

    @cached_property
    def unit(self) -> Unit:
        return self._first.unit if self._first else Unit(self.project, self.tree.path)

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
        path = self.tree.path
        tree_for = partial(tree_of, self.project, path, None)
        reached, missed = cover(tree_for)
        others = (*reached, *overrulings(tree_for, missed))
        return [CppFile(self.project, path, assumed=assumed, first=self) for assumed in others]

    # ---- Verdicts ----

    def verdicts(self, judge: Judge) -> Verdicts:
        """What a rule finds in the active code and, less surely, in other configurations.

        Where that could change what is shown, libclang says which code is active.
        """
        found = self._in_every_build(judge, self.other_configurations)
        matters = any(isinstance(verdict, Unjudged) or verdict.harm for verdict in found)
        if matters and (compiled := self._as_compiled) is not self:
            found = compiled._in_every_build(judge, [self, *self.other_configurations])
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
        starts = [[branch.start for branch in file.tree.inactive] for file in (self, other)]
        return self if starts[0] == starts[1] else other

    def _in_every_build(self, judge: Judge, others: list[CppFile]) -> list[Hazard | Unjudged]:
        found = list(judge(self))
        seen = {verdict.at.locate() for verdict in found} if others else set()
        for other in others:
            fresh = [verdict for verdict in judge(other) if verdict.at.locate() not in seen]
            for verdict in fresh:
                if branch := self._branch_behind(verdict):
                    seen.add(verdict.at.locate())
                    found.append(other._under(branch, verdict))
        return found

    def _branch_behind(self, verdict: Hazard | Unjudged) -> Inactive | None:
        """The first inactive branch that holds its site, or a step of its trail."""
        steps = (*verdict.trail, *verdict.harm.steps) if isinstance(verdict, Hazard) else ()
        places = (site.locate() for site in (verdict.at, *(step.site for step in steps)))
        lines = (self.tree.prepared.line_extent(p.line) for p in places if p.path == self.tree.path)
        branches = (self.tree.branch_at(start) for start, _ in lines)
        return next((branch for branch in branches if branch and not branch.is_settled), None)

    def _under(self, branch: Inactive, verdict: Hazard | Unjudged) -> Hazard | Unjudged:
        """libclang has not seen the branch, so what needs its word stays open."""
        if isinstance(verdict, Unjudged) or not is_buildable(self.tree.prepared.assumed):
            return Unjudged(verdict.at, unreached(branch), DEFINE_MACROS)
        harm, at = harm_under(branch, self.tree.root), verdict.at.locate()
        if at.path == self.tree.path and not branch.holds(
            self.tree.prepared.line_extent(at.line)[0]
        ):
            harm &= Harm.unseen("the line is right in the build that the flags give", *harm.steps)
        # Without its proof, since a known shape would stay high in spite of the guess.
        return replace(verdict, harm=verdict.harm & harm, proof=None)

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
