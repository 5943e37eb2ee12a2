"""Comments and doc strings change neither how C++ is read, nor what is found in it."""

import pytest

from lintlife.cpp.syntax.tree import parse

LEAK = """#include <pybind11/pybind11.h>
struct Note {};
pybind11::object fresh() { return pybind11::cast(new Note); }
"""


def test_words_leave_out_literals():
    tree = parse("main.cc", 'auto a = "atexit"; auto b = R"(a "Python" capsule)"; // join\n')
    assert tree.words.isdisjoint({"atexit", "Python", "capsule", "join"})
    assert len(list(tree.strings("atexit"))) == 1
    assert not any(tree.strings("Python"))


@pytest.mark.parametrize("comment", ["", "// why\n", "// a long story, line after line\n" * 12])
def test_a_comment_does_not_hide_an_unknown_macro_from_its_repair(comment):
    tree = parse("main.cc", f"struct A {{\n  DECLARE_ALL\n{comment}  public: int size;\n}};\n")
    assert not tree.root.raw.has_error
    assert [member.identifier for member in tree.records[0].members] == ["size"]


def test_the_cache_sees_a_word_leave_its_string(workspace):
    def levels(other):
        workspace.write({"main.cc": LEAK, "other.cc": other})
        result = workspace.check("main.cc", cache=True, min_confidence="low")
        return [finding.confidence for finding in result.findings]

    assert levels('auto note = "PYBIND11_DECLARE_HOLDER_TYPE(T, Ref<T>)";\n') == ["high"]
    assert levels("PYBIND11_DECLARE_HOLDER_TYPE(T, Ref<T>);\n") == ["low"]
