"""What a native call does to static storage, in the form that the Python model reads."""

from __future__ import annotations

from lintlife.bridge.exports import find_exports
from lintlife.bridge.flow import can_carry_python
from lintlife.core.evidence import Step
from lintlife.project.questions import Project
from lintlife.python.index.native import ExportName, NativeEffect


def native_effects(project: Project, name: ExportName) -> list[NativeEffect] | None:
    """None if the C++ half is unavailable."""
    effects: list[NativeEffect] | None = None
    for export in find_exports(project, name):
        if not export.is_readable:
            continue
        effects = effects or []
        exported = Step(export.binding.header, f"exported as `{name.name}`")
        for kind, static, arguments, keys, trail in export.touches():
            kept = arguments if can_carry_python(static.type) else frozenset()
            named = [
                tuple((i, export.keywords.get(i, "")) for i in sorted(s)) for s in (kept, keys)
            ]
            effects.append(
                NativeEffect(kind, static.identifier, named[0], named[1], (exported, *trail))
            )
    return effects
