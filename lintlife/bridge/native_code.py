"""The project's C and C++, as the Python model sees it."""

from collections.abc import Sequence

from lintlife.project.questions import Project
from lintlife.python.index.native import ExportName, NativeEffect


class ProjectNativeCode:
    """Imports the C++ model late, since most Python projects never need it."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def effects(self, name: ExportName) -> Sequence[NativeEffect] | None:
        from lintlife.bridge.summaries import native_effects

        return native_effects(self._project, name)
