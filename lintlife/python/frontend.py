"""Python, as the engine sees it."""

import os
from collections.abc import Collection, Iterator, Sequence

from lintlife.core.errors import BEYOND_LIMIT
from lintlife.core.frontend import Comment, Focus
from lintlife.core.language import Language
from lintlife.core.rule import Hazard, Rule, Unjudged, Verdicts
from lintlife.project.questions import Project
from lintlife.python.index.digesting import digest_of, words_only
from lintlife.python.index.digests import Digests, dependencies_of
from lintlife.python.index.files import SourceFiles
from lintlife.python.index.import_graph import ImportGraph
from lintlife.python.index.imports import stem_of
from lintlife.python.index.native import NativeCode
from lintlife.python.index.spreads import Symbols
from lintlife.python.index.triggers import titles_in
from lintlife.python.reach import Reach
from lintlife.python.retention.module import Module
from lintlife.python.syntax import lexical
from lintlife.python.syntax.source import SourceFile
from lintlife.python.values.evaluator import Evaluator


class PythonFrontEnd:
    def __init__(self, project: Project, native: NativeCode) -> None:
        self._native = native
        self._project = project
        self._digests = project.service(Digests)
        # For the file that is being checked: what it reaches, and the models of those files.
        self._followed: tuple[Evaluator, Reach, dict[SourceFile, Module]] | None = None

    def prepare(self, paths: Sequence[str]) -> None:
        with self._project.recording():
            self._project.service(ImportGraph).explore(paths)

    def rest(self) -> None:
        self._project.service(Symbols).keep_only(0)

    def digest(self, text: str, parses: bool) -> bytes:
        return (digest_of if parses else words_only)(text).pack()

    def screen(self, path: str, rules: Sequence[Rule]) -> Sequence[Rule]:
        return rules

    def narrow(self, path: str, rules: Sequence[Rule]) -> Focus:
        digest = self._digests.of(path)
        if not digest.is_parsed:
            return None if any(f" {word} " in digest.words for word in ("def", "lambda")) else {}
        focus = titles_in(self._project, path, {rule.name: rule.triggers for rule in rules})
        leads_on = dependencies_of(self._project).are_used_by(path)
        return {rule: titles for rule, titles in focus.items() if titles or leads_on}

    def model(self, path: str) -> Module:
        return Module(self._project, self._project.service(SourceFiles).get(path), self._native)

    def focused(self, model: Module, rule: Rule, functions: Collection[str] | None) -> Module:
        return (model.at_gate if rule.seeks_only_proofs else model).focused_on(functions)

    def reached(self, model: Module, rule: Rule) -> Verdicts:
        dependencies = model.evaluator.importer.dependencies
        if not dependencies.are_used_by(model.file.path):
            return
        if self._followed is None or self._followed[0] is not model.evaluator:
            self._followed = model.evaluator, Reach(model), {}
        _, reach, models = self._followed
        for file in dict.fromkeys(function.file for function in reach.routes):
            focus = self.narrow(file.path, [rule])
            if focus != {}:
                if file not in models:
                    models[file] = Module(self._project, file, self._native)
                titles = {f.qualified_name for f in reach.routes if f.file is file}
                wanted = titles if focus is None else titles.intersection(focus[rule.name] or ())
                package = dependencies.name_of(file.path)
                for hazard in rule.run(self.focused(models[file], rule, wanted)):
                    if isinstance(hazard, Hazard) and (route := reach.route_to(hazard.at)):
                        yield route.report(hazard, package)

    def cut_offs(self, model: Module) -> Iterator[Unjudged]:
        for scope, unknown in model.evaluator.cut_offs.met.items():
            cause = f"`{scope.name or 'the module'}` was not followed to its end: {unknown.reason}"
            yield Unjudged(scope.definition or scope.events[0], cause, BEYOND_LIMIT)

    def headers(self, path: str, directly: bool) -> Sequence[str]:
        return ()

    def comments(self, text: str) -> Iterator[Comment]:
        return lexical.comments(text)

    def masked(self, text: str) -> str:
        return lexical.masked(text)

    def serves_others(self, path: str, line: int) -> bool:
        users = self._project.mentioning(Language.PYTHON, os.path.basename(stem_of(path)))
        return os.path.basename(path) == "__init__.py" or any(user != path for user in users)

    def describe(self, path: str) -> Sequence[str]:
        return ()

    def warnings(self, paths: Sequence[str]) -> Sequence[str]:
        return ()
