"""The project's C and C++, as the Python model sees it."""

from collections.abc import Sequence

from lintlife.project.questions import Project
from lintlife.python.index.native import ExportName, NativeEffect
from lintlife.python.index.spreads import has_native_code


class ProjectNativeCode:
    """Imports the C++ model late, since most Python projects never need it."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def may_export(self, name: ExportName) -> bool:
        if not has_native_code(self._project):
            return False
        from lintlife.bridge.exports import files_naming

        return bool(files_naming(self._project, name.name, *name.modules))

    def effects(self, name: ExportName) -> Sequence[NativeEffect] | None:
        if not self.may_export(name):
            return None
        from lintlife.bridge.summaries import native_effects

        return native_effects(self._project, name)
