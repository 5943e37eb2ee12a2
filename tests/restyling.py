"""Lays source text out anew, with the same tokens: comments and line breaks in brackets, tabs."""

import ast
import io
import re
import tokenize

# A comment holds what would mislead anything but a real parser.
PYTHON_BREAKS = ["\n", "\n\n\t", "  # ) def f(self): '\n", '\t# """ [\n  # import x\n ']
C_BREAKS = ["\n", "\n\n\t", ' // ) } "\n', " /* ( ; { */ ", "\t/* ) '\n */"]
SPACES = ["", "", "", " ", "  ", "\t"]

_C_TOKEN = re.compile(
    r"""^[ \t]*\#(?:.*\\\n)*.*|//.*|/\*(?s:.*?)\*/|R"\((?s:.*?)\)"|"(?:\\.|[^"\\\n])*"|'\\?.'"""
    r"|(?P<indent>^[ ]+)|(?P<mark>[(),])",
    re.MULTILINE,
)


def restyled(name, text, choose):
    if name.endswith(".py"):
        return _python(text, choose)
    return _c(text, choose) if name.endswith((".c", ".cc", ".h")) else text


def _python(text, choose):
    lines, pieces, depth, strings, end = text.splitlines(keepends=True), [], 0, 0, (1, 0)
    indent, starts_statement, previous = 0, True, ""
    for kind, string, start, stop, line in tokenize.generate_tokens(io.StringIO(text).readline):
        indent += (kind == tokenize.INDENT) - (kind == tokenize.DEDENT)
        if kind in (tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER):
            continue
        if starts_statement:
            pieces.append("\t" * indent)
        elif not strings and "#" not in line:  # a comment may speak of its own line
            pieces.append(choose.choice(SPACES))
            if depth and previous in ("(", "[", "{", ",") and choose.random() < 0.5:
                pieces.append(choose.choice(PYTHON_BREAKS))
        pieces.append(_between(lines, start if starts_statement else end, stop))
        depth += kind == tokenize.OP and (string in "([{") - (string in ")]}")
        name = tokenize.tok_name[kind]
        strings += name.endswith("STRING_START") - name.endswith("STRING_END")
        starts_statement = kind == tokenize.NEWLINE or (
            starts_statement and kind in (tokenize.NL, tokenize.COMMENT)
        )
        end, previous = stop, string
    result = "".join(pieces)
    assert ast.dump(ast.parse(result)) == ast.dump(ast.parse(text))
    return result


def _between(lines, start, stop):
    *whole, last = [*lines, ""][start[0] - 1 : stop[0]]
    return "".join([*whole, last[: stop[1]]])[start[1] :]


def _c(text, choose):
    depth = 0

    def replace(token):
        nonlocal depth
        if token["indent"]:
            return "\t" * (len(token[0]) // 2)
        if not token["mark"]:
            return token[0]
        depth += (token[0] == "(") - (token[0] == ")")
        is_broken = depth and token[0] != ")" and choose.random() < 0.5
        return choose.choice(SPACES) + token[0] + choose.choice(C_BREAKS if is_broken else SPACES)

    return _C_TOKEN.sub(replace, text)
