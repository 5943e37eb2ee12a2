"""The Python code that reaches an exported function."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lintlife.bridge.exports import Export, find_exports
from lintlife.bridge.native_code import ProjectNativeCode
from lintlife.core.errors import CannotCheck
from lintlife.core.evidence import Step, Trail
from lintlife.core.language import Language
from lintlife.core.names import is_test_code, last_part
from lintlife.project.files import relative_to
from lintlife.project.questions import Project, derived
from lintlife.python.index.digests import Digests, users_of
from lintlife.python.index.files import SourceFiles
from lintlife.python.index.native import ExportName
from lintlife.python.retention.hooks import Hook, frames_of, hooks, hooks_among
from lintlife.python.retention.module import Module
from lintlife.python.values.events import no_call
from lintlife.python.values.kinds import Parameter

_MOST_FILES = 20


def first_caller(project: Project, export: Export) -> Trail:
    """A line that calls it; in the product rather than its tests, if there is one."""
    paths = project.mentioning(Language.PYTHON, last_part(export.binding.name) or "\0")
    ordered = sorted(paths, key=lambda path: is_test_code(relative_to(path, project.root)))
    for module in _modules(project, ordered[:_MOST_FILES]):
        for scope in module.scopes:
            for event in module.events.walk(scope, no_call):
                for call in module.events.invoked(event):
                    name = module.changes.native.export_name(call.invocation.callee)
                    if _among(project, name, [export]):
                        return (Step(call.node, "Python fills it here"),)
    return ()


def run_at_exit(project: Project, exports: Sequence[Export]) -> Iterator[Export]:
    """Those that Python registers with `atexit`, or calls from a function that it registers."""
    for written in _called_at_exit(project) if exports else ():
        name, *modules = written.split("\0")
        yield from _among(project, ExportName(name, tuple(modules)), exports)


@derived
def _called_at_exit(project: Project) -> tuple[str, ...]:
    """The names of native functions, each with its modules."""
    names: list[ExportName] = []
    for module in _modules(project, project.mentioning(Language.PYTHON, "atexit")):
        for hook in _exit_hooks(module):
            callees = [a for v in module.values(hook.callback) for a in module.objects.aliases(v)]
            events = (e for frame in frames_of(module, hook) for e in module.events.walk(frame))
            callees += (call.invocation.callee for e in events for call in module.events.invoked(e))
            names += filter(None, map(module.changes.native.export_name, callees))
    return tuple(dict.fromkeys("\0".join((name, *modules)) for name, modules in names))


def _exit_hooks(module: Module) -> Iterator[Hook]:
    """Following calls needs the names of all that is in sight, so it waits for a need."""
    words = ("atexit", *module.file.imported_as.get("register", ()), "register")
    users = dict.fromkeys(s for word in words for s in module.file.scopes_with(word))
    events = (event for scope in users for event in module.events.walk(scope, no_call))
    calls = (call for event in events for call in module.events.invoked(event))
    direct = list(hooks_among(call for call in calls if call.invocation.name == "atexit.register"))
    given = (value for hook in direct for value in module.values(hook.callback))
    if any(isinstance(value, Parameter) for value in given):
        return (hook for scope in module.scopes for hook in hooks(module, scope, "atexit.register"))
    return iter(direct)


def is_used(project: Project, name: str) -> bool:
    """Whether the project's own Python code, apart from its tests, has the name."""
    return bool(users_of(project, name))


def is_star_imported(project: Project, module: str) -> bool:
    """Whether that code passes on all of a module's names."""
    paths = project.mentioning(Language.PYTHON, f"{module} import")
    own = (path for path in paths if not is_test_code(relative_to(path, project.root)))
    stars = (project.service(Digests).of(path).aliases.get("*", ()) for path in own)
    return any(last_part(name) == module for starred in stars for _, name in starred)


def _modules(project: Project, paths: Sequence[str]) -> Iterator[Module]:
    for path in paths:
        try:
            yield Module(
                project, project.service(SourceFiles).get(path), ProjectNativeCode(project)
            )
        except CannotCheck:
            continue  # that file says so when it is checked


def _among(project: Project, name: ExportName | None, exports: Sequence[Export]) -> list[Export]:
    named = [export for export in exports if name and export.is_named(name)]
    sites = {found.binding.site for found in find_exports(project, name)} if name and named else ()
    return [export for export in named if export.binding.site in sites]
