"""Inputs of any size, to see that ten times as much costs about ten times as long."""

from collections.abc import Callable

from timing import Cost, Scratch, lintlife, row

Files = dict[str, str]
_PYBIND11 = "#include <pybind11/pybind11.h>\nnamespace py = pybind11;\n"


def repeated(text: str, count: int) -> str:
    return "".join(text.replace("@", str(number)) for number in range(count))


def bound_functions(count: int) -> Files:
    functions = repeated("int f@(int x) { return x + @; }\n", count)
    bindings = repeated('  m.def("f@", &f@, py::arg("x"));\n', count)
    return {"m.cc": f"{_PYBIND11}{functions}PYBIND11_MODULE(m, m) {{\n{bindings}}}\n"}


def chained_methods(count: int) -> Files:
    methods = repeated("  Part& get@() { return part; }\n", count)
    chain = repeated('    .def("get@", &Whole::get@, py::return_value_policy::copy)\n', count)
    classes = f"struct Part {{ int size; }};\nstruct Whole {{\n  Part part;\n{methods}}};\n"
    module = f'PYBIND11_MODULE(m, m) {{\n  py::class_<Whole>(m, "Whole")\n{chain};\n}}\n'
    return {"m.cc": _PYBIND11 + classes + module}


def c_functions(count: int) -> Files:
    function = (
        "static PyObject *f@(PyObject *self, PyObject *arg) {\n"
        "  PyObject *bytes = PyObject_Bytes(arg);\n  if (!bytes) return NULL;\n"
        "  long size = PyBytes_Size(bytes);\n  Py_DECREF(bytes);\n"
        "  return PyLong_FromLong(size);\n}\n"
    )
    table = repeated('{"f@", f@, METH_O, NULL},\n', count)
    methods = f"static PyMethodDef methods[] = {{{table}{{NULL}}}};\n"
    return {"m.c": f"#include <Python.h>\n{repeated(function, count)}{methods}"}


_STORE = "def add@(key):\n    data = [key]\n    HOOKS.append(lambda: data)\n"


def python_functions(count: int) -> Files:
    return {"hooks.py": "HOOKS = []\n" + repeated(_STORE, count)}


def files(count: int) -> Files:
    view = "import bus\nclass View@:\n    def __init__(self):\n        bus.listen(self.draw)\n"
    view += "    def draw(self): ...\n"
    source = '#include "part.h"\nstatic Part part@;\nint size@() { return part@.size; }\n'
    made = {"bus.py": "HOOKS = []\ndef listen(hook):\n    HOOKS.append(hook)\n"}
    made["part.h"] = "struct Part { int size; };\n"
    for number in map(str, range(count // 2)):
        made[f"view{number}.py"] = view.replace("@", number)
        made[f"part{number}.cc"] = source.replace("@", number)
    return made


INPUTS: dict[str, Callable[[int], Files]] = {
    "bound functions": bound_functions,
    "methods bound in one chain": chained_methods,
    "C functions": c_functions,
    "Python functions that store into one global": python_functions,
    "files": files,
}


def growth(scratch: Scratch, count: int) -> None:
    def cost(made: Files) -> Cost:
        (folder := scratch.fresh()).mkdir()
        for name, text in made.items():
            (folder / name).write_text(text)
        return lintlife(folder, scratch.fresh(), "--min-confidence=low")

    for title, make in INPUTS.items():
        row(f"{count} {title}", few := cost(make(count)))
        row(f"  {10 * count} of them", cost(make(10 * count)), few, "that")
