"""Where headers may be found: the system, the tree and installed packages."""

import os
import sys
import sysconfig
from collections import defaultdict
from functools import cache, cached_property
from glob import escape, glob
from importlib.util import find_spec
from typing import NamedTuple

from lintlife.project import installed
from lintlife.project.files import shared_depth
from lintlife.project.questions import Project

IS_MACOS = sys.platform == "darwin"
_SYSTEM_FOLDERS = ("/usr/include", "/usr/local/include", "/usr/include/*-linux-*")
_STANDARD_LIBRARIES = ("/usr/include/c++/*", "/opt/rh/*/root/usr/include/c++/*")
_MACOS_SDKS = (
    "/Library/Developer/CommandLineTools/SDKs/MacOSX.sdk",
    "/Applications/Xcode.app/Contents/Developer/Platforms/MacOSX.platform/Developer/SDKs/MacOSX.sdk",
)
# Known even on a machine without C headers.
_C_HEADERS = frozenset(
    f"{name}.h"
    for name in (
        *("assert", "ctype", "dlfcn", "errno", "fcntl", "locale", "math", "pthread", "signal"),
        *("stdio", "stdlib", "string", "strings", "time", "unistd", "wchar", "memory", "malloc"),
    )
)


class Folder(NamedTuple):
    path: str
    origin: str


def bundled(name: str) -> str:
    """A part of the libclang wheel, located without loading it."""
    spec = find_spec("clang")
    folders = spec.submodule_search_locations if spec else None
    return os.path.join(folders[0] if folders else "", "native", name)


def macos_sdk() -> str | None:
    """Apple's compiler is told this by `xcrun`. libclang finds no system header without it."""
    if not IS_MACOS or os.environ.get("LINTLIFE_NO_SYSTEM_HEADERS"):
        return None
    return next(filter(os.path.isdir, (os.environ.get("SDKROOT", ""), *_MACOS_SDKS)), None)


def has_standard_library() -> bool:
    if os.environ.get("LINTLIFE_NO_SYSTEM_HEADERS"):
        return False
    if sdk := macos_sdk():
        return os.path.isfile(f"{sdk}/usr/include/c++/v1/vector")
    return sys.platform == "win32" or _is_standard_library_installed()


@cache
def _is_standard_library_installed() -> bool:
    return any(glob(f"{folder}/vector") for folder in _STANDARD_LIBRARIES)


class Headers:
    """Read inside a recorded question only."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._is_system: dict[str, bool] = {}

    def is_system(self, spelling: str) -> bool:
        if spelling not in self._is_system:
            paths = (os.path.join(folder, spelling) for folder in self.system_folders)
            self._is_system[spelling] = spelling in _C_HEADERS or any(map(os.path.isfile, paths))
        return self._is_system[spelling]

    @cached_property
    def system_folders(self) -> list[str]:
        found = [
            folder for pattern in _SYSTEM_FOLDERS + _STANDARD_LIBRARIES for folder in glob(pattern)
        ]
        if sdk := macos_sdk():
            found = [f"{sdk}/usr/include/c++/v1", f"{sdk}/usr/include"]
        return [bundled("libcxx"), os.path.join(bundled("resource"), "include"), *found]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        named = defaultdict(list)
        for path in self._project.tree.all_files:
            named[os.path.basename(path)].append(path)
        return named

    def in_tree(self, spelling: str, includer: str) -> Folder | None:
        """Of the files whose path ends in the spelling, the one nearest to the includer."""
        suffix = os.sep + os.path.normpath(spelling)
        paths = (p for p in self._by_name.get(os.path.basename(spelling), ()) if p.endswith(suffix))

        def distance(folder: str) -> tuple[int, bool, int, str]:
            shared = shared_depth(folder, includer)
            return -shared, os.path.basename(folder) != "include", len(folder), folder

        nearest = min((path.removesuffix(suffix) for path in paths), key=distance, default=None)
        return Folder(nearest, "inferred from the tree") if nearest else None

    def in_packages(self, spelling: str) -> Folder | None:
        return next(
            (f for f in self._package_folders if os.path.isfile(os.path.join(f.path, spelling))),
            None,
        )

    @cached_property
    def _package_folders(self) -> list[Folder]:
        project = self._project
        environments = installed.environments((project.settings.folder, project.root))
        sites = [
            Folder(site, "installed package")
            for e in environments
            for site in installed.site_folders(e)
        ]
        own = installed.own_search_path(project.root)
        sites += [Folder(path, "lintlife's own environment") for path in own]
        folders = [
            Folder(os.path.join(site.path, *relative.split("/")), site.origin)
            for site in sites
            for relative in project.facts.header_packages
        ]
        pythons = [
            path for e in environments for path in sorted(glob(f"{escape(e)}/include/python3*"))
        ]
        pythons += [
            sysconfig.get_path("include"),
            sysconfig.get_path("platinclude"),
            *sorted(glob("/usr/include/python3*")),
        ]
        folders += [Folder(path, "Python's headers") for path in pythons]
        return [folder for folder in dict.fromkeys(folders) if os.path.isdir(folder.path)]
