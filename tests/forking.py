"""Runs the command in a new process that has its imports done, since they are most of a short run.

The tests of the docs and of the wheel start a real interpreter, as does a run with any option.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from lintlife.__main__ import main
from lintlife.engine.registry import all_rules

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        *(
            "lintlife.cli",
            "lintlife.engine.run",
            "lintlife.engine.workers",
            "libcst",
            "rich.console",
        ),
        *("lintlife.python.frontend", "lintlife.cpp.frontend", "clang.cindex"),
        *(rule.run.__module__ for rule in all_rules().values() if rule.language),
    ]
)


def _become_command(arguments, cwd, environment, outputs):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    sys.argv = ["lintlife", *arguments]
    main()


def run_forked(arguments, cwd, timeout):
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        given = arguments, cwd, dict(os.environ), outputs
        process = _CONTEXT.Process(target=_become_command, args=given)
        process.start()
        process.join(timeout)
        if process.exitcode is None:
            process.kill()
            raise subprocess.TimeoutExpired(arguments, timeout)
        return subprocess.CompletedProcess(
            arguments, process.exitcode, *map(Path.read_text, outputs)
        )
