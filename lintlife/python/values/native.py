"""Which name a call into native code uses, and what the bridge knows of it."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import NamedTuple

from lintlife.core.names import last_part, words_in
from lintlife.python.index.native import ExportName, NativeEffect
from lintlife.python.syntax import nodes
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.kinds import (
    ClassObject,
    Derived,
    External,
    Function,
    Invocation,
    Item,
    Member,
    Method,
    ModuleObject,
    Operand,
    Registered,
    Result,
    Value,
    Variable,
    describe,
    root_of,
)


class Unresolved(NamedTuple):
    """A module-level function whose source is nowhere to be seen."""

    name: str
    words: set[str]


class NativeCalls:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._effects: dict[ExportName, Sequence[NativeEffect] | None] = {}

    def effects(self, invocation: Invocation) -> Sequence[NativeEffect] | None:
        """None unless the call reaches a C++ function in the project."""
        name = self.export_name(invocation.callee)
        if name and name not in self._effects:
            self._effects[name] = self._evaluator.native.effects(name)
        return self._effects[name] if name else None

    def may_export(self, invocation: Invocation) -> bool:
        name = self.export_name(invocation.callee)
        return name is not None and self._evaluator.native.may_export(name)

    def may_change(self, static: str, invocation: Invocation) -> bool:
        """For a static on which an effect is known. It spares asking for those of most calls."""
        name = self.export_name(invocation.callee)
        known = (e for effects in self._effects.values() for e in effects or ())
        return bool(name and any(e.may_be_reached_by(name) for e in known if e.static == static))

    def export_name(self, callee: Value) -> ExportName | None:
        match callee:
            case Registered(name):
                return ExportName(name)
            case External(dotted) if dotted.partition(".")[0] not in sys.stdlib_module_names:
                *modules, name = dotted.lstrip(".").split(".")
                return ExportName(name, tuple(modules)) if modules else None
            case Member(Member(ModuleObject(), module), name):
                return ExportName(name, (module,))
            case Member(ModuleObject() as module, name):
                prefix = self._prefix(module)
                return (
                    ExportName(f"{prefix}.{name}")
                    if prefix
                    else ExportName(name, (describe(module),))
                )
            case Member(instance, name):
                for made in self._evaluator.objects.aliases(instance):
                    makers = (
                        self._evaluator.calls.invocations(made.call, made.frame)
                        if isinstance(made, Result)
                        else []
                    )
                    for cls in filter(None, (self._class_name(maker.callee) for maker in makers)):
                        return ExportName(name, (*cls.modules, cls.name))
        return None

    def _class_name(self, callee: Value) -> ExportName | None:
        is_import = isinstance(root_of(callee), External | ModuleObject)
        return self.export_name(callee) if is_import else None

    def _prefix(self, module: ModuleObject) -> str | None:
        """The registry prefix with which a module fills itself."""
        file = self._evaluator.importer.file_of(module.stem)
        for call in file.module.calls if file else ():
            if call.name in self._evaluator.facts.registry_prefix_loaders and call.arguments:
                operand = Operand(call.arguments[0].value, self._evaluator.root(call.scope))
                if prefix := self._evaluator.calls.text(operand):
                    # A prefix may start with the package's name, which the registry leaves out.
                    package = self._evaluator.importer.dotted_name(module.stem).partition(".")[0]
                    return prefix.removeprefix(package + ".")
        return None

    def unresolved(self, invocation: Invocation) -> Unresolved | None:
        """Only what it is called can suggest what such a call does."""
        callee, call = invocation.callee, invocation.call
        if isinstance(callee, Function | Method | ClassObject | Derived):
            return None
        names = self._lookup_strings(call.function)
        if isinstance(callee, Registered):
            names = [callee.name]
        elif isinstance(callee, External):
            if callee.name.partition(".")[0] in sys.stdlib_module_names:
                return None
            names = [callee.name]
        elif isinstance(callee, Member):
            owners = self._evaluator.objects.aliases(callee.base)
            is_library = any(self._is_library(owner) for owner in owners)
            names = [callee.name] if is_library else []
        elif not isinstance(callee, Result) and not isinstance(root_of(callee), Variable):
            return None
        elif isinstance(callee, Item) and not names and callee.key:
            names = list(filter(None, [self._evaluator.calls.text(callee.key)]))
        if not names or self.effects(invocation) is not None:
            return None
        return Unresolved(names[0], words_in(last_part(names[0])))

    def _is_library(self, value: Value) -> bool:
        if isinstance(value, Result):
            return value.call.name in ("CDLL", "PyDLL", "WinDLL", "LoadLibrary", "dlopen")
        return isinstance(value, ModuleObject) or (
            isinstance(value, Member) and isinstance(value.base, ModuleObject)
        )

    def _lookup_strings(self, function: nodes.Expression) -> list[str]:
        """The string in `lookup("name")(...)`, also when a variable stands between."""
        sources: list[nodes.Expression | None] = [function]
        if isinstance(function, nodes.Name):
            stores = function.scope.binder_of(function.key).bindings.get(function.key, ())
            sources = [store.value for store in stores]
        lookups = (s for s in sources if isinstance(s, nodes.Call) and s.arguments)
        keys = (lookup.arguments[0].value for lookup in lookups)
        return [k.value for k in keys if isinstance(k, nodes.Constant) and isinstance(k.value, str)]
