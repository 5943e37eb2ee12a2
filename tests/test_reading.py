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
        ("a.c", "_Atomic(int) count;"),
        ("a.cc", "if consteval { Py_DECREF(list); } if !consteval { n++; } else { return NULL; }"),
        ("a.cc", "struct A { int get(this const A& self) { return 1; } };"),
        ("a.cc", "n = a.operator int() + p->operator const char*()[0]; g(&A::operator B, 1);"),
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
