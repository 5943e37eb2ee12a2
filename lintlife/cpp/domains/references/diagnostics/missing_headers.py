"""The functions that are judged less well because a header's macros are out of sight."""

from lintlife.cpp.domains.references.execution.body import Body
from lintlife.cpp.paths.terms import Op
from lintlife.cpp.setup.parse_setup import setup_of
from lintlife.cpp.syntax.directives import WORD, Directive
from lintlife.cpp.syntax.prepared import Prepared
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


def blind_comparison(prepared: Prepared, offsets: list[int]) -> Directive | None:
    """An `#if LIB_VERSION < 3` on an unknown macro, which chose the code at one of the offsets."""
    groups: list[Directive | None] = []
    for directive in prepared.scanned.directives:
        if directive.keyword.startswith("if"):
            groups.append(None)
        if groups and directive.keyword in ("if", "elif") and _is_blind(prepared, directive):
            groups[-1] = groups[-1] or directive
        elif groups and directive.keyword == "endif" and (blind := groups.pop()):
            if any(blind.stop <= offset < directive.start for offset in offsets):
                return blind
    return None


def _is_blind(prepared: Prepared, directive: Directive) -> bool:
    words = WORD.findall(directive.rest)
    is_comparison = "defined" not in words and any(sign in directive.rest for sign in "<>")
    names = (word for word in words if word.isidentifier() and not word.startswith(_RESERVED))
    return is_comparison and not all(map(prepared.has_macro, names))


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
