"""Whether a binding is there for a package's users, or only for the package itself."""

from lintlife.bridge.callers import is_star_imported, is_used
from lintlife.bridge.exports import extension_modules
from lintlife.core.evidence import Harm
from lintlife.cpp.domains.bindings import Binding, class_name
from lintlife.cpp.file import CppFile


def is_public(binding: Binding) -> Harm:
    """What is private is called by the package's own Python, which may keep the owner."""
    if binding.name.startswith("_") and not binding.name.endswith("__"):
        return Harm.unseen("the name is private, and its Python callers may keep the object")
    return Harm.shown()


def is_offered(file: CppFile, binding: Binding) -> bool:
    """Its class is public and in a public module, or else the project's Python code takes it up."""
    if (name := class_name(file, binding)) is None:
        return True
    if name.startswith("_") or not name.isidentifier():
        return is_used(file.project, name)
    defined = extension_modules(file.project)
    modules = [module for module, path in defined.items() if path == file.tree.path] or [*defined]
    if not modules or not all(module.startswith("_") for module in modules):
        return True
    return is_used(file.project, name) or any(is_star_imported(file.project, m) for m in modules)
