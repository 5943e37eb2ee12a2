"""The functions that are judged less well because a header's macros are out of sight."""

from lintlife.cpp.build.parse_setup import setup_of
from lintlife.cpp.domains.references.body import Body
from lintlife.cpp.domains.references.terms import Op
from lintlife.cpp.syntax.preprocessor import Inactive
from lintlife.cpp.syntax.tree import Tree
from lintlife.project.questions import Project, derived

# Of the compiler's macros and Python's, which no other header defines.
_RESERVED = ("_", "Py", "PY_", "PYPY_", "NDEBUG")


@derived
def _not_found(project: Project, path: str) -> tuple[str, ...]:
    return setup_of(project, path).missing


def first_missing(project: Project, tree: Tree) -> str | None:
    """Of those that the active code includes. The rest are for other platforms or builds."""
    missing = _not_found(project, tree.path)
    return next((header for header in tree.prepared.unread if header in missing), None)


def needs_macros(body: Body, branch: Inactive | None) -> bool:
    """Whether it lies under an #if on an unknown macro, or gives an object to one."""
    if branch and not all(macro.startswith(_RESERVED) for macro in branch.macros):
        return True
    unknown = (
        call
        for call in body.calls
        if call.name.isupper() and not call.name.startswith(_RESERVED) and not body.signatures[call]
    )
    variables = (p.variable for call in unknown for p in call.parts if p.op is Op.LOCAL)
    return any(v and v.type and v.type.text == "PyObject" for v in variables)
