"""What the reference rules ask about a file."""

from collections import Counter
from collections.abc import Iterable, Iterator

from lintlife.core.errors import WITHOUT_HEADER
from lintlife.core.evidence import Site
from lintlife.core.language import Language
from lintlife.core.rule import Hazard, Unjudged, Verdicts
from lintlife.cpp.domains.references.declarations.units import Unit
from lintlife.cpp.domains.references.diagnostics.faults import Found
from lintlife.cpp.domains.references.diagnostics.missing_headers import first_missing, needs_macros
from lintlife.cpp.domains.references.execution.refcounts import Fault
from lintlife.cpp.domains.references.interprocedural.helpers import Helpers
from lintlife.cpp.domains.references.interprocedural.program import Definition
from lintlife.cpp.paths.terms import Term, is_number
from lintlife.cpp.syntax.blame import remedy_for
from lintlife.cpp.syntax.configurations import DEFINE_MACROS, Hidden, cover, unreached
from lintlife.cpp.syntax.constructs import Call, Function, function_around
from lintlife.cpp.syntax.directives import WORD
from lintlife.cpp.syntax.grammar import errors
from lintlife.cpp.syntax.nodes import Node, Stretch
from lintlife.cpp.syntax.parsed import macro_context, tree_of
from lintlife.cpp.syntax.preprocessor import Inactive
from lintlife.project.questions import Project

TRIGGERS = ("Py[A-Z_]*", "_Py[A-Z_]*", "*steal", "inc_ref", "dec_ref")
_FEWEST_CALLERS, _HABIT = 5, 0.8  # the share of a helper's callers that make a fault a habit


def _rank(found: Found) -> tuple[bool, int, int, bool, int]:
    """A fault is best shown on a path on which nothing goes wrong."""
    event, moves, occasion, contradiction = found.witness
    return bool(contradiction), event.odds, occasion, found.is_on_error_exit, len(moves)


def references_of(project: Project, path: str) -> "References":
    helpers = project.service(Helpers)
    return helpers.program.remembered(("file", path), lambda: References(helpers, path))


