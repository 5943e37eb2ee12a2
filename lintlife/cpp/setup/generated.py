"""Whether a tool such as Cython or SWIG wrote a file. Nobody could mend a finding in it."""

from lintlife.project.questions import Project, derived

_HEAD = 2000  # characters in which a generator signs its output


@derived
def is_generated(project: Project, path: str) -> bool:
    head = project.text(path)[:_HEAD]
    return any(mark in head for mark in project.facts.generator_marks)
