"""Asks git for what it has stored, in a way that runs nothing that a repository configures."""

import os
import shutil
import subprocess

from lintlife.project.files import is_within

_INERT = ("-c", "core.fsmonitor=false", "-c", "protocol.allow=never")
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "LC_ALL": "C"}
# A hook's environment describes the outer repository.
_OF_OUTER = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


class GitError(Exception):
    """The message is git's own."""


class Git:
    def __init__(self, root: str, folder: str) -> None:
        """For the repository in `folder`: the project's root, or one nested in it."""
        self.root = root
        self.folder = folder

    def run(self, *arguments: str) -> bytes:
        program = shutil.which("git")
        if program is None or is_within(os.path.realpath(program), self.root):
            raise GitError("git is not on the PATH")
        dropped = () if self.folder == self.root else _OF_OUTER
        environment = {name: value for name, value in os.environ.items() if name not in dropped}
        run = subprocess.run(
            [program, *_INERT, *arguments],
            cwd=self.folder,
            env=environment | _OFFLINE,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if run.returncode != 0:
            raise GitError(" ".join(os.fsdecode(run.stderr).split()).removeprefix("fatal: "))
        return run.stdout

    def ask(self, *arguments: str) -> str | None:
        """The answer as text, or None if git has none."""
        try:
            return os.fsdecode(self.run(*arguments)).strip()
        except GitError:
            return None
