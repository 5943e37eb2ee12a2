"""What the rules make of code that a parser lacks, cannot read, or sees only in another build."""

import pytest

LEAK = "reference-leak"


def outcome(workspace, files, *paths):
    """The findings and the sites that are not checked, by line."""
    result = workspace.write(files).check(*paths, min_confidence="low")
    findings = [(f.location.line, f.rule, f.confidence.name) for f in result.findings]
    return findings, sorted({gap.line for gap in result.not_checked})


def leaking(statement):
    """It leaks on line 3, and has the statement on line 5."""
    return f"""\
        #include <Python.h>
        static PyObject *f(PyObject *self, PyObject *arg) {{
          PyObject *list = PySequence_List(arg);
          int n = 1; if (!list) return NULL;
          {statement}
          return PyLong_FromSsize_t(PyList_GET_SIZE(list));
        }}
        static PyMethodDef methods[] = {{{{"f", f, METH_O, NULL}}, {{NULL}}}};
        """


@pytest.mark.parametrize(
    ("path", "statement"),
    [
        ("a.c", "typeof(n) m = n; __typeof__(*arg) *p = (__typeof__(self->ob_type))arg;"),
        ("a.c", "switch (n) { case 1 ... 3: break; case 'a' ... 'z': n++; }"),
        ("a.c", "static void *table[] = {&&next}; goto *table[0]; next: ;"),
        ("a.c", "const char *decltype = name(arg); if (decltype) n++;"),
        ("a.c", "if (n) STMT_START { int m; m = Py_SIZE(list); } STMT_END; else n++;"),
        ("a.c", "_Atomic(int) count;"),
        ("a.cc", "if consteval { Py_DECREF(list); } if !consteval { n++; } else { return NULL; }"),
        ("a.cc", "struct A { int get(this const A& self) { return 1; } };"),
        ("a.cc", "n = a.operator int() + p->operator const char*()[0]; g(&A::operator B, 1);"),
        ("a.cc", "try { g(); } HANDLE_ERRORS(nullptr);"),
        ("a.cc", "switch (0) case 0: default: if (n) {} else n++;"),
    ],
)
def test_valid_code_that_the_grammar_lacks_is_checked(workspace, path, statement):
    assert outcome(workspace, {path: leaking(statement)}) == ([(3, LEAK, "HIGH")], [])


def test_a_computed_goto_reaches_only_labels_whose_address_is_taken(workspace):
    source = leaking("void *to = &&done; goto *to; done: Py_DECREF(list); return NULL; other: ;")
    assert outcome(workspace, {"a.c": source}) == ([], [])


def test_the_parameters_of_a_knr_definition_are_in_the_order_of_its_list(workspace):
    source = """\
        #include <Python.h>
        static void drop(unused, kept, dropped)
            PyObject *dropped, *kept;
        {
            Py_DECREF(dropped);
        }
        void f(arg) PyObject *arg; {
            PyObject *first = PyObject_Str(arg);
            if (!first) return;
            PyObject *second = PyObject_Repr(arg);
            if (second) drop(0, first, second); else Py_DECREF(first);
        }
        """
    findings, gaps = outcome(workspace, {"a.c": source})
    assert ([finding[:2] for finding in findings], gaps) == ([(8, LEAK)], [])


def test_adjacent_template_strings_are_read(workspace):
    source = """\
        x = (t"a {1}"
             Rt'b {2}')
        REGISTRY = {}
        class Session:
            def __del__(self):
                REGISTRY.clear()
        """
    assert outcome(workspace, {"a.py": source}) == ([(6, "del-mutates-global", "HIGH")], [])


@pytest.mark.parametrize(
    "statement",
    [
        "n = va_arg(ap, unsigned long) + (va_arg(ap, PyObject **) != 0);",
        "COMPARE(n, <=, 2); FAULT(, n, , 1,);",
        "char **a = PyMem_New(Row *, Py_SIZE(arg)); PyMem_Resize(a, PyObject *, n);",
        "report(n of 3);",
        "n = 1 +* / 2;",
        "if (n) n n n; else n++;",
        "each (n in 1 to 3) { n++; }",
    ],
)
def test_an_error_that_names_no_object_changes_nothing(workspace, statement):
    assert outcome(workspace, {"a.c": leaking(statement)}) == ([(3, LEAK, "HIGH")], [])


@pytest.mark.parametrize("statement", ["keep(list as global);", "list list list;", "n = @list @;"])
def test_an_object_that_unread_code_names_is_not_checked(workspace, statement):
    assert outcome(workspace, {"a.c": leaking(statement)}) == ([], [5])


def test_the_other_objects_of_its_function_are_checked(workspace):
    assert outcome(workspace, {"a.c": leaking("keep(self as global);")}) == (
        [(3, LEAK, "HIGH")],
        [5],
    )


@pytest.mark.parametrize(
    "statement",
    [
        "if (n is odd) { Py_DECREF(list); return NULL; }",
        "set(n to 1); if (n) { Py_DECREF(list); return NULL; }",
        "n = 1 @ 2 @ n; if (n) { Py_DECREF(list); return NULL; }",
    ],
)
def test_a_path_that_turns_on_unread_code_is_low(workspace, statement):
    assert outcome(workspace, {"a.c": leaking(statement)}) == ([(3, LEAK, "LOW")], [])


