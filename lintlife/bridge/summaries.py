"""What a native call does to static storage, in the form that the Python model reads."""

from __future__ import annotations

from typing import NamedTuple

from lintlife.bridge.exports import ExportName, find_exports
from lintlife.bridge.flow import Kind, can_carry_python
from lintlife.project import Project
from lintlife.rule import Step, Trail


class NativeEffect(NamedTuple):
    kind: Kind
    static: str
    arguments: tuple[int, ...]  # the positions of those that it keeps
    keys: tuple[int, ...]
    trail: Trail


def native_effects(project: Project, name: ExportName) -> list[NativeEffect] | None:
    """None if the C++ half is unavailable."""
    effects: list[NativeEffect] | None = None
    for export in find_exports(project, name):
        if not export.is_readable:
            continue
        effects = effects or []
        exported = Step(export.binding.header, f"exported as `{name.name}`")
        for kind, static, arguments, keys, trail in export.touches():
            kept = tuple(sorted(arguments)) if can_carry_python(static.type) else ()
            effects.append(
                NativeEffect(kind, static.identifier, kept, tuple(sorted(keys)), (exported, *trail))
            )
    return effects
