"""What a native call does to static storage, in the form that the Python model reads."""

from __future__ import annotations

from functools import partial

from lintlife.bridge.exports import CALL_DEPTH, Export, find_exports
from lintlife.bridge.reach import Reach
from lintlife.core.evidence import Basis, Step, Trail
from lintlife.core.language import Language
from lintlife.cpp.domains.bindings import bound_class, class_name
from lintlife.cpp.domains.storage.origins import Strength, positions
from lintlife.project.questions import Project, derived
from lintlife.python.index.native import ExportName, NativeEffect

_SOME, _NONE = ("some",), ("none",)


def native_effects(project: Project, name: ExportName) -> list[NativeEffect] | None:
    """None if the C++ half is unavailable, or a search that was cut found nothing."""
    verdict = _verdict(project, name.name, *name.modules)
    return _effects(project, name) if verdict == _SOME else [] if verdict == _NONE else None


@derived
def _verdict(project: Project, name: str, *modules: str) -> tuple[str, ...]:
    """Most exports have no effect. Their callers then depend on that, and on no C++ file."""
    effects = _effects(project, ExportName(name, modules))
    return () if effects is None else _SOME if effects else _NONE


def _effects(project: Project, name: ExportName) -> list[NativeEffect] | None:
    exports = list(find_exports(project, name))
    called = _called(exports, name)
    frames = [(e, frame) for e in called or exports for frame in e.frames(CALL_DEPTH)]
    effects = []
    for export, frame in frames:
        exported: Trail = (Step(export.binding.header, f"exported as `{name.name}`"),)
        if not called:  # both the class and its method rest on the name alone
            inherited = Step(export.binding.target, "the object may inherit this", Basis.GUESSED)
            exported = (exported[0]._replace(basis=Basis.GUESSED), inherited)
        for static, store in frame.static_stores():
            kept = store.frame.kept_by(static, store.origins)
            if store.site == static and not kept:
                continue  # its initialiser, which takes nothing from anyone
            arguments, keys = (
                tuple((index, export.keywords.get(index, "")) for index in sorted(found))
                for found in (positions(kept, Strength.BORROWED), positions(store.keys))
            )
            trail = (*exported, *store.trail)
            reaches = partial(_may_reach, export, Reach(export.program, static))
            effects.append(
                NativeEffect(store.kind, static.identifier, arguments, keys, trail, reaches)
            )
    is_complete = frames and not any(frame.search.cut_at for _, frame in frames)
    return effects if effects or is_complete else None


def _called(exports: list[Export], name: ExportName) -> list[Export]:
    """Of several classes' methods, the receiver's own. Empty if it may inherit any of them."""
    classes = [(export, bound_class(*export)) for export in exports]
    if len({cls.name for _, cls in classes if cls}) < 2:
        return exports
    own = [export for export in exports if class_name(*export) in name.modules[-1:]]
    return own or [export for export, cls in classes if cls is None]


def _may_reach(known: Export, reach: Reach, name: ExportName) -> bool:
    """If it is bound beside an export that does, or in another file that can."""
    paths = known.program.project.mentioning(Language.CPP, f'"{name.name}"')
    return not {known.program.tree.path, *reach.binding_files}.isdisjoint(paths)