class References:
    def __init__(self, helpers: Helpers, path: str) -> None:
        self.helpers = helpers
        self.unit = helpers.program.unit(path)
        self._missing = first_missing(helpers.program.project, self.unit.tree)
        self._found: list[Found] = []
        self._unjudged: list[Unjudged] = []
        self.functions: list[Definition] = []  # those that use the C API
        reached, missed = cover(lambda a: helpers.program.unit(path, a).tree, self._counts)
        self._check(self.unit, None)
        for assumed, uses in reached.items():
            self._check(helpers.program.unit(path, assumed), set(uses))
        self._note_habits()
        self._note_missed(missed)
        self._note_lost_functions()

    def verdicts(self, hazards: Iterable[Hazard]) -> Verdicts:
        yield from hazards
        yield from self._unjudged

    def found(self, *faults: Fault) -> Iterator[Found]:
        """The likeliest first."""
        wanted = (found for found in self._found if found.event.fault in faults)
        return iter(sorted(wanted, key=_rank))

    def macro_that_makes(self, call: Term) -> Site | None:
        """The `#define` in whose own text the call is written."""
        if not (macro := call.node.macro):
            return None
        project, path = self.helpers.program.project, self.unit.tree.path
        headers = set(macro_context(project, path).includes)
        defining = (other for other in project.mentioning(Language.CPP, macro) if other in headers)
        for tree in (self.unit.tree, *(tree_of(project, other) for other in defining)):
            for directive in tree.prepared.scanned.directives:
                words = WORD.findall(directive.rest) if directive.keyword == "define" else []
                if words[:1] == [macro] and call.name in words:
                    return Stretch(tree.root, directive.start, directive.stop)
        return None

    def _counts(self, word: str) -> bool:
        """Whether a call to it can change a count."""
        signature = self.unit.library.signature(word) or self.unit.library.signature(f".{word}")
        return signature is not None and signature.is_counting

    def _uses_api(self, function: Function) -> bool:
        words = set(function.words)
        return any(word.startswith(("Py", "_Py")) or self._counts(word) for word in words)

    def _check(self, unit: Unit, uses: set[int] | None) -> None:
        """With `uses`, only the functions that hold one of them."""
        for outer in unit.tree.functions:
            start, stop = outer.extent
            held = sorted(at for at in uses or () if start <= at < stop)
            if (uses is None or held) and self._uses_api(outer):
                branch = self.unit.tree.branch_at(held[0]) if held else None
                for function in (outer, *filter(self._uses_api, outer.lambdas)):
                    self._check_function(Definition(unit, function), branch)

    def _note_lost_functions(self) -> None:
        """An error, or a macro for its head, can keep a function from being recognised."""
        root = self.unit.tree.root
        blocks = (child for child in root.children if child.kind == "compound_statement")
        for lost in (*map(root.wrap, errors(root.raw)), *blocks):
            calls = (call for call in lost.find("call_expression") if isinstance(call, Call))
            counting = (call for call in calls if self._counts(call.identifier))
            if any(function_around(call) is None for call in counting):
                self._unjudged.append(Unjudged(lost, "the code does not parse", remedy_for(lost)))

    def _may_count(self, defined: Definition, part: Node) -> bool:
        """Whether unread code names anything that could hold, give or take a reference."""
        variables = (*defined.function.parameters, *defined.function.locals)
        holders = {v.identifier for v in variables if not is_number(v)}
        return any(
            word in holders
            or word.startswith(("Py", "_Py"))
            or self._counts(word)
            or self.helpers.program.defines(word, defined.unit)
            for word in part.words
        )

    def _check_function(self, defined: Definition, branch: Inactive | None) -> None:
        function = defined.function
        self.functions.append(defined)
        if function.wreckage or function.identifier in ("class", "struct"):
            error, cause = (
                function.error or function.name,
                f"`{function.identifier}` does not parse",
            )
            self._unjudged.append(Unjudged(error, cause, remedy_for(error)))
            return
        for part in function.unread:
            if function_around(part) == function and self._may_count(defined, part):
                cause = f"`{part}` does not parse, so what it names is not followed past it"
                self._unjudged.append(Unjudged(part, cause, remedy_for(part)))
        analysis = self.helpers.analysis_as_called(defined)
        if not analysis.is_complete:
            cause = f"`{function.identifier}` has too many paths to follow"
            self._unjudged.append(Unjudged(function.name, cause, "split it into smaller functions"))
        if self._missing and needs_macros(analysis.body, branch):
            self._unjudged.append(Unjudged(function.name, self._missing, WITHOUT_HEADER))
        runs_once = bool(analysis.witnesses) and self.helpers.contracts.runs_once(defined)
        self._found += [Found(w, analysis.body, runs_once, branch) for w in analysis.witnesses]

    def _note_habits(self) -> None:
        """When a helper's callers agree against its summary, that is the likelier mistake."""
        suspects: dict[tuple[str, Fault], list[Found]] = {}
        for found in self._found:
            if not (found.is_on_error_exit or found.event.odds) and found.helper:
                suspects.setdefault((found.helper.name, found.event.fault), []).append(found)
        callers = Counter(
            name
            for _, function in (self.functions if suspects else ())
            for name in {call.identifier for call in function.calls}
        )
        habits = {
            (name, fault)
            for (name, fault), group in suspects.items()
            if len({f.body.function for f in group}) >= max(_FEWEST_CALLERS, _HABIT * callers[name])
        }
        for found in self._found if habits else ():
            found.is_habit = (found.helper and found.helper.name, found.event.fault) in habits

    def _note_missed(self, missed: Hidden) -> None:
        first = {branch: at for at, branch in sorted(missed.items(), reverse=True)}
        for branch, at in first.items():
            site = Stretch(self.unit.tree.root, at, at + 1)
            self._unjudged.append(Unjudged(site, unreached(branch), DEFINE_MACROS))
