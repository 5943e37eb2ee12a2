"""Where packages are installed. They are found by path, and never imported."""

import os
import sys
from collections.abc import Iterable, Sequence
from glob import escape, glob

from lintlife.core.errors import UsageError
from lintlife.project.files import is_within
from lintlife.project.ignore import is_environment

_LAYOUTS = ("lib/python*/site-packages", "Lib/site-packages")


def environments(homes: Iterable[str]) -> list[str]:
    """The active one, then those that lie directly in the folders."""
    active = (os.environ.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    nearby = (
        path
        for home in dict.fromkeys(homes)
        for path in sorted(glob(f"{escape(home)}/*") + glob(f"{escape(home)}/.*"))
    )
    found = (path for path in (*active, *nearby) if path and is_environment(path))
    # pre-commit activates the hook's own environment, which must not outrank the project's.
    return [path for path in found if os.path.realpath(path) != os.path.realpath(sys.prefix)]


def site_folders(environment: str) -> list[str]:
    return [site for layout in _LAYOUTS for site in sorted(glob(f"{escape(environment)}/{layout}"))]


def own_search_path(root: str) -> list[str]:
    """Where lintlife's own interpreter finds packages, outside the project."""
    absolute = filter(os.path.isabs, sys.path)
    return [path for path in absolute if path.endswith("-packages") or not is_within(path, root)]


def search_path(root: str, *homes: str) -> list[str]:
    sites = [site for found in environments((*homes, root)) for site in site_folders(found)]
    folders = map(os.path.realpath, (*sites, *own_search_path(root)))
    return list(filter(os.path.isdir, dict.fromkeys(folders)))


def locate(dotted: str, folders: Sequence[str]) -> list[str]:
    """A module's file or a package's folder; of a namespace package, each of its folders."""
    portions = []
    for stem in (os.path.join(folder, *dotted.split(".")) for folder in folders):
        if os.path.isfile(os.path.join(stem, "__init__.py")):
            return [os.path.realpath(stem)]
        if os.path.isfile(stem + ".py"):
            return [os.path.realpath(stem + ".py")]
        portions += [os.path.realpath(stem)] * os.path.isdir(stem)
    return portions


def named_packages(root: str, names: Sequence[str]) -> list[str]:
    """What `--package` asks for."""
    folders = search_path(root, os.getcwd()) if names else []
    found = []
    for name in names:
        if not all(map(str.isidentifier, name.split("."))):
            raise UsageError(f"--package: `{name}` is not a name that `import` takes")
        if not (paths := locate(name, folders)):
            raise UsageError(
                f"--package: `{name}` is not installed as Python source "
                "in the active environment, the project's or lintlife's"
            )
        found += paths
    return found
