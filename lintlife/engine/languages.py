"""Gives each language its front end. Each is imported only when a file needs it."""

from lintlife.core.frontend import FrontEnd
from lintlife.core.language import Language
from lintlife.project.questions import Project


def front_end(project: Project, language: Language) -> FrontEnd:
    return project.service(_python if language is Language.PYTHON else _cpp)


def _python(project: Project) -> FrontEnd:
    from lintlife.bridge.native_code import ProjectNativeCode
    from lintlife.python.frontend import PythonFrontEnd

    return PythonFrontEnd(project, ProjectNativeCode(project))


def _cpp(project: Project) -> FrontEnd:
    from lintlife.cpp.frontend import CppFrontEnd

    return CppFrontEnd(project)
