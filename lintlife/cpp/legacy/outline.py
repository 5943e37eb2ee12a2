"""The declarations of a file, read from its text.

libclang drops whatever depends on a missing header, and skips the bodies in headers. The outline
has both, and costs a hundredth as much, so it also serves the screen.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from functools import cached_property

from lintlife.cpp.legacy import declarations
from lintlife.cpp.legacy.declarations import last_word, statement_end
from lintlife.cpp.legacy.expressions import lambdas
from lintlife.cpp.legacy.source import WORD, Source, Span
from lintlife.cpp.legacy.syntax import Alias, Function, Record, Variable

_NOISE = re.compile(
    r"(?:[\s;}]++|(?:public|private|protected)\s*+:(?!:)|extern\s*+\" *\"|[<=>]{7}[^\n]*)*+"
)
_MACRO_LINE = re.compile(r"[A-Z_][A-Z0-9_]{2,}+\b[ \t]*+(\()?")
_AFTER_MACRO_LINE = re.compile(r"[ \t]*+(?:;|\n\s*+(?![{:.=]|->|const\b|noexcept\b)|\s*+\Z)")
_TEMPLATE = re.compile(r"template\s*+<")
_STRUCTURE = re.compile(r"\boperator\b\s*+(?:\(\s*\)|[^(;{]{1,80}+)|[;{(\[<=]|(?<!:):(?!:)|\}")
_NAMESPACE = re.compile(r"(?:inline\s+)?namespace\b([^={;]*+)([={])")
_RECORD = re.compile(
    r"(?:(?:static|const|typedef|inline|thread_local)\s+)*+(struct|class|union|enum)\b"
)
_USING = re.compile(r"using\s+(?:namespace\s+([\w:]+)|(\w+)\s*=|([\w:]+)\s*$)")
_NOT_FUNCTIONS = ("decltype", "alignas", "__attribute__", "__declspec", "noexcept", "requires")
_NAME_BEFORE = re.compile(r"(?:(\w++)(?:<[^<>]*+>)?\s*+::\s*+)?(~?\w++)(?:<[^()]*>)?\s*+\Z")
_DEEPEST_NESTING = 100


class Outline:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.functions: list[Function] = []
        self.records: list[Record] = []
        self.variables: list[Variable] = []  # outside functions, in static storage
        self.aliases: dict[str, list[Alias]] = defaultdict(list)
        self.prototypes: dict[tuple[str, str], Function] = {}  # without bodies, by class and name
        self.enums: set[str] = set()
        self.namespaces: list[tuple[Span, str]] = []
        self.namespace_aliases: dict[str, str] = {}
        self.used_namespaces: list[str] = []
        self.macro_statements: list[Span] = []
        self.local_methods: list[Function] = []  # filled with `local_records`
        self._scan(source.whole, (), None)
        self.functions.sort(key=lambda function: function.body.start)
        self._starts = [function.parameter_list.start for function in self.functions]
        self._lambdas: dict[Function | None, list[Function]] = {}

    @cached_property
    def functions_by_name(self) -> dict[str, list[Function]]:
        named = defaultdict(list)
        for function in self.functions:
            named[function.identifier].append(function)
        return named

    @cached_property
    def local_records(self) -> list[Record]:
        """Those defined inside a function."""
        known, functions = len(self.records), len(self.functions)
        for function in self.functions[:functions]:
            for match in function.body.matches(
                r"(?<=[;{}])\s*+(?=(?:struct|class)\s+\w+[^;(){}]*+\{)"
            ):
                body = function.body
                self._scan(body.part(match.end(), statement_end(body, match.end()) + 1), (), None)
        found, self.records[known:] = self.records[known:], []
        self.local_methods, self.functions[functions:] = self.functions[functions:], []
        return found

    def functions_around(self, span: Span) -> list[Function]:
        """The lambdas around a place, innermost first, then the named function."""
        if self._source.anchor:
            outside = self._source.anchor.source.outline.functions_around(self._source.anchor)
            return [*self._own_functions_around(span), *outside]
        return self._own_functions_around(span)

    def _own_functions_around(self, span: Span) -> list[Function]:
        index = bisect_right(self._starts, span.start) - 1
        named = (
            self.functions[index]
            if index >= 0 and span.start < self.functions[index].body.stop
            else None
        )
        inner = [f for f in self.lambdas_in(named) if f.name.start < span.start < f.body.stop]
        return [*reversed(inner), *filter(None, [named])]

    def lambdas_in(self, function: Function | None) -> list[Function]:
        """With no function, those in initialisers and macro statements."""
        if function not in self._lambdas:
            fields = (field for record in self.records for field in record.fields)
            initializers = (v.initializer for v in (*self.variables, *fields) if v.initializer)
            spans = [function.body] if function else [*initializers, *self.macro_statements]
            self._lambdas[function] = [found for span in spans for found in lambdas(span)]
        return self._lambdas[function]

    @cached_property
    def bodies(self) -> list[Function]:
        """Every function and lambda."""
        return [
            *self.functions,
            *(f for named in (*self.functions, None) for f in self.lambdas_in(named)),
        ]

    def records_around(self, span: Span) -> list[Record]:
        return [record for record in reversed(self.records) if span in record.body]

    def templates_around(self, span: Span) -> list[tuple[str, tuple[str, ...]]]:
        """The name and the parameters of each, classes first."""
        found = [(r.identifier, r.generics) for r in self.records_around(span)]
        found += [(f.identifier, f.generics) for f in self.functions_around(span)]
        return [template for template in found if template[1]]

    def namespace_at(self, span: Span) -> str:
        if self._source.anchor:
            return self._source.anchor.source.outline.namespace_at(self._source.anchor)
        return max((name for body, name in self.namespaces if span in body), key=len, default="")

    def symbol_at(self, span: Span) -> str:
        if functions := [f for f in self.functions_around(span) if not f.is_lambda]:
            return "::".join(filter(None, (functions[0].owner, functions[0].identifier)))
        return next((record.identifier for record in self.records_around(span)), "")

    def _scan(self, scope: Span, names: tuple[str, ...], record: Record | None) -> None:
        code, position = self._source.code, scope.start
        while len(names) < _DEEPEST_NESTING:
            noise = _NOISE.match(code, position, scope.stop)
            position = noise.end() if noise else position
            if position >= scope.stop:
                return
            rest = Span(self._source, position, scope.stop)
            position = max(
                position + 1,
                self._macro_line(rest, record) or self._declaration(rest, names, record),
            )

    def _macro_line(self, rest: Span, record: Record | None) -> int | None:
        """A macro that stands for whole declarations may have no semicolon after it."""
        code = self._source.code
        if not (match := _MACRO_LINE.match(code, rest.start, rest.stop)):
            return None
        stop = self._source.partner(match.start(1)) + 1 if match[1] else match.end()
        is_constructor = record is not None and match[0].rstrip("( \t") == record.identifier
        if is_constructor or not _AFTER_MACRO_LINE.match(code, stop, rest.stop):
            return None
        if record is None:
            self.macro_statements.append(rest.part(stop=stop))
        return stop

    def _declaration(self, rest: Span, names: tuple[str, ...], record: Record | None) -> int:
        """Reads one declaration, and returns where it ends."""
        source, code = self._source, self._source.code
        generics = record.generics if record else ()
        while match := _TEMPLATE.match(code, rest.start, rest.stop):
            closing = source.closing_angle(match.end() - 1) or code.find(">", match.end()) % (
                rest.stop + 1
            )
            own = Span(source, match.end(), closing).split()
            generics = (*map(_generic_name, own), *generics)
            start = _skip_blanks(code, closing + 1)
            rest = Span(source, min(start, rest.stop), rest.stop)
        if match := _NAMESPACE.match(code, rest.start, rest.stop):
            return self._namespace(match, rest, names)
        position, parameters, name, initializers = rest.start, None, None, None
        while match := _STRUCTURE.search(code, position, rest.stop):
            token, at, position = match[0], match.start(), match.end()
            if token.startswith("operator"):
                name = Span(source, at, position).stripped()
            elif token == "<":
                position = (source.closing_angle(at) or at) + 1
            elif token in "([":
                position = source.partner(at) + 1
                if (
                    token == "("
                    and initializers is None
                    and self._opens_parameters(rest, at, parameters)
                ):
                    parameters = source.inside(at)
            elif token == ":":
                initializers = (
                    at if parameters is not None and initializers is None else initializers
                )
            elif token == "{":
                if initializers is not None and code[source.before(at) - 1] not in ")}.":
                    position = source.partner(at) + 1  # a member's braced initialiser
                    continue
                head = rest.part(stop=at)
                kind = _RECORD.match(code, rest.start)
                if not head:
                    self._scan(source.inside(at), (*names, ""), record)
                    return source.partner(at) + 1
                if kind and (
                    parameters is None
                    or (
                        code[source.before(at) - 1] != ")"
                        and head.code.split()[-1] not in ("const", "noexcept", "override")
                    )
                ):
                    return self._record(
                        kind[1], head.part(kind.end()), rest, at, names, generics, record
                    )
                if parameters is not None:
                    body = Span(
                        source, at if initializers is None else initializers, source.partner(at) + 1
                    )
                    self._function(rest, name, parameters, body, generics, record)
                    return body.stop
                break
            else:
                if token == "=" and parameters is not None:  # `= default`, `= 0`
                    return statement_end(rest, position) + 1
                break
        stop = statement_end(rest, match.start() if match else rest.stop)
        self._simple(rest.part(stop=stop), parameters, generics, record)
        return stop + 1

    def _opens_parameters(self, rest: Span, at: int, earlier: Span | None) -> bool:
        """The first group counts, unless it belongs to a macro in front of the declaration."""

        def word_before(position: int) -> str:
            return last_word(
                rest.part(max(rest.start, position - 80), position).code.rpartition(">")[2]
            )

        word = word_before(at)
        if earlier is None:
            return word not in _NOT_FUNCTIONS
        is_chained = self._source.code[earlier.stop + 1 : at].lstrip().startswith((".", "-"))
        return (
            word_before(earlier.start - 1).isupper()
            and word not in _NOT_FUNCTIONS
            and not word.isupper()
            and not is_chained
        )

    def _namespace(self, match: re.Match[str], rest: Span, names: tuple[str, ...]) -> int:
        own = [word for word in WORD.findall(match[1].partition("(")[0]) if word != "inline"]
        if match[2] == "=":
            stop = statement_end(rest, match.end())
            self.namespace_aliases["".join(own)] = rest.part(match.end(), stop).code.lstrip(":")
            return stop
        body, names = self._source.inside(match.end() - 1), (*names, *(own or [""]))
        self.namespaces.append((body, "::".join(filter(None, names))))
        self._scan(body, names, None)
        return body.stop + 1

    def _record(
        self,
        kind: str,
        head: Span,
        rest: Span,
        brace: int,
        names: tuple[str, ...],
        generics: tuple[str, ...],
        outer: Record | None,
    ) -> int:
        source = self._source
        colon = head.search(r"(?<!:):(?!:)")
        title = head.part(stop=colon.start) if colon else head
        title = title.part(stop=angle.start) if (angle := title.search("<")) else title
        words = [
            word for word in title.find_all(WORD) if word.code not in ("final", "class", "struct")
        ]
        name = words[-1] if words else Span(source, brace, brace + 1)
        identifier, body = name.code if words else "", source.inside(brace)
        stop = statement_end(rest, body.stop + 1)
        declarators = rest.part(body.stop + 1, stop)
        is_typedef = source.code.startswith("typedef", rest.start)
        if kind == "enum":
            self.enums.update((identifier, *declarators.words))
            return stop + 1
        if is_typedef and declarators.words:
            self.aliases[declarators.words[0]] += (
                [Alias(declarators.words[0], name, ())] if identifier else []
            )
            identifier = identifier or declarators.words[0]
        bases = head.part(colon.stop).split() if colon else []
        qualified = "::".join(filter(None, (*names, identifier)))
        record = Record(name, identifier, qualified, body, bases, generics, kind == "union")
        self.records.append(record)
        self._scan(body, (*names, identifier), record)
        specifiers = rest.part(stop=brace)
        for declarator in [] if is_typedef else declarators.split():
            if word := declarator.search(WORD):
                variable = Variable(word, specifiers, None, "", record, declarator.code[0] in "*&")
                (outer.fields if outer else self.variables).append(variable)
        if outer and not identifier and not declarators:
            outer.fields.append(Variable(name, specifiers, None, "", record))
        return stop + 1

    def _function(
        self,
        rest: Span,
        operator: Span | None,
        parameters: Span,
        body: Span,
        generics: tuple[str, ...],
        record: Record | None,
    ) -> None:
        head = rest.part(
            stop=operator.start + len("operator") if operator else parameters.start - 1
        )
        if match := _NAME_BEFORE.search(
            self._source.code, max(head.start, head.stop - 300), head.stop
        ):
            name = operator or Span(self._source, *match.span(2))
            identifier = re.sub(r"\s+(?!\w)", "", " ".join(name.code.split()))
            owner = match[1] or (record.identifier if record else "")
            arrow = Span(self._source, parameters.stop, body.start).search("->")
            result = rest.part(arrow.stop, body.start) if arrow else head.part(stop=match.start())
            self.functions.append(
                Function(name, identifier, parameters, body, owner, result, generics)
            )

    def _simple(
        self,
        statement: Span,
        parameters: Span | None,
        generics: tuple[str, ...],
        record: Record | None,
    ) -> None:
        code = self._source.code
        if using := _USING.match(code, statement.start, statement.stop):
            if using[1]:
                self.used_namespaces.append(using[1].lstrip(":"))
            else:
                name = using[2] or last_word(using[3])
                target = statement.part(using.end() if using[2] else using.start(3))
                self.aliases[name].append(Alias(name, target, generics))
        elif code.startswith("typedef", statement.start):
            for declared in declarations.variables(
                statement.part(statement.start + len("typedef"))
            ):
                self.aliases[declared.identifier].append(
                    Alias(declared.identifier, declared.type, ())
                )
        elif parameters is not None and record:
            if name_match := _NAME_BEFORE.search(code, statement.start, parameters.start - 1):
                record.declared.add(name_match[2])
                name = Span(self._source, *name_match.span(2))
                self._prototype(
                    name, parameters, statement.part(stop=name_match.start()), record.identifier
                )
        elif not (found := declarations.variables(statement)):
            if record is None and _MACRO_LINE.match(code, statement.start):
                self.macro_statements.append(statement)
        elif parameters is not None and declarations.looks_like_parameters(parameters):
            self._prototype(found[0].name, parameters, found[0].type, "")
        else:
            for variable in found:
                variable.owner = variable.owner or (record.identifier if record else "")
                is_field = record is not None and not variable.is_static
                (record.fields if record and is_field else self.variables).append(variable)

    def _prototype(self, name: Span, parameters: Span, result: Span, owner: str) -> None:
        self.prototypes[owner, name.code] = Function(
            name, name.code, parameters, name.part(name.stop), owner, result
        )


def _skip_blanks(code: str, position: int) -> int:
    while code[position : position + 1].isspace():
        position += 1
    return position


def _generic_name(declaration: Span) -> str:
    return last_word(declaration.code.partition("=")[0].rpartition(">")[2])
