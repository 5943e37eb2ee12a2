"""Prepared text, the syntax tree and the flow graph of C and C++, without any rule."""

from textwrap import dedent

import pytest

from lintlife.cpp.syntax.grammar import Reparser, parse_code
from lintlife.cpp.syntax.graphs import graph_of
from lintlife.cpp.syntax.operands import evaluated
from lintlife.cpp.syntax.preprocessor import Configuration
from lintlife.cpp.syntax.tree import parse
from lintlife.engine.registry import builtin_facts
from lintlife.flow.graph import Kind
from lintlife.flow.printer import render


def tree(text, path="a.cc", **configuration):
    return parse(path, dedent(text), Configuration(library=builtin_facts().macros, **configuration))


def prepared(text, **configuration):
    return "".join(tree(text, **configuration).prepared.text.split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#define A B + A\n#define B 1\nA", "1+A"),
        ("#define F(x, y) y x\nF((a, b), c) F", "c(a,b)F"),
        ("#define G F\n#define F(x) [x]\nG(1) F(F(2))", "[1][[2]]"),
        (
            '#define S(x) #x\n#define C(a, b) a##b\nS("q") C(x, 1) C(, y) "S(1)"',
            r'"\"q\""x1y"S(1)"',
        ),
        ("#define V(f, ...) f(0, ##__VA_ARGS__)\nV(a) V(b, 1, 2)", "a(0)b(0,1,2)"),
        ("#define O(...) f(0 __VA_OPT__(,) __VA_ARGS__)\nO() O(1)", "f(0)f(0,1)"),
        ("A\n#define A 1 /* one\n */ + \\\n 2\nA\n#undef A\nA", "A1+2A"),
        ("#if 0\na\n#elif defined(X) || 2 * 3 > 0x5\nb\n#else\nc\n#endif", "b"),
        ("#if UNKNOWN(1, 2)\na\n#if 1\nb\n#endif\n#else\nc\n#endif", "c"),
        ("#if PY_MAJOR_VERSION >= 3 && PY_VERSION_HEX >= 0x03090000\na\n#endif", "a"),
        ("#define F(x) x\nF(\n#ifdef X\na\n#else\nb\n#endif\n)", "b"),
        ("#define F(x) x\nF(never closed", "F(neverclosed"),
    ],
)
def test_prepared_text(text, expected):
    assert prepared(text) == expected


def test_a_macro_that_doubles_itself_is_left_alone():
    doubling = "".join(f"#define M{n} M{n + 1} M{n + 1}\n" for n in range(40))
    assert prepared(doubling + "M0") == "M0"


BRANCHES = """\
#ifdef FAST
a
#else
b
#endif
#if PY_VERSION_HEX < 0x03000000
c
#elif PY_VERSION_HEX >= 0x030d0000
d
#endif
"""


def test_inactive_branches_name_the_macros_that_a_build_can_set():
    assert [(branch.condition, branch.macros) for branch in tree(BRANCHES).inactive] == [
        ("#ifdef FAST", ("FAST",)),
        ("#if PY_VERSION_HEX < 0x03000000", ()),
        ("#elif PY_VERSION_HEX >= 0x030d0000", ("PY_VERSION_HEX",)),
    ]


def test_a_caller_can_choose_the_branches():
    assert prepared(BRANCHES, defines=("FAST 1",)) == "a"
    assert prepared(BRANCHES, skipped=((3, 5), (6, 8))) == "ad"
    assert prepared(BRANCHES, assumed=tree(BRANCHES).inactive[2].obstacles) == "bd"


def test_positions_lead_back_through_macros():
    found = tree("""\
        #define CHECK(x) if (!(x)) fail()
        void A::f() { /* é */ CHECK(make(1,
            2)); last(); }
        """)
    make, fail, last = found.functions[0].calls
    places = [
        (p.line, p.column, p.end_line, p.end_column)
        for p in map(type(make).locate, (make, fail, last))
    ]
    assert places == [(2, 29, 3, 7), (2, 23, 3, 8), (3, 10, 3, 16)]
    assert (make.macro, fail.macro) == ("", "CHECK")
    assert (make.normalized(), make.symbol()) == ("make(1,2)", "A::f")
    assert (str(make), str(fail)) == ("make(1, 2)", "fail()")
    assert found.on_line(3, "last") == last.name
    assert found.calls_to("make") == [make]


