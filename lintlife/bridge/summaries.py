from typing import NamedTuple


class ExportName(NamedTuple):
    name: str
    modules: tuple[str, ...] = ()


class NativeEffect: ...


def native_effects(project, name):
    return None


def exported_names(project):
    return []
