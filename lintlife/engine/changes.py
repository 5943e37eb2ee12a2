"""Which lines differ from a git revision.

git only hands over stored objects. `git diff` would run the filters that a repository configures.
"""

import os
from collections import Counter
from difflib import SequenceMatcher
from functools import cached_property

from lintlife.core.errors import CannotCheck, UsageError
from lintlife.core.finding import Location
from lintlife.core.language import as_text, language_of
from lintlife.project.files import read_bytes
from lintlife.project.git import Git, GitError

_UNSHALLOW = "run `git fetch --unshallow`, or in CI fetch with a depth of 0"
_LIKENESS_OF_A_MOVE = 0.5  # git's own


def changes_since(root: str, revision: str) -> "Changes":
    git = Git(root, root)
    try:
        is_shallow = git.run("rev-parse", "--is-shallow-repository").strip() == b"true"
    except GitError as error:
        if str(error).startswith("not a git repository"):
            raise UsageError(
                f"--changed-since needs a git repository, and {root} is none"
            ) from None
        raise UsageError(f"--changed-since: {error}") from error
    commit = git.ask("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    if commit is None:
        if revision == "HEAD":
            return Changes(git, None)  # before the first commit, everything is new
        hint = f"; this clone is shallow, so {_UNSHALLOW}" if is_shallow else ""
        raise UsageError(f"--changed-since: unknown revision `{revision}`{hint}")
    base = git.ask("merge-base", commit, "HEAD")
    if base is None and is_shallow:
        # A pull request's merge commit still names its parents.
        if f"\nparent {commit}\n" not in (git.ask("cat-file", "commit", "HEAD") or ""):
            raise UsageError(
                f"--changed-since: this shallow clone lacks the commit at which HEAD left "
                f"`{revision}`; {_UNSHALLOW}"
            )
    return Changes(git, base or commit)


class Changes:
    """Of one repository's work tree against a commit."""

    def __init__(self, git: Git, base: str | None) -> None:
        self._git = git
        self._base = base
        self._changed: dict[str, set[int]] = {}
        self._blobs: dict[str, str] = {}
        self._submodule_commits: dict[str, str] = {}
        self._submodules: dict[str, Changes] = {}
        self._line_counts: dict[str, Counter[str]] = {}
        for row in (self._stored("ls-tree", "-rz", base) if base else b"").split(b"\0")[:-1]:
            details, _, path = os.fsdecode(row).partition("\t")
            _, kind, name = details.split()
            (self._submodule_commits if kind == "commit" else self._blobs)[path] = name

    def touch(self, at: Location) -> bool:
        if os.path.isabs(at.path):
            return False
        return not self._lines(at.path).isdisjoint(range(at.line, at.end_line + 1))

    def _lines(self, path: str) -> set[int]:
        for name, commit in self._submodule_commits.items():
            folder = os.path.join(self._git.folder, name)
            if path.startswith(f"{name}/") and os.path.exists(os.path.join(folder, ".git")):
                if name not in self._submodules:
                    self._submodules[name] = Changes(Git(self._git.root, folder), commit)
                return self._submodules[name]._lines(path.removeprefix(f"{name}/"))
        if path not in self._changed:
            self._changed[path] = self._compare(path)
        return self._changed[path]

    def _compare(self, path: str) -> set[int]:
        origin = path if path in self._blobs else self._moved_from(path)
        old, new = self._old(origin) if origin else [], self._new(path)
        changed: set[int] = set()
        if old != new:
            for operation, _, _, first, stop in SequenceMatcher(None, old, new).get_opcodes():
                if operation == "delete":
                    changed.update((first, first + 1))  # the lines on either side
                elif operation != "equal":
                    changed.update(range(first + 1, stop + 1))
        return changed

    def _moved_from(self, path: str) -> str | None:
        """The vanished file that it is most like, unless another new file is more like that."""
        gone = (old for old in self._vanished if language_of(old) is language_of(path))
        for likeness, old in sorted(
            ((self._likeness(old, path), old) for old in gone), reverse=True
        ):
            if likeness < _LIKENESS_OF_A_MOVE:
                break
            if all(self._likeness(old, rival) <= likeness for rival in self._appeared):
                return old
        return None

    def _likeness(self, old: str, new: str) -> float:
        """The share of lines that they have in common. A kept name counts as half of them."""
        for path, read in ((old, self._old), (new, self._new)):
            if path not in self._line_counts:
                self._line_counts[path] = Counter(filter(None, map(str.strip, read(path))))
        before, after = self._line_counts[old], self._line_counts[new]
        shared = (before & after).total() / max(before.total(), after.total(), 1)
        return shared + _LIKENESS_OF_A_MOVE * (os.path.basename(old) == os.path.basename(new))

    @cached_property
    def _appeared(self) -> list[str]:
        listed = os.fsdecode(self._stored("ls-files", "-coz", "--exclude-standard")).split("\0")
        return [path for path in listed if path not in self._blobs and language_of(path)]

    @cached_property
    def _vanished(self) -> list[str]:
        # Those that a sparse checkout leaves out are absent too, but were not moved.
        listed = os.fsdecode(self._stored("ls-files", "-tz")).split("\0")
        left_out = {row[2:] for row in listed if row.startswith("S ")}
        return [
            path
            for path in self._blobs
            if path not in left_out and not os.path.lexists(os.path.join(self._git.folder, path))
        ]

    def _old(self, path: str) -> list[str]:
        return as_text(self._stored("cat-file", "blob", self._blobs[path])).split("\n")

    def _new(self, path: str) -> list[str]:
        try:
            return as_text(read_bytes(os.path.join(self._git.folder, path), 1000)).split("\n")
        except CannotCheck:
            return []

    def _stored(self, *arguments: str) -> bytes:
        try:
            return self._git.run(*arguments)
        except GitError as error:
            where = os.path.relpath(self._git.folder)
            remedy = f"fetch it with `git -C {where} fetch origin {self._base}`"
            if self._git.ask("config", "--get-regexp", r"\.promisor$|^extensions\.partialclone$"):
                remedy = (
                    f"this clone is partial, so run `git -C {where} diff --stat {self._base}` "
                    "first, which fetches them, or clone without --filter"
                )
            elif self._git.ask("rev-parse", "--git-dir") is None:
                remedy = str(error)
            raise UsageError(
                f"--changed-since: the history lacks files of commit {self._base}; {remedy}"
            ) from error
