"""What the reference rules promise beyond their cases."""

from lintlife.cpp.domains.references.execution import analysis
from lintlife.engine.run import Options, Run
from lintlife.engine.workers import IN_PROCESS
from lintlife.project.settings import Flags

LEAK = "#include <Python.h>\nvoid f(PyObject *o) { PyObject_Str(o); }\n"


def optional_references(count):
    """A function with 2**count paths, which leaks only `x0`."""
    names = [f"x{n}" for n in range(count)]
    made = "".join(f"  PyObject *{name} = flip() ? PyObject_Str(o) : NULL;\n" for name in names)
    released = "".join(f"  Py_XDECREF({name});\n" for name in names[1:])
    return f"#include <Python.h>\nvoid f(PyObject *o) {{\n{made}{released}}}\n"


def check(workspace, text):
    workspace.write({"main.c": text})
    options = Options(jobs=IN_PROCESS, cache=False)
    return Run(["."], Flags(select=("reference-leak",)), options).execute()


def test_independent_pointers_are_followed_past_the_bound(workspace):
    result = check(workspace, optional_references(14))
    assert ([f.location.line for f in result.findings], result.not_checked) == ([3], ())


def test_a_function_that_still_has_too_many_states_is_not_checked(workspace, monkeypatch):
    monkeypatch.setattr(analysis, "_MOST_STATES", 5)
    monkeypatch.setattr(analysis, "_STATES_A_STEP", 0)
    [gap] = check(workspace, optional_references(3)).not_checked
    assert (gap.line, gap.cause) == (2, "`f` has too many paths to follow")


def test_libclang_is_not_needed(workspace, monkeypatch):
    monkeypatch.setenv("LINTLIFE_LIBCLANG", str(workspace.root / "missing.so"))
    result = workspace.write({"main.c": LEAK}).check()
    assert ([f.rule for f in result.findings], result.not_checked) == (["reference-leak"], ())


def test_the_leaks_of_a_shared_macro_have_one_cause(workspace):
    header = "#include <Python.h>\n#define ADD(to, o) PyList_Append(to, PyObject_Str(o))\n"
    user = '#include "add.h"\nvoid f(PyObject *list) { ADD(list, list); }\n'
    workspace.write({"add.h": header, "a.c": user, "b.c": user, "c.c": LEAK})
    first, second, other = workspace.check().findings
    assert first.cause == second.cause != other.cause


def test_a_cached_result_follows_a_helper_in_another_file(workspace):
    caller = "#include <Python.h>\nvoid f(PyObject *o) { get(o); }\n"
    helper = "#include <Python.h>\nPyObject *get(PyObject *o) {{ return {}(o, 0); }}\n"
    workspace.write({"main.c": caller, "helper.c": helper.format("PyList_GetItem")})
    assert workspace.run("check", "main.c").returncode == 0
    workspace.write({"helper.c": helper.format("PySequence_Repeat")})
    assert "reference-leak" in workspace.run("check", "main.c").stdout
