"""Look-up, types and overloads from declarations alone, without libclang."""

import pytest

from lintlife.cpp.domains.handles import Handles
from lintlife.cpp.types.model import Form
from lintlife.cpp.types.program import Program
from lintlife.engine.run import Options, Run
from lintlife.engine.workers import IN_PROCESS
from lintlife.project.settings import Flags


def program_of(workspace, files):
    workspace.write(files)
    path = str(workspace.root / "a.cc")
    run = Run(["a.cc"], Flags(), Options(jobs=IN_PROCESS, cache=False))
    return Program(run._session.project_for(path), path)


def spell(found):
    if found.is_indirect:
        return spell(found.arguments[0]) + ("*" if found.form is Form.POINTER else "&")
    given = ", ".join(map(spell, found.arguments))
    return (found.name or "?") + (f"<{given}>" if given else "")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("struct T {}; namespace a { struct T {}; void f(T x) { probe(x); } }", "a::T"),
        ("struct T {}; void f(int x) { { T x; } probe(x); }", "int"),
        ("struct T {}; struct K { typedef T* I; I m; void f(); }; void K::f() { probe(m); }", "T*"),
        ("typedef struct T T; struct T { long n; }; void f(T* t) { probe(t->n); }", "long"),
        ("namespace p = pybind11; void f(p::dict d) { probe(d.attr(0)); }", "pybind11::object"),
        ("using namespace nanobind; void f(object o) { probe(o); }", "nanobind::object"),
        (
            "template <class T> struct B { T v; }; struct D : B<char> {};"
            "void f(D d) { probe(d.v); }",
            "char",
        ),
        ("template <class T> T* id(T v); void f(long n) { auto p = id(n); probe(p); }", "long*"),
        ("template <class T> using V = std::vector<T>; void f(V<int> v) { probe(v[0]); }", "int"),
        ("struct T {}; int g(int); T g(T); void f(T t) { probe(g(t)); }", "T"),
        ("void f() { probe(std::make_unique<int>()); }", "std::unique_ptr<int>"),
        ("struct A : B {}; struct B : A {}; void f(A a) { probe(a.absent); }", "?"),
        ("void f() { auto x = x; probe(x); }", "?"),
    ],
)
def test_the_type_of_an_expression(workspace, code, expected):
    program = program_of(workspace, {"a.cc": code})
    (probe,) = program.tree.calls_to("probe")
    assert spell(program.types.of(probe.arguments[0])) == expected


def test_a_template_that_holds_itself_with_ever_new_arguments_has_an_end(workspace):
    code = """
        #include <pybind11/pybind11.h>
        template <class A, class B> struct Both { typedef A type; };
        template <class T> struct L {};
        template <class T> struct R {};
        template <class T> struct Traits {
            typedef typename Both<
                typename Traits<L<T>>::Index, typename Traits<R<T>>::Index,
                typename Traits<T*>::Index, typename Traits<L<T*>>::Index,
                typename Traits<R<T*>>::Index, typename Traits<T**>::Index>::type Index;
        };
        template <class T> struct Tree { Tree<L<T>> left; Tree<R<T>> right; };
        struct Holder { Tree<int> tree; Traits<int>::Index index; pybind11::object held; };
        void f(Holder holder) { probe(holder); }
    """
    program = program_of(workspace, {"a.cc": code})
    (probe,) = program.tree.calls_to("probe")
    owned = Handles(program).of(program.types.of(probe.arguments[0]))
    assert [part.name for part in owned.parts] == ["held"]


def test_a_call_reaches_its_overload_in_another_file(workspace):
    files = {
        "a.cc": '#include "k.h"\nvoid f(K* k, Item item) { k->add(item); }\n',
        "k.h": "struct Item {};\nstruct K { void add(int); void add(const Item&); };\n",
        "other.cc": "struct Item {};\nstruct L { void add(const Item&) {} };\n",
        "parts.cc": '#include "k.h"\nvoid K::add(int) {}\nvoid K::add(const Item&) {}\n',
    }
    program = program_of(workspace, files)
    (callee,) = program.calls.definitions(*program.tree.calls_to("add"))
    assert (callee.locate().path, callee.locate().line) == (str(workspace.root / "parts.cc"), 3)


def test_a_long_chain_of_calls(workspace):
    code = "struct K { K& add(); }; void f(K k) { probe(k" + ".add()" * 600 + "); }"
    program = program_of(workspace, {"a.cc": code})
    assert spell(program.types.of(program.tree.calls_to("probe")[0].arguments[0])) == "K"


@pytest.mark.parametrize(
    ("folder", "is_read"),
    [("libs/pybind11/include", False), ("pybind11-2.13.1/include", False), ("include", True)],
)
def test_a_copy_of_a_binding_library_is_left_to_the_facts(workspace, folder, is_read):
    files = {
        "a.cc": "#include <pybind11/pybind11.h>\nvoid f() { helper(); }\n",
        f"{folder}/pybind11/pybind11.h": "inline void helper() {}\n",
    }
    program = program_of(workspace, files)
    assert bool(program.calls.definitions(*program.tree.calls_to("helper"))) == is_read
