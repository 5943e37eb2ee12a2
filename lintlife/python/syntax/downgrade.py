"""Rewrites syntax that is newer than the interpreter, so that `ast` can index the file.

    def first[T](items: list[T]): ...   ->   def first(items: list[T]): ...
    type Hook = Callable[[], None]      ->   Hook = Callable[[], None]

Every line keeps its number. Only the digest sees the result; the model reads the file as it is.
"""

import ast
import contextlib
from typing import Any

import libcst

from lintlife.python.syntax.lexical import templates_as_formatted


def parse_downgraded(text: str) -> ast.Module:
    """Raises SyntaxError if libcst cannot parse it either."""
    try:
        module = libcst.parse_module(templates_as_formatted(text))
        with contextlib.suppress(SyntaxError):  # to go through expressions costs far more
            return _Downgrade(module, skipped=libcst.BaseExpression).parse(text)
        return _Downgrade(module, skipped=libcst.BaseParenthesizableWhitespace).parse(text)
    except (libcst.ParserSyntaxError, libcst.CSTValidationError, libcst.CSTLogicError) as error:
        raise SyntaxError from error


class _Downgrade(libcst.CSTTransformer):
    def __init__(self, module: libcst.Module, skipped: type) -> None:
        self._module = module
        self._skipped = skipped
        self._fields = 0  # of f-strings, that are open

    def parse(self, text: str) -> ast.Module:
        older = self._module.visit(self).code
        if older.count("\n") != text.count("\n"):
            raise SyntaxError("its lines have moved")
        return ast.parse(older)

    def on_visit(self, node: libcst.CSTNode) -> bool:
        if isinstance(node, libcst.BaseString) and self._fields:
            return False
        self._fields += isinstance(node, libcst.FormattedStringExpression)
        return not isinstance(node, self._skipped)

    def on_visit_attribute(self, node: libcst.CSTNode, attribute: str) -> None:
        """libcst would look up a method by its name."""

    def on_leave_attribute(self, original_node: libcst.CSTNode, attribute: str) -> None:
        pass

    def on_leave(self, original_node: libcst.CSTNode, updated_node: libcst.CSTNode) -> Any:
        match node := updated_node:
            case libcst.FunctionDef() | libcst.ClassDef() if node.type_parameters:
                gap = self._in_place_of(node.type_parameters)
                return node.with_changes(
                    type_parameters=None,
                    whitespace_after_name=gap,
                    whitespace_after_type_parameters=libcst.SimpleWhitespace(""),
                )
            case libcst.TypeAlias():
                gap = self._in_place_of(node.type_parameters or node.name)
                target = libcst.AssignTarget(node.name, whitespace_before_equal=gap)
                return libcst.Assign([target], node.value, node.semicolon)
            case libcst.ExceptHandler(type=libcst.Tuple(lpar=[]) as kinds):
                brackets = {"lpar": [libcst.LeftParen()], "rpar": [libcst.RightParen()]}
                return node.with_changes(type=kinds.with_changes(**brackets))
            case libcst.FormattedStringExpression():
                self._fields -= 1
            case libcst.BaseString() if self._fields:  # it may use the quote of its f-string
                return libcst.Integer("0", lpar=[libcst.LeftParen()], rpar=[libcst.RightParen()])
        return node

    def _in_place_of(self, node: libcst.CSTNode) -> libcst.SimpleWhitespace:
        return libcst.SimpleWhitespace("\\\n" * self._module.code_for_node(node).count("\n"))
