"""Which lines differ from a git revision.

git only hands over stored objects. `git diff` would run the filters that a repository configures.
"""

import hashlib
import os
from collections import Counter
from collections.abc import Collection
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

from lintlife.core.errors import CannotCheck, UsageError
from lintlife.core.finding import Location
from lintlife.core.language import as_text, language_of
from lintlife.project.files import read_bytes
from lintlife.project.git import Git, GitError
from lintlife.project.tree import StandIns

_UNSHALLOW = "run `git fetch --unshallow`, or in CI fetch with a depth of 0"
_LIKENESS_OF_A_MOVE = 0.5  # git's own
_SHA1_DIGITS = 40


class _Difference(NamedTuple):
    changed: set[int]
    former: dict[int, int] | None  # the number that each kept line had; None if all are kept


_UNCHANGED = _Difference(set(), None)


def changes_since(root: str, revision: str, only: Collection[str] = ()) -> "Changes":
    """With `only`, no other file counts as edited or new."""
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
            return Changes(git, None, only)  # before the first commit, everything is new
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
    return Changes(git, base or commit, only)


class Changes:
    """Of one repository's work tree against a commit."""

    def __init__(self, git: Git, base: str | None, only: Collection[str] = ()) -> None:
        self._only = only
        self._git = git
        self._base = base
        self.unread: list[str] = []  # changed files whose former content the clone lacks
        self._differences: dict[str, _Difference] = {}
        self._origins: dict[str, str | None] = {}
        self._blobs: dict[str, str] = {}
        self._submodule_commits: dict[str, str] = {}
        self._submodules: dict[str, Changes] = {}
        self._line_counts: dict[str, Counter[str]] = {}
        for row in (self._stored("ls-tree", "-rz", base) if base else b"").split(b"\0")[:-1]:
            details, _, path = os.fsdecode(row).partition("\t")
            _, kind, name = details.split()
            (self._submodule_commits if kind == "commit" else self._blobs)[path] = name

    def touch(self, at: Location) -> bool:
        return not self._difference(at.path).changed.isdisjoint(range(at.line, at.end_line + 1))

    def former_line(self, at: Location) -> int | None:
        former = self._difference(at.path).former
        return at.line if former is None else former.get(at.line)

    def is_moved(self, path: str) -> bool:
        changes, path = self._owner(path)
        return not os.path.isabs(path) and changes._origin(path) not in (path, None)

    def former_contents(self) -> StandIns:
        """Of each source file that differs, by its absolute path."""
        contents: StandIns = {}
        present = [path for path in self._only or self._blobs if language_of(path)]
        origins: dict[str, str | None] = {
            path: path for path in present if path in self._blobs and self._is_edited(path)
        }
        appeared = [p for p in present if p not in self._blobs] if self._only else self._appeared
        origins |= {path: self._origin(path) for path in appeared if self._owner(path)[0] is self}
        moved = set(origins.values())
        origins |= {path: path for path in self._vanished if path not in moved}
        for path, origin in origins.items():
            try:
                content = self._stored("cat-file", "blob", self._blobs[origin]) if origin else None
            except UsageError:
                self.unread.append(path)
            else:
                contents[os.path.normpath(os.path.join(self._git.folder, path))] = content
        # Only those in which a finding has a location: another may be huge, or not fetched.
        for name, submodule in self._submodules.items():
            contents |= submodule.former_contents()
            self.unread += [f"{name}/{path}" for path in submodule.unread]
        return contents

    def _is_edited(self, path: str) -> bool:
        """By the name that git would give its content, which spares a process for each file."""
        file, name = os.path.join(self._git.folder, path), self._blobs[path]
        try:
            data = read_bytes(file, 1000)
        except CannotCheck:
            return False
        algorithm = "sha1" if len(name) == _SHA1_DIGITS else "sha256"
        blobs = (b"blob %d\0%b" % (len(d), d) for d in (data, data.replace(b"\r\n", b"\n")))
        names = (hashlib.new(algorithm, blob, usedforsecurity=False).hexdigest() for blob in blobs)
        return name not in names and not os.path.islink(file)

    def _owner(self, path: str) -> tuple["Changes", str]:
        """The innermost repository that holds a file, and its path there."""
        for name, commit in self._submodule_commits.items():
            folder = os.path.join(self._git.folder, name)
            if path.startswith(f"{name}/") and os.path.exists(os.path.join(folder, ".git")):
                if name not in self._submodules:
                    self._submodules[name] = Changes(Git(self._git.root, folder), commit)
                return self._submodules[name]._owner(path.removeprefix(f"{name}/"))
        return self, path

    def _difference(self, path: str) -> _Difference:
        if path not in self._differences:
            changes, inner = self._owner(path)
            is_outside = os.path.isabs(path)
            self._differences[path] = _UNCHANGED if is_outside else changes._compare(inner)
        return self._differences[path]

    def _compare(self, path: str) -> _Difference:
        origin = self._origin(path)
        old, new = self._old(origin) if origin else [], self._new(path)
        if old == new:
            return _UNCHANGED
        changed: set[int] = set()
        former: dict[int, int] = {}
        for operation, start, _, first, stop in SequenceMatcher(None, old, new).get_opcodes():
            lines = range(first + 1, stop + 1)
            if operation == "equal":
                former |= {line: line - first + start for line in lines}
            else:  # a deletion changes the lines on either side
                changed.update(lines or (first, first + 1))
        return _Difference(changed, former)

    def _origin(self, path: str) -> str | None:
        if path not in self._origins:
            self._origins[path] = path if path in self._blobs else self._moved_from(path)
        return self._origins[path]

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
            if path not in left_out
            and language_of(path)
            and not os.path.lexists(os.path.join(self._git.folder, path))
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
