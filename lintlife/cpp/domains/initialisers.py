"""Function-local statics whose initialisers run Python under the C++ guard."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from lintlife.cpp.domains import reach
from lintlife.cpp.domains.reach import Reached
from lintlife.cpp.file import CppFile
from lintlife.cpp.legacy.expressions import call_around, lambdas
from lintlife.cpp.legacy.source import Span
from lintlife.cpp.legacy.syntax import Function, Variable

_IMPORTS = re.compile(
    r"\b(?:module_?|python|bp)\s*::\s*import_?\b|\bPyImport_Import\w*|\b_?import_array\d?\b"
)
_CALLS = re.compile(
    r"\battr\s*\([^()]*\)\s*\(|\bPyObject_(?:Call|Vectorcall)\w*|\bPyRun_\w+|\b(?:py|nb|pybind11|nanobind)::(?:eval|exec)\b"
)
_MODULE_INIT = re.compile(r"PyInit_\w+")


class Initialiser(NamedTuple):
    variable: Variable
    found: Reached
    imports: bool
    runs_at_import: bool  # in the module's own initialisation, which the import lock serialises


def python_initialisers(file: CppFile) -> Iterator[Initialiser]:
    if not file.scope.uses_interpreter:
        return
    for variable in file.static_variables:
        functions = variable.name.source.outline.functions_around(variable.name)
        if not functions or "thread_local" in variable.type.words:
            continue
        for pattern in (_IMPORTS, _CALLS):
            runs = (reach.find(file.scope, span, pattern) for span in _run_at_start(file, variable))
            if found := next(filter(None, runs), None):
                yield Initialiser(
                    variable, found, pattern is _IMPORTS, _is_module_init(file, functions[0])
                )
                break


def _run_at_start(file: CppFile, variable: Variable) -> Iterator[Span]:
    initializer = variable.initializer
    if initializer:
        start = initializer.start
        for function in lambdas(initializer):
            is_called = initializer.part(function.body.stop).code.lstrip(") ").startswith("(")
            around = call_around(function.name)
            is_argument = (
                around and around[0].name in initializer and around[0].span.code.endswith(")")
            )
            if not is_called and not is_argument and function.name.start >= start:  # only stored
                yield initializer.part(start, function.name.start)
                start = function.body.stop
        yield initializer.part(start)
    if not variable.is_indirect:
        arity = len(initializer.split()) if initializer else 0
        is_copy = (
            initializer is not None
            and initializer.source.code[initializer.source.before(initializer.start) - 1] == "="
        )
        yield from (f.body for f in file.scope.constructors(variable.type, arity) if not is_copy)


def _is_module_init(file: CppFile, function: Function) -> bool:
    takes_module = any({"module_", "module"} & set(p.type.words) for p in function.parameters)
    is_entry = function.identifier in file.facts.module_macros or _MODULE_INIT.fullmatch(
        function.identifier
    )
    return bool(is_entry or takes_module)
