"""Valid C and C++ that the grammar lacks, respelt as something that it has and that acts alike.

    typeof(*p) copy = *p;    switch (n) { case 1 ... 3: goto *table[n]; }
    __________ copy = *p;    switch (n) { case _______: goto _________; }

Only the parser sees the second line. No offset moves, so a node's text is still what was written.
A keyword tells each form for certain, and some would be misread without any error, so those
respellings are always made.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice, pairwise, takewhile

from lintlife.cpp.syntax.directives import WORD, Scanned, occurrences
from lintlife.cpp.syntax.grammar import Raw
from lintlife.cpp.syntax.tokens import Item, end_of_code, items, overwritten, token_before

Edits = list[tuple[int, str]]
_ENDS_ARGUMENT = re.compile(r"\s*+[,)]")
_NESTED_CALL = re.compile(r">>\(")
_LONGEST_FORM = 40  # tokens
_BEFORE_STATEMENTS = (";", "{", "}", ")", ":", "else")
_BINARY_WORDS = ("and", "or", "xor", "not_eq", "bitand", "bitor")


def with_plain_keywords(code: str) -> str:
    edits: Edits = []
    for word, respell in _FORMS.items():
        for at in occurrences(word, code):
            following = islice(items(code, at + len(word)), _LONGEST_FORM)
            edits += respell(code, Item(word, at, at + len(word)), following)
    if not edits:
        return code
    masked = Scanned(code).masked
    return overwritten(code, [edit for edit in edits if masked[edit[0]] == code[edit[0]]])


def with_template_calls_read(code: str, root: Raw) -> str:
    """`a.f<A<B<C>>>(x)` can pass for two comparisons. As one name, its type goes to libclang."""
    edits: Edits = []
    for match in _NESTED_CALL.finditer(code):
        sign = root.descendant_for_byte_range(match.end() - 2, match.end() - 1)
        if sign and sign.parent and sign.parent.type == "binary_expression":
            if (opening := _opening_angle(code, match.end() - 2)) is not None:
                edits += _name(opening + 1, match.end() - 2)
    return overwritten(code, edits)


def _opening_angle(code: str, closing: int) -> int | None:
    depth = 0
    for at in range(closing, -1, -1):
        depth += (code[at] == ">") - (code[at] == "<")
        if depth == 0 or code[at] in ";{}":
            return at if depth == 0 and (code[at - 1].isalnum() or code[at - 1] == "_") else None
    return None


def _name(start: int, stop: int) -> Edits:
    return [(start, "_" * (stop - start))]


def _until(following: Iterator[Item], *ends: str) -> list[Item]:
    """With the item that ends them. None of them, if no such item comes in the statement."""
    found = []
    for item in following:
        found.append(item)
        if item.text in ends:
            return found
        if item.text in (";", "{") or item.text.startswith('"'):
            break
    return []


def _computed_type(code: str, keyword: Item, following: Iterator[Item]) -> Edits:
    """In standard C++, `typeof` can also be the name of a function."""
    operand = next(following, keyword)
    if operand.text != "(" or token_before(code, keyword.start) in (".", "->", "::"):
        return []
    is_function = keyword.text == "typeof" and next(following, keyword).text in ("{", ";", ".")
    return [] if is_function else _name(keyword.start, operand.stop)


def _case_range(code: str, keyword: Item, following: Iterator[Item]) -> Edits:
    stop = code.find(";", keyword.stop)
    label = _until(following, ":")[:-1] if "..." in code[keyword.stop : stop] else []
    is_range = any(item.text == "..." for item in label)
    return _name(label[0].start, label[-1].stop) if is_range else []


def _computed_goto(code: str, keyword: Item, following: Iterator[Item]) -> Edits:
    """A jump to a label that the function lacks may reach any whose address is taken."""
    target = _until(following, ";")[:-1]
    if not target or not target[0].text.startswith("*"):
        return []
    return [(target[0].start, " "), *_name(target[0].start + 1, target[-1].stop)]


def _consteval_test(code: str, keyword: Item, following: Iterator[Item]) -> Edits:
    """Only what happens at run time matters."""
    before, start = token_before(code, keyword.start), keyword.start
    if is_negated := before in ("!", "not"):
        start = end_of_code(code, start) - len(before)
    test = f"({is_negated:d})".ljust(keyword.stop - start)
    return [(start, test)] if token_before(code, start) == "if" else []


def _object_parameter(code: str, keyword: Item, following: Iterator[Item]) -> Edits:
    if token_before(code, keyword.start) != "(":
        return []
    after = next(following, Item("", 0, 0)).text
    is_parameter = after.isidentifier() and after not in _BINARY_WORDS
    return [(keyword.start, " " * len(keyword.text))] if is_parameter else []


def _named_conversion(code: str, keyword: Item, following: Iterator[Item]) -> Edits:
    """`x.operator T()` and `&X::operator T`, but not the definition of one."""
    before = token_before(code, keyword.start)
    name = _until(following, "(", ")") if before in (".", "->", "::") else []
    if len(name) < 2 or not (name[0].text.isidentifier() or name[0].text == "::"):
        return []
    if before == "::" and name[-1].text == "(":
        return []
    if before == "::":
        name = [*takewhile(lambda item: item.text != ",", name[:-1]), name[-1]]
    return _name(keyword.start, name[-2].stop)


def _switch_without_block(code: str, keyword: Item, following: Iterator[Item]) -> Edits:
    """`switch (0) case 0: default:`, by which a macro keeps its `if` from taking an `else`."""
    subject = next(following, keyword)
    if not code[subject.start + 1 : subject.stop - 1].strip().isdigit():
        return []
    labels = _until(following, "default")
    colon = next(following, keyword)
    if not labels or labels[0].text not in ("case", "default") or colon.text != ":":
        return []
    return [(keyword.start, " " * (colon.stop - keyword.start))]


def _try_without_catch(code: str, keyword: Item, following: Iterator[Item]) -> Edits:
    """Its handlers are in a macro that is out of sight, which is then an unknown call."""
    block, after = next(following, keyword), next(following, keyword)
    return [(keyword.start, "   ")] if block.text == "{" and after.text != "catch" else []


_FORMS: dict[str, Callable[[str, Item, Iterator[Item]], Edits]] = {
    **dict.fromkeys(("typeof", "__typeof", "__typeof__", "typeof_unqual"), _computed_type),
    **dict.fromkeys(("__typeof_unqual__", "_Atomic", "_BitInt"), _computed_type),
    "case": _case_range,
    "goto": _computed_goto,
    "consteval": _consteval_test,
    "this": _object_parameter,
    "operator": _named_conversion,
    "switch": _switch_without_block,
    "try": _try_without_catch,
}


def without_empty_arguments(code: str) -> str:
    """Only a macro can take one, and no analysis counts the arguments of an unknown macro."""
    masked = Scanned(code).masked
    commas = (match.start() for match in re.finditer(",", masked))
    empty = (
        at
        for at in commas
        if masked[end_of_code(masked, at) - 1] == "(" or _ENDS_ARGUMENT.match(masked, at + 1)
    )
    return overwritten(code, [(at, " ") for at in empty])


def without_macros_around_blocks(code: str) -> str:
    """`BEGIN { ... } END;` is how a library spells `do { ... } while (0);`."""
    masked = Scanned(code).masked
    edits: Edits = []
    for brace in (match.start() for match in re.finditer("{", masked)):
        name = token_before(masked, brace)
        start = end_of_code(masked, brace) - len(name)
        if name.isupper() and token_before(masked, start) in _BEFORE_STATEMENTS:
            after = list(islice(items(code, brace), 3))[1:]
            if len(after) == 2 and after[0].text.isupper() and after[1].text == ";":
                end = after[0].start
                edits += [(start, " " * len(name)), (end, " " * (after[1].stop - end))]
    return overwritten(code, edits)


def with_old_definitions_opened(code: str, root: Raw) -> str:
    """Moves the brace of each K&R definition up, before the declarations of its parameters.

    int size(list) PyObject *list; { ... }
    int size(list){PyObject *list;   ... }
    """
    edits: Edits = []
    position = 0
    for node in (n for top in root.children for n in (top.children if top.is_error else [top])):
        if node.type == "compound_statement" and token_before(code, node.start_byte) == ";":
            if gap := _after_names(code, position, node.start_byte):
                edits += [(gap, "{"), (node.start_byte, " ")]
        if node.type in ("compound_statement", "function_definition"):
            position = node.end_byte
    return overwritten(code, edits)


def _after_names(code: str, start: int, stop: int) -> int | None:
    """The blank after the last list of bare names that a declaration of one of them follows."""
    for listed, after in reversed(list(pairwise(items(code, start, stop)))):
        if listed.text == "(" and after.text.isidentifier() and listed.stop < after.start:
            names = [name.strip() for name in code[listed.start + 1 : listed.stop - 1].split(",")]
            declared = WORD.findall(code[after.start : stop].partition(";")[0])
            if all(map(str.isidentifier, names)) and not set(names).isdisjoint(declared):
                return listed.stop
    return None
