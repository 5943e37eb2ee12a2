"""One project's outcomes, each with the answers that it rests on, in one file."""

import contextlib
import os
import re
import sys
from collections.abc import Callable
from dataclasses import fields
from functools import cache, cached_property
from importlib.util import find_spec
from typing import Any, NoReturn

from lintlife.core.errors import CannotCheck
from lintlife.engine.anchors import Anchor, Anchors
from lintlife.engine.cache_folder import CacheFolder
from lintlife.engine.outcome import Outcome
from lintlife.engine.registry import rules_folder
from lintlife.project.answers import LASTING, Derivation, Grounds, Question
from lintlife.project.files import read_bytes
from lintlife.project.questions import Memos, Project, digest

# Settings that no analysis sees. The rules that ran are part of each entry's key.
_WITHOUT_EFFECT = frozenset(
    {
        *("rules", "warn", "per_file_ignores", "exclude", "extend_exclude", "force_exclude"),
        *("min_confidence", "named_rules", "baseline", "strict", "max_seconds", "max_memory"),
    }
)
_PARSERS = ("libcst", "libclang", "tree_sitter")
_ENVIRONMENT = ("LINTLIFE_LIBCLANG", "LINTLIFE_NO_SYSTEM_HEADERS", "CPATH", "CPLUS_INCLUDE_PATH")
_MOST_VARIANTS = 6  # of one file
_MOST_OTHER_CHECKOUTS = 20

Variant = tuple[str, tuple[str, ...]]  # the kind of pass, and its rules
Checked = dict[str, tuple[str, tuple[Variant, ...]]]  # by path: its content, and right entries
Entry = tuple[Any, tuple[Anchor, ...], tuple[Any, Any]]  # an outcome's rows, anchors and grounds


class _NeedsWorker(Exception):
    """Asking a question again would start a parser that may kill the process."""


def _refuse_to_parse(path: str) -> NoReturn:
    raise _NeedsWorker(path)


class Cache:
    def __init__(self, folder: CacheFolder, project: Project) -> None:
        self._folder = folder
        self._project = project
        self._anchors = Anchors(project)
        self._homes = (project.root, sys.prefix)
        settings = project.settings
        relevant = [
            getattr(settings, f.name) for f in fields(settings) if f.name not in _WITHOUT_EFFECT
        ]
        self._context = project.portable_digest((_tool(), relevant, project.tree.packages))
        self._name = f"{self._context}-{digest(os.fsencode(project.root))}"
        self._shared: dict[Any, Any] = {}
        stored = folder.read(self._name)
        self._is_changed = stored is None
        stored = stored or self._of_another_checkout() or (self._homes, self._name, {}, {}, {}, {})
        homes, origin, entries, derivations, essences, last_run = stored
        self._origin: str = origin  # names the file of digests, which may be another checkout's
        if homes != self._homes:
            move = _mover(dict(zip(homes, self._homes, strict=True)))
            entries = {move(p): {v: move(e) for v, e in of.items()} for p, of in entries.items()}
            derivations = dict(move(tuple(derivations.items())))
        self._entries: dict[str, dict[Variant, Entry]] = dict(entries)
        self._last_run: Checked = last_run
        self._checked: Checked = {}
        self._memos_known: dict[str, tuple[str, int]] | None = None
        project.memos = cache(self._load_memos)
        self._essences_known = len(essences)
        project.essences = dict(essences)
        project.restore({q: Derivation(d, Grounds(*g), a) for q, (d, g, a) in derivations.items()})

    def load(self, path: str, kind: str, rules: tuple[str, ...]) -> Outcome | None:
        """The outcome of more rules serves too."""
        for variant, (rows, anchors, grounds) in self._entries.get(path, {}).items():
            if variant[0] == kind and _has_all(variant[1], rules):
                if self._is_vouched_for(path, variant) or self._holds(Grounds(*grounds)):
                    self.note(path, variant)
                    outcome = self._anchors.follow(Outcome.from_rows(rows), anchors)
                    return outcome and (outcome.of_rules(rules) if variant[1] != rules else outcome)
        return None

    def note(self, path: str, *right: Variant) -> None:
        """That the run checks the file, and that these of its entries are right."""
        content, known = self._checked.get(path) or (self._project.content(path), ())
        self._checked[path] = content, (*known, *right)

    def _is_vouched_for(self, path: str, variant: Variant) -> bool:
        return self._is_as_last_run and variant in self._last_run.get(path, ("", ()))[1]

    @cached_property
    def _is_as_last_run(self) -> bool:
        """Former code is most often what the hook saw last, and is then not examined again."""
        project, last = self._project, self._last_run
        if not project.tree.stand_ins:
            return False
        is_known = all(
            (path in last) == project.tree.is_file(path) for path in project.tree.stand_ins
        )
        return is_known and all(project.content(path) == seen for path, (seen, _) in last.items())

    def _holds(self, grounds: Grounds) -> bool:
        project = self._project
        parsing, project.parsing = project.parsing, _refuse_to_parse
        try:
            return project.holds(grounds)
        except (_NeedsWorker, CannotCheck, RecursionError):  # a worker will cope, or say so
            return False
        finally:
            project.parsing = parsing

    def store(
        self, path: str, kind: str, rules: tuple[str, ...], outcome: Outcome, grounds: Grounds
    ) -> None:
        others = [
            (variant, entry)
            for variant, entry in self._entries.get(path, {}).items()
            if variant[0] != kind or not _has_all(rules, variant[1])
        ]
        with self._project.recording() as located:  # an edit anywhere in these may move a line
            anchors = self._anchors.of(outcome)
        grounds = self._project.grounds(located).joined(grounds)
        entry = outcome.to_rows(), anchors, self._compact(grounds)
        variant = self._shared.setdefault((kind, rules), (kind, rules))
        self._entries[path] = dict([(variant, entry), *others][:_MOST_VARIANTS])
        self.note(path, variant)
        self._is_changed = True

    def learn(self, derivations: dict[Question, Derivation]) -> None:
        for question, new in derivations.items():
            grounds = Grounds(*self._compact(new.grounds))
            self._project.derivations[question] = new._replace(grounds=grounds)
            self._is_changed = True

    def save(self) -> None:
        project = self._project
        if self._folder.is_read_only:
            return
        project.settle_lasting()
        self.learn(project.take_new_derivations())
        self._save_memos()
        essences = project.essences or {}
        has_seen_more = not self._checked.items() <= self._last_run.items()
        is_changed = self._is_changed or has_seen_more or len(essences) > self._essences_known
        if project.changed_underfoot or not is_changed:
            return
        entries = {path: of for path, of in self._entries.items() if os.path.lexists(path)}
        used = {q for of in entries.values() for _, _, grounds in of.values() for q in grounds[0]}
        lasting = (q for q in project.derivations if q[0] in LASTING)
        used.update(question for question in lasting if os.path.lexists(question[1]))
        derivations: dict[Question, Any] = {}
        while found := (used & project.derivations.keys()) - derivations.keys():
            for question in found:
                result, grounds, answer = project.derivations[question]
                derivations[question] = result, tuple(grounds), answer
                used.update(grounds.questions)
        newest = dict(list(essences.items())[-2 * len(used) :])
        stored = self._homes, self._origin, entries, derivations, newest, self._checked
        self._folder.write(self._name, stored)

    def _load_memos(self) -> Memos:
        stored = self._folder.read(f"memos-{self._name}") or {}
        self._memos_known = _sizes(stored)
        return {path: (basis, dict(memo)) for path, (basis, memo) in stored.items()}

    def _save_memos(self) -> None:
        project = self._project
        if self._memos_known is None or project.changed_underfoot:
            return
        if _sizes(memos := project.memos()) != self._memos_known:
            kept = {path: memo for path, memo in memos.items() if os.path.lexists(path)}
            self._folder.write(f"memos-{self._name}", kept)

    def load_digests(self) -> dict[str, tuple[str, bytes]]:
        """By relative path, with the content that each was made from."""
        return self._folder.read(f"digests-{self._origin}") or {}

    def store_digests(self, digests: dict[str, tuple[str, bytes]]) -> None:
        if not self._project.changed_underfoot:
            self._origin, self._is_changed = self._name, True
            self._folder.write(f"digests-{self._origin}", digests)

    def _compact(self, grounds: Grounds) -> tuple[Any, Any]:
        """Each worker's copy of a question or a digest becomes one object, and is stored once."""
        questions, digests = (tuple(map(self._shared.setdefault, part, part)) for part in grounds)
        return questions, digests

    def _of_another_checkout(self) -> Any:
        """What a copied or restored folder holds for the most files that are here too."""

        def files_here(stored: Any) -> int:
            (root, _), _, entries, *_ = stored
            return sum(os.path.exists(self._project.root + path[len(root) :]) for path in entries)

        names = [name for name in self._folder.names() if name.startswith(self._context)]
        found = filter(None, map(self._folder.read, names[:_MOST_OTHER_CHECKOUTS]))
        return max(found, key=files_here, default=None)


