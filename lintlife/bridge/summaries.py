"""What a native call does to static storage, in the form that the Python model reads."""

from __future__ import annotations

from lintlife.bridge.exports import find_exports
from lintlife.core.evidence import Step
from lintlife.cpp.domains.storage.origins import Strength, positions
from lintlife.project.questions import Project, derived
from lintlife.python.index.native import ExportName, NativeEffect

_SOME, _NONE = ("some",), ("none",)


def native_effects(project: Project, name: ExportName) -> list[NativeEffect] | None:
    """None if the C++ half is unavailable."""
    verdict = _verdict(project, name.name, *name.modules)
    return _effects(project, name) if verdict == _SOME else [] if verdict == _NONE else None


@derived
def _verdict(project: Project, name: str, *modules: str) -> tuple[str, ...]:
    """Most exports have no effect. Their callers then depend on that, and on no C++ file."""
    effects = _effects(project, ExportName(name, modules))
    return () if effects is None else _SOME if effects else _NONE


def _effects(project: Project, name: ExportName) -> list[NativeEffect] | None:
    effects: list[NativeEffect] | None = None
    for export in find_exports(project, name):
        if not export.functions:
            continue
        effects = effects or []
        exported = Step(export.binding.header, f"exported as `{name.name}`")
        for static, store in export.static_stores():
            kept = store.frame.kept_by(static, store.origins)
            arguments, keys = (
                tuple((index, export.keywords.get(index, "")) for index in sorted(found))
                for found in (positions(kept, Strength.BORROWED), positions(store.keys))
            )
            trail = (exported, *store.trail)
            effects.append(NativeEffect(store.kind, static.identifier, arguments, keys, trail))
    return effects
