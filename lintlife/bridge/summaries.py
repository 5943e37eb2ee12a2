"""What a native call does to static storage, in the form that the Python model reads."""

from __future__ import annotations

from lintlife.bridge.exports import find_exports
from lintlife.bridge.stores import can_carry_python
from lintlife.core.evidence import Step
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
        for kind, static, arguments, keys, trail, _ in export.touches():
            can_keep = can_carry_python(export.program.types.of_variable(static))
            kept = arguments if can_keep else frozenset()
            named = [
                tuple((i, export.keywords.get(i, "")) for i in sorted(s)) for s in (kept, keys)
            ]
            effects.append(
                NativeEffect(kind, static.identifier, named[0], named[1], (exported, *trail))
            )
    return effects
