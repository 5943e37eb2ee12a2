"""Gives each language its front end. Each is imported only when a file needs it."""

from lintlife.core.frontend import FrontEnd
from lintlife.core.language import Language
from lintlife.project.questions import Project


def front_end(project: Project, language: Language) -> FrontEnd:
    if language is Language.PYTHON:
        from lintlife.python.frontend import PythonFrontEnd

        return project.service(PythonFrontEnd)
    from lintlife.cpp.frontend import CppFrontEnd

    return project.service(CppFrontEnd)