def _sizes(memos: Memos) -> dict[str, tuple[str, int]]:
    return {path: (basis, len(memo)) for path, (basis, memo) in memos.items()}


@cache
def _has_all(ran: tuple[str, ...], wanted: tuple[str, ...]) -> bool:
    return set(ran).issuperset(wanted)


def _mover(homes: dict[str, str]) -> Callable[[Any], Any]:
    """Rewrites the paths in nested tuples, from each old folder to its new one."""
    longest_first = "|".join(map(re.escape, sorted(homes, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w./\\-])(?:{longest_first})(?![\w.-])")

    @cache
    def move(value: Any) -> Any:
        if isinstance(value, str):
            return pattern.sub(lambda match: homes[match[0]], value)
        return tuple(map(move, value)) if isinstance(value, tuple) else value

    return move


@cache
def _tool() -> str:
    """A digest of lintlife's own code and of its parsers' versions, wherever they are installed."""
    parts: list[object] = [sys.version, sys.platform, *map(os.environ.get, _ENVIRONMENT)]
    for top in (os.path.dirname(os.path.dirname(__file__)), rules_folder()):
        for folder, _, names in sorted(os.walk(top)):
            sources = (os.path.join(folder, name) for name in sorted(names) if name.endswith(".py"))
            parts += [digest(read_bytes(path, 10)) for path in sources]
    specs = filter(None, map(find_spec, ("libcst", "clang", "tree_sitter")))
    packages = {spec.name: os.path.dirname(spec.origin or "") for spec in specs}
    for site in sorted(set(map(os.path.dirname, packages.values()))):
        with contextlib.suppress(OSError):  # a dist-info folder's name has the version in it
            parts += sorted(name for name in os.listdir(site) if name.startswith(_PARSERS))
    # Another package may overwrite the bindings, and a reinstallation mend them.
    for path in (f"{packages.get('clang')}/cindex.py", os.environ.get("LINTLIFE_LIBCLANG", "")):
        with contextlib.suppress(OSError):
            parts.append(os.stat(path).st_size)
    return digest(ascii(parts).encode())
