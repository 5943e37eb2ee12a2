"""What a native call does to static storage, in the form that the Python model reads."""

from __future__ import annotations

from lintlife.bridge.exports import find_exports
from lintlife.bridge.stores import can_carry_python
from lintlife.core.evidence import Step
from lintlife.project.questions import Project
from lintlife.python.index.native import ExportName, NativeEffect


def native_effects(project: Project, name: ExportName) -> list[NativeEffect] | None:
    """None if the C++ half is unavailable."""
    effects: list[NativeEffect] | None = None
    for export in find_exports(project, name):
        if not export.functions:
            continue
        effects = effects or []
        exported = Step(export.binding.header, f"exported as `{name.name}`")
        for kind, static, arguments, keys, trail in export.touches():
            can_keep = can_carry_python(export.program.types.of_variable(static))
            kept = arguments if can_keep else frozenset()
            named = [
                tuple((i, export.keywords.get(i, "")) for i in sorted(s)) for s in (kept, keys)
            ]
            effects.append(
                NativeEffect(kind, static.identifier, named[0], named[1], (exported, *trail))
            )
    return effects