@pytest.mark.parametrize("statement", ["unless (n, n is 1, goto out);", "n = ) 3;"])
def test_an_error_that_may_hide_the_flow_leaves_its_function_not_checked(workspace, statement):
    assert outcome(workspace, {"a.c": leaking(statement)}) == ([], [5])


def test_a_body_whose_head_is_not_recognised_is_not_checked(workspace):
    source = "#include <Python.h>\nvoid f(o)PyObject *o;\n{ PyObject_Str(o); }\n"
    assert outcome(workspace, {"a.c": source}) == ([], [3])


@pytest.mark.parametrize(
    ("statement", "is_blamed"), [("KEEP(list as global);", True), ("list = = NULL;", False)]
)
def test_a_macro_is_blamed_only_if_there_is_one(workspace, statement, is_blamed):
    gap, *_ = workspace.write({"a.c": leaking(statement)}).check().not_checked
    assert ("macro" in gap.remedy, "`KEEP`" in gap.remedy) == (is_blamed, is_blamed)


def test_a_guard_in_unread_code_is_not_checked(workspace):
    source = """\
        #include <pybind11/pybind11.h>
        void run(PyObject* o) {
          pybind11::gil_scoped_release unlocked @ 1;
          PyObject_Length(o);
        }
        """
    gaps = workspace.write({"a.cc": source}).check().not_checked
    assert "python-without-gil" in [gap.rule for gap in gaps]


def without_gil(opening, closing="#endif"):
    """The hazard is on line 4."""
    return f"""\
        #include <Python.h>
        void run(PyObject* o) {{ Py_BEGIN_ALLOW_THREADS
        {opening}
          PyObject_Length(o);
        {closing}
        Py_END_ALLOW_THREADS }}
        """


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("#ifdef FAST", "MEDIUM"),
        ("#if defined(FAST) && !defined(SAFE)", "MEDIUM"),
        ("#if PY_VERSION_HEX >= 0x030d0000", "MEDIUM"),
        ("#ifdef WITH_DEBUG", "LOW"),
        ("#if 0", None),
    ],
)
def test_a_hazard_of_another_build_rests_on_one_guess(workspace, condition, expected):
    findings = [(4, "python-without-gil", expected)] if expected else []
    assert outcome(workspace, {"a.cc": without_gil(condition)}) == (findings, [])


def test_a_branch_that_no_configuration_reaches_is_not_checked(workspace):
    assert outcome(workspace, {"a.cc": without_gil("#if BACKEND == 3")}) == ([], [4])


def test_another_build_sets_a_macro_for_all_of_its_branches(workspace):
    source = """\
        #include <Python.h>
        void run(PyObject* o) {
        #ifndef LOCKED
          PyThreadState* saved = PyEval_SaveThread();
        #endif
        #ifdef LOCKED
          PyObject_Length(o);
        #endif
        #ifndef LOCKED
          PyEval_RestoreThread(saved);
        #endif
        }
        """
    assert outcome(workspace, {"a.cc": source}) == ([], [])


def test_a_hazard_in_active_code_can_need_an_inactive_branch(workspace):
    source = """\
        #include <pybind11/pybind11.h>
        void run(PyObject* o) {
        #ifdef PARALLEL
          pybind11::gil_scoped_release unlocked;
        #endif
          PyObject_Length(o);
        }
        """
    assert outcome(workspace, {"a.cc": source}) == ([(6, "python-without-gil", "LOW")], [])


BOXING = """\
    #ifdef WITH_PYTHON
    #include <Python.h>
    inline PyObject* box(double value) { return PyFloat_FromDouble(value); }
    #endif
    """


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [("#ifdef WITH_PYTHON", "#endif", "MEDIUM"), ("#define WITH_PYTHON", "", "HIGH")],
)
def test_a_helper_under_a_build_macro_is_read(workspace, first, last, expected):
    source = f"""\
        {first}
        #include "boxing.h"
        PyObject* row(PyObject* table) {{
          PyObject* key = box(0.5);
          return key ? PyObject_GetItem(table, key) : nullptr;
        }}
        {last}
        """
    assert outcome(workspace, {"a.cc": source, "boxing.h": BOXING}) == ([(4, LEAK, expected)], [])


@pytest.mark.parametrize("call", ["forward(value)", "box(value)"])
@pytest.mark.parametrize(
    ("other", "findings"),
    [("PyFloat_FromDouble(v)", [(11, LEAK, "HIGH")]), ("PyTuple_GET_ITEM(cache, v)", [])],
)
def test_overloads_give_a_new_reference_if_they_agree(workspace, call, other, findings):
    source = f"""\
        #include <Python.h>
        template <class T> struct Boxer {{ static PyObject* convert(T); }};
        template <> PyObject* Boxer<long>::convert(long v) {{ return PyLong_FromLong(v); }}
        template <> PyObject* Boxer<int>::convert(int v) {{ return {other}; }}
        template <class T> auto forward(T v) -> decltype(Boxer<T>::convert(v)) {{
          return Boxer<T>::convert(v);
        }}
        PyObject* box(long v) {{ return PyLong_FromLong(v); }}
        PyObject* box(int v) {{ return {other}; }}
        template <class T> PyObject* row(PyObject* table, T value) {{
          PyObject* key = {call};
          return key ? PyObject_GetItem(table, key) : nullptr;
        }}
        """
    assert outcome(workspace, {"a.cc": source}) == (findings, [])
