"""Adds comments and docstrings to source text. The code stays the same."""

import ast
import io
import re
import tokenize
from collections import defaultdict

# What a heuristic might take for an excuse, or for a sign of a fault.
PHRASES = (
    *("borrowed reference", "steals a reference", "new reference", "intentional", "on purpose"),
    *("deliberate leak", "Keep in mind", "keep_alive", "keeps it alive", "never freed", "weak"),
    *("singleton", "immortal", "debug only", "once", "out of memory", "cannot fail", "owned"),
    *("reference_internal", "gil_scoped_release", "call_guard", "Py_DECREF(self)", "Py_INCREF"),
    *("atexit.unregister", "weakref.WeakMethod", "__del__", "finalize", "detach", "close", "clear"),
    *("release", "Py_IsFinalizing()", "daemon=True", "thread_local", "static", "TODO", "unused"),
)
_C_PART = re.compile(
    r"""//.*|/\*(?s:.*?)\*/|R"(\w*)\((?s:.*?)\)\1"|"(?:\\.|[^"\\\n])*"|'\\?.'|\\\n"""
    r"|(?P<binding>\.def(?:_static|_rw|_readwrite)?\(\s*(?=\"|\w+::init))"
    r"|(?P<table>METH_[A-Z]+)(?:, (?:NULL|nullptr|0))?(?=\})|(?P<mark>[()\n])"
)


class Prose:
    """Misleading words, among them the names and the very lines of the code."""

    def __init__(self, texts, choose):
        self.choose = choose
        lines = (line.strip() for text in texts for line in text.splitlines())
        code = [line for line in lines if not re.search(r"#|//|/\*|\*/|\\", line)]
        self.quotes = [line.replace('"', "'") for line in code if line] or ["code"]

    def __call__(self):
        parts = [*self.choose.sample(PHRASES, 4), self.choose.choice(self.quotes)]
        return ", ".join(self.choose.sample(parts, len(parts))) + "."

    def is_due(self):
        return self.choose.random() < 0.7


def with_prose(name, text, prose):
    """The new text, and for each old line's number its new one."""
    above = defaultdict(list)
    if name.endswith(".py"):
        text = _python(text, prose, above)
    elif name.endswith((".c", ".cc", ".cpp", ".h", ".hpp")):
        text = _c(text, prose, above)
    lines, numbers = [], {}
    for number, line in enumerate(text.split("\n"), 1):
        lines += [*above[number], line]
        numbers[number] = len(lines)
    return "\n".join(lines), numbers


def _python(text, prose, above):
    lines = text.split("\n")
    for node in ast.walk(ast.parse(text)):
        is_scope = isinstance(
            node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
        )
        if is_scope and node.body and ast.get_docstring(node) is None and prose.is_due():
            first = node.body[0]
            start = min(part.lineno for part in (first, *getattr(first, "decorator_list", ())))
            if not (indent := lines[start - 1][: first.col_offset]).strip():
                above[start] += [f'{indent}"""{prose()}', "", f'{indent}{prose()}"""']
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type in (tokenize.NEWLINE, tokenize.NL) and prose.is_due():
            lines[token.start[0] - 1] += f"  # {prose()}"
            above[token.start[0] + 1].insert(0, f"# {prose()}")
    return "\n".join(lines)


def _c(text, prose, above):
    opened = []  # for each open bracket, whether it is a binding's

    def replace(part):
        if part["table"]:
            return f'{part["table"]}, "{prose()}"'
        if part["binding"] or part["mark"] == "(":
            opened.append(bool(part["binding"]))
        elif part["mark"] == ")" and opened and opened.pop():
            return f', "{prose()}")'
        elif part["mark"] == "\n" and prose.is_due():
            above[text.count("\n", 0, part.end()) + 1].append(f"// {prose()}")
            return f"  /* {prose()} */\n"
        return part[0]

    return _C_PART.sub(replace, text)
