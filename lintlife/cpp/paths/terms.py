"""A function's steps, lowered once to what matters for ownership."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from lintlife.cpp.syntax.constructs import Call, Function, Variable, variables_of
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.operands import branches, operands

ELEMENTS = "[]"  # the name under which the elements of all arrays are remembered
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_NUMBERS = ("primitive_type", "sized_type_specifier", "enum_specifier")


class Op(Enum):
    CONSTANT = auto()
    STRING = auto()
    LOCAL = auto()
    GLOBAL = auto()
    MEMBER = auto()  # of its one part; `*p` is the member "*"
    ELEMENT = auto()
    ADDRESS = auto()
    ASSIGN = auto()  # the second part to the first
    DECLARE = auto()  # the first part, from the others
    CHANGE = auto()  # `+=`, `++` and their like
    CALL = auto()
    METHOD = auto()  # the first part is the receiver
    NOT = auto()
    COMPARE = auto()
    OFFSET = auto()  # `+` or `-`, which keeps a pointer in its object
    SEQUENCE = auto()
    NEW = auto()
    DELETE = auto()
    HOLD = auto()  # puts its parts where they cannot be followed
    LEND = auto()  # lists its parts for a call that borrows them
    UNREAD = auto()  # does not parse; its parts are the names in it
    RETURN = auto()
    OTHER = auto()  # only reads its parts


@dataclass(eq=False, slots=True)
class Term:
    op: Op
    node: Node
    parts: tuple["Term", ...] = ()
    name: str = ""
    number: int = 0
    variable: Variable | None = None

    def walk(self) -> Iterator["Term"]:
        waiting = [self]
        while waiting:
            yield (term := waiting.pop())
            waiting += reversed(term.parts)

    @property
    def is_discarded(self) -> bool:
        """Whether it is a statement of its own."""
        return (parent := self.node.parent) is not None and parent.kind == "expression_statement"

    @property
    def spelling(self) -> str:
        """The same for two terms that read the same places."""
        inner = ",".join(part.spelling for part in self.parts)
        return f"{self.op.value}:{self.name}:{self.number}({inner})"


def type_name(variable: Variable) -> str:
    return variable.type.last_name.text if variable.type else ""


def declared_type(term: Term) -> Node | None:
    """Of a variable that is no pointer."""
    variable = term.variable
    return variable.type if variable and not variable.pointers and not variable.is_array else None


def is_number(variable: Variable) -> bool:
    kind = variable.type.kind if variable.type else ""
    return not variable.is_indirect and (kind in _NUMBERS or type_name(variable).endswith("_t"))


def _follows_macro(variable: Variable) -> bool:
    """`BEGIN x = f();` reads as a declaration when the macro is out of sight."""
    return not variable.is_indirect and type_name(variable).isupper() and "_" in type_name(variable)


def _is_argument_vector(array: Variable) -> bool:
    """Whether only a vector call sees the array, so that no item is released through it."""
    block = None if array.is_static else array.declaration.parent
    words = block.find("identifier") if block and "Vectorcall" in block.text else ()
    uses = [w for w in words if w.text == array.identifier and w.start >= array.declaration.stop]
    calls = (next((n for n in use.ancestors() if isinstance(n, Call)), None) for use in uses)
    return bool(uses) and all(call and "Vectorcall" in call.identifier for call in calls)


class Lowering:
    def __init__(self, function: Function) -> None:
        self._variables: dict[str, list[Variable]] = {}
        self._misread: dict[Variable, Variable] = {}
        for variable in (*function.parameters, *function.locals):
            namesakes = self._variables.setdefault(variable.identifier, [])
            if namesakes and namesakes[-1].pointers and _follows_macro(variable):
                self._misread[variable] = namesakes[-1]
            else:
                namesakes.append(variable)
        self.names = {
            self.of_variable(v).name
            for vs in self._variables.values()
            for v in vs
            if not v.is_static
        }
        self._captured = {word for inner in function.lambdas for word in inner.words}
        # An operand that is a step of its own leaves its value in a nameless variable.
        self.arms: dict[Node, Term] = {}
        self.deciders: dict[Node, tuple[Term, bool]] = {}  # and whether it is negated

    def is_hidden(self, variable: Variable) -> bool:
        """Whether a lambda, an alias or a clean-up attribute can change it."""
        attribute = variable.declaration.child("attribute_specifier")
        return variable.identifier in self._captured or variable.is_reference or bool(attribute)

    def of_variable(self, variable: Variable, at: Node | None = None) -> Term:
        at, variable = at or variable, self._misread.get(variable, variable)
        index = self._variables.get(variable.identifier, [variable]).index(variable)
        name = variable.identifier + "'" * index
        return Term(Op.GLOBAL if variable.is_static else Op.LOCAL, at, (), name, 0, variable)

    def lower(self, node: Node | None, whole: Node) -> Term:
        if node is None:
            return Term(Op.OTHER, whole)
        if isinstance(node, Variable):
            given = [] if node.is_array else node.arguments
            parts = [self.lower(part, node) for part in given]
            if node.is_array and node.initializer:
                parts.append(items := self._hold(node.initializer))
                items.op = Op.LEND if _is_argument_vector(node) else items.op
            return Term(Op.DECLARE, node, (self.of_variable(node), *parts))
        node = node.bare
        if (number := node.integer) is not None:
            return Term(Op.CONSTANT, node, number=number)
        if branches(node):
            return self._branching(node)
        if lower := _LOWER.get(node.kind):
            return lower(self, node)
        return Term(Op.OTHER, node, self._all(operands(node), node), node.operator or node.text)

    def _all(self, nodes: list[Node], whole: Node) -> tuple[Term, ...]:
        return tuple(self.lower(node, whole) for node in nodes)

    def _fields(self, node: Node, *names: str) -> tuple[Term, ...]:
        return tuple(self.lower(node.field(name), node) for name in names)

    def _branching(self, node: Node) -> Term:
        result = Term(Op.LOCAL, node, name=f"?{node.start}:{node.stop}")
        if node.kind == "conditional_expression":
            arms = (node.field("consequence"), node.field("alternative"))
            self.arms |= dict.fromkeys(filter(None, arms), result)
        elif node.kind == "compound_statement":
            last = [statement.child() for statement in node.children[-1:]]
            self.arms |= dict.fromkeys(filter(None, last), result)
        else:
            waiting = [(node, False)]
            for part, is_negated in waiting:
                is_not = part.operator == "!"
                if branches(part) or is_not or part.kind == "parenthesized_expression":
                    waiting += [(inner, is_negated != is_not) for inner in part.children]
                else:
                    self.deciders[part] = (result, is_negated)
        return result

    def _name(self, node: Node) -> Term:
        return self._unread(node) if node.is_unread else self._named(node.text, node)

    def _unread(self, node: Node) -> Term:
        """Code that does not parse may keep, release or assign whatever it names."""
        names = tuple(self._named(word, node) for word in dict.fromkeys(node.words))
        changes = (Term(Op.CHANGE, node, (name,)) for name in names if name.variable)
        return Term(Op.SEQUENCE, node, (Term(Op.UNREAD, node, names), *changes))

    def _named(self, name: str, node: Node) -> Term:
        for variable in reversed(self._variables.get(name, ())):
            scope = variable.declaration.parent
            is_narrow = scope is not None and scope.kind in ("compound_statement", "for_statement")
            if variable.start <= node.start and not (scope and is_narrow and node not in scope):
                return self.of_variable(variable, node)
        return Term(Op.GLOBAL, node, name=name)

    def _string(self, node: Node) -> Term:
        return (
            Term(Op.OTHER, node) if node.string is None else Term(Op.STRING, node, (), node.string)
        )

    def _member(self, node: Node) -> Term:
        [base] = self._fields(node, "argument")
        return Term(Op.MEMBER, node, (base,), node.last_name.text)

    def _element(self, node: Node) -> Term:
        indices = node.field("indices")
        parts = (*self._fields(node, "argument"), self.lower(indices and indices.child(), node))
        return Term(Op.ELEMENT, node, parts, f"{parts[0].name}[]")

    def _pointer(self, node: Node) -> Term:
        op = Op.MEMBER if node.operator == "*" else Op.ADDRESS
        return Term(op, node, self._fields(node, "argument"), "*")

    def _assignment(self, node: Node) -> Term:
        op = Op.ASSIGN if node.operator == "=" else Op.CHANGE
        return Term(op, node, self._fields(node, "left", "right"))

    def _update(self, node: Node) -> Term:
        return Term(Op.CHANGE, node, self._fields(node, "argument"))

    def _unary(self, node: Node) -> Term:
        op = Op.NOT if node.operator == "!" else Op.OTHER
        return Term(op, node, self._fields(node, "argument"), node.operator)

    def _binary(self, node: Node) -> Term:
        sign, left = node.operator, node.field("left")
        parts = self._fields(node, "left", "right")
        if sign == "&" and left and left.kind == "parenthesized_expression":
            if parts[0].op is Op.GLOBAL:  # `(Type)&x`
                return Term(Op.ADDRESS, node, parts[1:])
        if sign in _COMPARISONS:
            for part in parts:  # a pointer that is only compared goes nowhere
                part.op = Op.OTHER if part.op is Op.OFFSET else part.op
            return Term(Op.COMPARE, node, parts, sign)
        return Term(
            {"+": Op.OFFSET, "-": Op.OFFSET, "<<": Op.HOLD}.get(sign, Op.OTHER), node, parts, sign
        )

    def _call(self, node: Node) -> Term:
        assert isinstance(node, Call)
        arguments, callee = self._all(node.arguments, node), node.callee.bare
        if callee.operator == "*":
            callee = (callee.field("argument") or callee).bare
        if callee.kind == "field_expression":
            receiver = self._fields(callee, "argument")
            return Term(Op.METHOD, node, (*receiver, *arguments), callee.last_name.text)
        if node.hinted:
            return arguments[0]
        is_variable = callee.kind == "identifier" and self._name(callee).variable is not None
        return Term(Op.CALL, node, arguments, "" if is_variable else callee.last_name.text)

    def _misread_call(self, node: Node) -> Term:
        """In `T x(f(a))`, `f(a)` reads as a parameter, and so does `a`."""
        name, declarator = node.field("type"), node.field("declarator")
        if name and declarator is None:
            return self._name(name)
        if name and declarator and declarator.kind == "abstract_function_declarator":
            given = declarator.field("parameters")
            return Term(
                Op.CALL, node, self._all(given.children if given else [], node), name.last_name.text
            )
        names = (inner for inner in node.find("identifier", "type_identifier"))
        return Term(Op.HOLD, node, tuple(map(self._name, names)))

    def _sequence(self, node: Node) -> Term:
        return Term(Op.SEQUENCE, node, self._all(node.children, node))

    def _new(self, node: Node) -> Term:
        given = (node.field("placement"), node.field("arguments"))
        parts = self._all([part for group in given if group for part in group.children], node)
        return Term(Op.HOLD if given[0] else Op.NEW, node, parts)

    def _delete(self, node: Node) -> Term:
        return Term(Op.DELETE, node, self._all(node.children, node))

    def _hold(self, node: Node) -> Term:
        return Term(Op.HOLD, node, self._all(operands(node), node))

    def _return(self, node: Node) -> Term:
        return Term(Op.RETURN, node, self._all(node.children, node))

    def _declared(self, node: Node) -> Term:
        """As a condition."""
        found = variables_of(node, in_function=True)
        return self.of_variable(found[0]) if found else Term(Op.OTHER, node)

    def _case(self, node: Node) -> Term:
        switch = next((n for n in node.ancestors() if n.kind == "switch_statement"), node)
        clause = switch.field("condition")
        subject = self.lower(clause and clause.field("value"), node)
        if any(t.op in (Op.CALL, Op.METHOD, Op.ASSIGN, Op.CHANGE) for t in subject.walk()):
            subject = Term(Op.LOCAL, subject.node, name=f"?{switch.start}")
            self.arms[(clause and clause.field("value")) or node] = subject
        return Term(Op.COMPARE, node, (subject, *self._fields(node, "value")), "==")


_LOWER: dict[str, Callable[[Lowering, Node], Term]] = {
    **dict.fromkeys(
        ("identifier", "type_identifier", "qualified_identifier", "this"), Lowering._name
    ),
    **dict.fromkeys(("string_literal", "concatenated_string"), Lowering._string),
    **dict.fromkeys(("call_expression", "compound_literal_expression"), Lowering._call),
    **dict.fromkeys(("initializer_list", "initializer_pair", "argument_list"), Lowering._hold),
    **dict.fromkeys(("field_initializer", "throw_statement"), Lowering._hold),
    **dict.fromkeys(("lambda_expression", "lambda_capture_specifier"), Lowering._hold),
    **dict.fromkeys(("lambda_capture_initializer", "co_return_statement"), Lowering._hold),
    "field_expression": Lowering._member,
    "subscript_expression": Lowering._element,
    "pointer_expression": Lowering._pointer,
    "assignment_expression": Lowering._assignment,
    "update_expression": Lowering._update,
    "unary_expression": Lowering._unary,
    "binary_expression": Lowering._binary,
    "comma_expression": Lowering._sequence,
    "new_expression": Lowering._new,
    "delete_expression": Lowering._delete,
    "return_statement": Lowering._return,
    "parameter_declaration": Lowering._misread_call,
    "declaration": Lowering._declared,
    "case_statement": Lowering._case,
}