def test_declarations():
    found = tree("""\
        namespace n { template <class T> struct Box : Base<T> {
          ~Box() {} operator bool() const { return true; }
          static T *first = nullptr, second{2};
        }; }
        typedef struct { PyObject_HEAD PyObject *name; } Thing;
        static py::object cache = load(), (*hook)(int), prototype(int);
        PYBIND11_MODULE(demo, m) { Guard guard(m); m.def<int>("f" "g", [](Box<int> &b) {}); }
        """)
    box, thing = found.records
    assert (box.qualified, box.generics, [b.text for b in box.bases]) == (
        "n::Box",
        ("T",),
        ["Base<T>"],
    )
    assert [(v.identifier, v.pointers, v.initializer.text) for v in box.members] == [
        ("first", 1, "nullptr"),
        ("second", 0, "{2}"),
    ]
    assert (thing.identifier, thing.members[1].symbol()) == ("Thing", "Thing")
    assert [v.identifier for v in found.variables] == ["cache", "hook"]
    destructor, conversion, module = found.functions
    assert (destructor.owner, destructor.identifier) == ("Box", "~Box")
    assert conversion.identifier == "operator bool"
    assert [(v.identifier, v.arguments[0].text) for v in module.locals] == [("guard", "m")]
    [call] = module.calls
    assert (call.receiver.text, call.identifier, call.generics[0].text) == ("m", "def", "int")
    assert (call.arguments[0].string, call.symbol()) == ("fg", "PYBIND11_MODULE")
    assert module.lambdas[0].parameters[0].is_reference


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.c", "void f(int class) { int new = g(class, this); new++; }"),
        ("a.c", "void f() { double complex z; if (not g(z)) return; }"),
        ("a.h", "void f() { PyObject *new = g(template); if (!new) return; }"),
        ("a.c", "void f() { g(va_arg(list, char *)); x = MAKE(T *); end: }"),
        ("a.c", "void f() { Py_BEGIN_ALLOW_THREADS g(); Py_END_ALLOW_THREADS }"),
        ("a.c", "static SOME_API int OTHER_CALL f() { UNKNOWN_LOCK\n if (a) g(); }"),
        ("a.cc", "void f() { g((int (A::*)(int) const) &A::h); (a->*b)(); p.operator->(); }"),
        ("a.cu", "__global__ void f(T t = {}) { g<<<1, 2>>>(); }"),
    ],
)
def test_what_the_grammar_lacks_is_repaired(path, text):
    [function] = tree(text, path).functions
    assert (function.identifier, function.error) == ("f", None)
    assert "g" in [call.identifier for call in function.calls]


def test_an_error_stays_in_its_function():
    broken, sound = tree("void f() { a = = 1; }\nvoid g() { b(); }").functions
    assert (broken.error.locate().line, sound.error) == (1, None)


GRAPHS = {
    "while ((x = next())) use(x);": """
        entry -> 1
        1: test x = next() -> true 2, false return
        2: use(x) -> 1
    """,
    "if (a && !(b || c)) x(); else y();": """
        entry -> 1
        1: test a -> true 2, false 5
        2: test b -> true 5, false 3
        3: test c -> true 5, false 4
        4: x() -> return
        5: y() -> return
    """,
    "v = a ? b() : c(); return a || d;": """
        entry -> 1
        1: test a -> true 2, false 3
        2: b() -> 4
        3: c() -> 4
        4: v = a ? b() : c() -> 5
        5: test a -> true 7, false 6
        6: test d -> true 7, false 7
        7: return a || d; -> return
    """,
    "for (int i = 0; i < n; i++) { Lock l; if (a) continue; if (b) break; }": """
        entry -> 1
        1: i -> 2
        2: test i < n -> true 3, false return
        3: l -> 4
        4: test a -> true 5, false 7
        5: continue; -> 6
        6: leave l -> 11
        7: test b -> true 8, false 10
        8: break; -> 9
        9: leave l -> return
        10: leave l -> 11
        11: i++ -> 2
    """,
    "do { a(); } while (0); while (1) { if (b) abort(); }": """
        entry -> 1
        1: a() -> 2
        2: test b -> true 3, false 2
        3: abort()
    """,
    "Outer o; { Inner i; if (a) goto end; } b(); end: c();": """
        entry -> 1
        1: o -> 2
        2: i -> 3
        3: test a -> true 4, false 5
        4: goto end; -> 9
        5: leave i -> 6
        6: b() -> 7
        7: c() -> 8
        8: leave o -> return
        9: leave i -> 7
    """,
    "switch (k) { case 1: a(); default: b(); break; case 2: ; }": """
        entry -> 1
        1: k -> 2
        2: test case 1: a(); -> true 4, false 3
        3: test case 2: ; -> true return, false 5
        4: a() -> 5
        5: b() -> 6
        6: break; -> return
    """,
    "try { Lock l; a(); } catch (E &) { throw; } b();": """
        entry -> 1
        1: l -> 2
        2: a() -> 4, raise 3
        3: leave l -> 5
        4: leave l -> 7
        5: test catch (E &) { throw; } -> true 6, false unwind
        6: throw; -> raise unwind
        7: b() -> return
    """,
}


@pytest.mark.parametrize("body", GRAPHS)
def test_graph(body):
    graph = graph_of(tree(f"void f() {{ {body} }}").functions[0], ("abort",))
    assert render(graph, str).strip() == dedent(GRAPHS[body]).strip()


def test_a_call_is_found_at_the_step_that_evaluates_it():
    [function] = tree("void f() { T v(1, a()); g(b() && c()); }").functions
    steps = [n.syntax for n in graph_of(function).nodes if n.kind in (Kind.STEP, Kind.TEST)]
    found = [step.text for call in function.calls for step in steps if call in evaluated(step)]
    assert found == ["v", "g(b() && c())", "b()", "c()"]


def test_a_repaired_text_is_parsed_as_a_fresh_one_would_be():
    code = "".join(f"int f{n}(int x) {{\n  return x @ {n};\n}}\n" for n in range(60))
    reparser, versions = (
        Reparser(),
        [code, code.replace("@", "+", 7), code.replace("@", "\n"), "x;"],
    )
    roots = [reparser.parse(version) for version in versions]
    assert list(map(str, roots)) == [str(parse_code(version)) for version in versions]
