"""What reads a user's files, on text that nobody would write."""

import json
import os
from collections import Counter

import pytest
from casefiles import CASES
from hypothesis import given, settings
from hypothesis import strategies as st

from lintlife import Confidence
from lintlife.core.language import Language
from lintlife.cpp.setup import compile_flags
from lintlife.cpp.syntax import directives as cpp_lexical
from lintlife.engine import baseline, suppressions
from lintlife.engine.languages import front_end
from lintlife.engine.run import Options, Run
from lintlife.engine.session import Session
from lintlife.engine.workers import IN_PROCESS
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
    for found in suppressions.parse("a", text, lexical.comments(text), lexical.masked(text)):
        line = text.split("\n")[found.location.line - 1]
        assert line[found.location.column - 1 :].startswith("lintlife:")


@pytest.mark.parametrize("suffix", [".py", ".cc"])
@settings(max_examples=EXAMPLES // 2)
@given(data=st.data())
def test_mangled_code_meets_no_bug_and_loses_nothing_to_the_screen(workspace, suffix, data):
    def run(screen):
        options = Options(jobs=IN_PROCESS, cache=False, screen=screen)
        return Run(["."], Flags(min_confidence=Confidence.LOW), options).execute()

    # The real headers would take most of the time, and are not what is being tested.
    text = data.draw(mangled(suffix)).replace("#include <", "#include <absent/")
    workspace.write({f"a{suffix}": text.encode()})
    result = run(screen=False)
    assert result.internal_errors == ()
    assert run(screen=True).findings == result.findings
    lines = text.split("\n")
    for at in (at for finding in result.findings for at in finding.locations):
        assert at.column <= len(lines[at.line - 1])
        assert at.end_column <= len(lines[at.end_line - 1]) + 1


WORDS = {
    "-I inc": [("-I", "/build/inc")],
    "-I/usr/x": [("-I", "/usr/x")],
    "'-DA=b c'": [("-D", "A=b c")],
    "-std=c++17": [("-std=", "c++17")],
    "-include a.h": [("-include", "/build/a.h")],
    "-o -Iout": [],
    "-fplugin=x.so": [],
    "-Xclang -load -Xclang -Ix.so": [],
    "-MF -Ddeps": [],
    "-std=none": [],
}


@settings(max_examples=EXAMPLES)
@given(st.lists(st.sampled_from(sorted(WORDS)), max_size=8), soup("-I", "-D", "-Xclang ", "@f"))
def test_a_compile_command_yields_its_parsing_flags_whatever_follows(parts, junk):
    words = compile_flags.split(" ".join(["c++", "-c", "a.cc", *parts]), windows=False)
    expected = [flag for part in parts for flag in WORDS[part]]
    assert compile_flags.parsing_flags(words, "/build", lambda _: "") == expected
    words += compile_flags.split(junk, windows=False)
    assert compile_flags.parsing_flags(words, "/build", lambda _: junk)[: len(expected)] == expected


@settings(max_examples=EXAMPLES // 2)
@given(st.lists(JSON, max_size=3))
def test_junk_in_a_compile_database_does_not_cost_a_good_entry(tmp_path, junk):
    good = {"file": "a.cc", "directory": str(tmp_path), "command": "c++ -DKEPT a.cc"}
    (tmp_path / "compile_commands.json").write_text(json.dumps([*junk, good]))
    (tmp_path / "a.cc").touch()
    path = str(tmp_path / "a.cc")
    front = front_end(Session(str(tmp_path), Flags()).project_for(path), Language.CPP)
    assert not front.warnings([])
    assert any("-DKEPT" in line for line in front.describe(path))


@settings(max_examples=EXAMPLES)
@given(st.sampled_from(["count", *baseline.Entry._fields]), JSON)
def test_a_changed_baseline_entry_is_read_as_written_or_refused(key, value):
    row = {"path": "a.py", "rule": "r", "symbol": "f", "fingerprint": "0", "count": 1, key: value}
    data = json.dumps({"version": 1, "findings": [row]}).encode()
    if (type(value) is int and value > 0) if key == "count" else isinstance(value, str):
        assert baseline.parse(data) == {tuple(row.values())[:4]: row["count"]}
    else:
        with pytest.raises(ValueError, match=r"the baseline is damaged \(entry 1"):
            baseline.parse(data)


@settings(max_examples=EXAMPLES)
@given(st.integers(min_value=0), st.binary(max_size=3))
def test_a_baseline_that_was_cut_short_is_refused(length, tail):
    whole = baseline.serialize(Counter([baseline.Entry("a.py", "r", "f", "0")]))
    with pytest.raises(ValueError, match="the baseline is damaged"):
        baseline.parse(whole[: length % whole.rindex(b"]")] + tail)


@settings(max_examples=EXAMPLES)
@given(st.dictionaries(st.builds(baseline.Entry), st.integers(1, 9)))
def test_a_baseline_survives_a_round_trip(entries):
    assert baseline.parse(baseline.serialize(Counter(entries))) == entries
