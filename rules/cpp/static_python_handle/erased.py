"""Python objects that a file's functions put in a static whose type does not show them."""

from typing import NamedTuple

from lintlife.bridge.roots import Root, roots
from lintlife.core.evidence import Basis, Harm, Site, Step, Trail
from lintlife.cpp.domains.ownership import Owns
from lintlife.cpp.domains.statics import definition_of
from lintlife.cpp.domains.storage.contents import Search
from lintlife.cpp.domains.storage.origins import Origin, Strength, keeps_alive
from lintlife.cpp.domains.storage.stores import Store, Stores
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import is_same
from lintlife.cpp.syntax.constructs import Variable
from lintlife.cpp.syntax.expressions import head

from .contents import Stored, content_of_value


class Filling(NamedTuple):
    static: Variable  # its definition
    at: Site  # in this file
    origin: Origin
    trail: Trail
    harm: Harm


def fillings(file: CppFile) -> list[Filling]:
    """The likeliest for each static."""
    found: list[Filling] = []
    for root in file.once(roots):
        for static, store in root.frame.static_stores():
            kept = [o for o in store.frame.kept_by(static, store.origins) if o.is_kept_alive]
            if (
                kept
                and _is_erased(file, static, store)
                and not _is_found_further_in(file, static, store)
            ):
                found += filter(None, (_filling(file, root, static, store, o) for o in kept))
    likeliest: list[Filling] = []
    for filling in sorted(found, key=lambda each: not each.harm):
        if not any(is_same(file, filling.static, other.static) for other in likeliest):
            likeliest.append(filling)
    return likeliest


def _is_erased(file: CppFile, static: Variable, store: Store) -> bool:
    """A place that owns a reference by its type is judged by that."""
    owned = file.handles.of(file.types.of_variable((static, *store.place.members)[-1]).value)
    return owned is None or owned.what is not Owns.REFERENCE


def _is_found_further_in(file: CppFile, static: Variable, store: Store) -> bool:
    """A helper in another file that does it all by itself is reported there."""
    for frame in store.frame.stack():
        if not file.is_here(frame.function) and file.knows_python(frame.function):
            alone = Stores(file, frame.function, Search()).static_stores()
            if any(other == static and keeps_alive(s.origins) for other, s in alone):
                return True
    return False


def _filling(
    file: CppFile, root: Root, static: Variable, store: Store, origin: Origin
) -> Filling | None:
    harm = Harm.shown()
    if origin.unsure:
        made = file.compiler.type_of(origin.unsure) if file.is_here(origin.unsure) else None
        if made and not keeps_alive(store.frame.narrowed((origin,), made)):
            return None
        harm = Harm.shown(Step(head(origin.unsure), "may keep its argument", Basis.GUESSED))
    if origin.strength is Strength.OWNED and origin.position is None:
        content = content_of_value(file, origin.site)
        if content.kind is Stored.SINGLETON:
            return None
        # An object that may be any needs no guess: only a class or a function would be spared.
        if content.kind not in (Stored.UNKNOWN, Stored.NOTHING):
            harm &= content.harm
    trail = (*origin.trail, *store.trail)[::-1]
    at = head(store.entry) if file.is_here(store.entry) else root.site
    return Filling(definition_of(file, static), at, origin, (*trail, *root.trail), harm)
