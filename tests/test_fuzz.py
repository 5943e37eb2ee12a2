"""The parsers that this project wrote, on text that nobody would write."""

import json
import os
from collections import Counter

import pytest
from casefiles import CASES
from hypothesis import given, settings
from hypothesis import strategies as st

from lintlife.core.language import Language
from lintlife.cpp.build import compile_flags
from lintlife.cpp.legacy import lexical as cpp_lexical
from lintlife.cpp.legacy.source import Source
from lintlife.engine import baseline, suppressions
from lintlife.engine.languages import front_end
from lintlife.engine.session import Session, Target
from lintlife.project.settings import Flags
from lintlife.python.syntax import lexical as python_lexical

EXAMPLES = int(os.environ.get("LINTLIFE_FUZZ_EXAMPLES", "120"))
MARKS = [
    *"()[]{}<>;:,.#\"'\\\n =*&~@",
    "::",
    "//",
    "/*",
    "*/",
    '"""',
    'R"(',
    "\n#if X\n",
    "\n#else\n",
    "\n#endif\n",
]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                [
                    "version",
                    "findings",
                    "count",
                    "file",
                    "command",
                    "arguments",
                    "directory",
                    *baseline.Entry._fields,
                ]
            ),
            inner,
        )
    ),
)


def soup(*words):
    return st.lists(st.sampled_from([*MARKS, *words]) | st.text(max_size=2), max_size=40).map(
        "".join
    )


@st.composite
def mangled(draw, suffix):
    sources = [
        text.decode() for c in CASES for name, text in c.files.items() if name.endswith(suffix)
    ]
    text = draw(st.sampled_from(sources))
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        text = (
            text[:start]
            + draw(st.sampled_from(["", *MARKS]))
            + text[start + draw(st.integers(0, 30)) :]
        )
    return text


@pytest.mark.parametrize("lexical", [python_lexical, cpp_lexical])
@settings(max_examples=EXAMPLES)
@given(text=soup("# lintlife: ", "// lintlife:", "ignore", "-file", "[a, b]", "f"))
def test_a_suppression_is_where_its_location_says(lexical, text):
    for found in suppressions.parse("a", text, lexical.comments(text)):
        line = text.split("\n")[found.location.line - 1]
        assert line[found.location.column - 1 :].startswith("lintlife:")


@settings(max_examples=EXAMPLES)
@given(
    soup(
        "struct A", "template<", "namespace n", "static int x", "operator", "new", "#define M", "f"
    )
)
def test_the_outline_keeps_offsets(text):
    source = Source("a.cc", text)
    assert len(source.code) == len(text)
    for found in (*source.outline.bodies, *source.outline.records, *source.outline.variables):
        assert 0 <= found.name.start <= found.name.stop <= len(text) + 1


@pytest.mark.parametrize(("suffix", "language"), [(".py", Language.PYTHON), (".cc", Language.CPP)])
@settings(max_examples=EXAMPLES)
@given(data=st.data())
def test_the_screens_bear_with_mangled_code(tmp_path, suffix, language, data):
    path = tmp_path / f"a{suffix}"
    # The real headers would take most of the time, and are not what is being tested.
    path.write_text(data.draw(mangled(suffix)).replace("#include <", "#include <absent/"))
    session = Session(str(tmp_path), Flags())
    rules = session.rules_for(Target(str(path), language))
    front = front_end(session.project_for(str(path)), language)
    assert set(front.screen(str(path), rules)) <= set(rules)
    assert set(front.narrow(str(path), rules) or ()) <= {rule.name for rule in rules}


@settings(max_examples=EXAMPLES)
@given(
    soup(
        "cl.exe ",
        "-I",
        "/I",
        "-D",
        "-include ",
        "-Xclang ",
        "-fplugin=x",
        "@f",
        "-std=",
        "c++17",
        "-o ",
    )
)
def test_a_compile_command_yields_only_harmless_flags(command):
    words = compile_flags.split(command, compile_flags.is_msvc(command))
    for flag in compile_flags.parsing_flags(words, "/build", lambda _: command):
        assert flag.name in ("-I", "-D", "-include", "-std=", "-fms-extensions")
        assert len(flag.arguments) == 1 or os.path.isabs(flag.value)


@settings(max_examples=EXAMPLES)
@given(JSON)
def test_any_compile_database_is_read_or_refused(tmp_path, document):
    (tmp_path / "compile_commands.json").write_text(json.dumps(document))
    path = str(tmp_path / "a.cc")
    front = front_end(Session(str(tmp_path), Flags()).project_for(path), Language.CPP)
    assert len(front.warnings()) == (not isinstance(document, list))
    assert front.describe(path)


@settings(max_examples=EXAMPLES)
@given(JSON.map(lambda document: json.dumps(document).encode()) | st.binary())
def test_any_baseline_is_read_or_refused(data):
    try:
        assert all(count > 0 for count in baseline.parse(data).values())
    except ValueError as refusal:
        assert "the baseline" in str(refusal)


@settings(max_examples=EXAMPLES)
@given(st.dictionaries(st.builds(baseline.Entry), st.integers(1, 9)))
def test_a_baseline_survives_a_round_trip(entries):
    assert baseline.parse(baseline.serialize(Counter(entries))) == entries
