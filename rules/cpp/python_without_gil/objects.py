"""Which values are Python objects that need the GIL."""

from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import is_deduced, named_variable
from lintlife.cpp.syntax.constructs import Variable
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, Type, pointee
from lintlife.cpp.types.spelling import is_name

_OPERANDS = ("identifier", "qualified_identifier", "field_expression", "call_expression")


class Objects:
    def __init__(self, file: CppFile) -> None:
        self._file = file
        self._facts = file.facts
        self._types = file.types

    def of_variable(self, variable: Variable) -> Type:
        found, file = self._types.of_variable(variable), self._file
        if found.value.form is Form.UNKNOWN and is_deduced(variable) and file.is_here(variable):
            if any(map(self._involves_python, variable.arguments)):  # a parse takes seconds
                return file.compiler.type_of_variable(variable) or found
        return found

    def _involves_python(self, value: Node) -> bool:
        file, facts = self._file, self._facts
        for node in (value, *value.find(*_OPERANDS)):
            found = pointee(self._types.of(node), facts)
            if file.handles.is_counted(found) or found.is_among(facts.borrowed_handle_types):
                return True
            if is_name(node) and file.names.full_name(node).startswith(facts.binding_namespaces):
                return True
        return False

    def of_value(self, expression: Node) -> Type:
        variable = named_variable(self._file, expression)
        return self.of_variable(variable).value if variable else self._types.of(expression)

    def is_handle(self, found: Type) -> bool:
        return self._file.handles.is_handle(found) and not self.looks_after_itself(found)

    def is_counted(self, found: Type) -> bool:
        return self._file.handles.is_counted(found) and not self.looks_after_itself(found)

    def looks_after_itself(self, found: Type) -> bool:
        """Its destructor takes the GIL, so its other members are read one by one."""
        guards = self._file.gil.guards
        return any(
            any(map(guards.of_call, destructor.calls))
            or any(map(guards.of_variable, destructor.locals))
            for destructor in self._file.handles.destructors(found)
        )
