"""Small sources with one known hazard each, and their fixes."""

PINNED = """\
import weakref


class Spool:
    def __init__(self, file):
        self.file = file
        weakref.finalize(self, self.close)

    def close(self):
        self.file.close()
"""
PINNED_LINE, PINNED_RULE = 7, "finalize-pins-referent"
UNPINNED = PINNED.replace("self, self.close", "self, file.close")
SUPPRESSED = PINNED.replace("close)\n", f"close)  # lintlife: ignore[{PINNED_RULE}]: wanted\n", 1)

ARENA_HEADER = """\
#pragma once
void* operator new(decltype(sizeof 0), void* place) noexcept;
struct Arena {
  template <class T> T* make() {
    used += sizeof(T);
    return new (page + used - sizeof(T)) T();
  }
  char page[4096];
  unsigned used = 0;
};
"""
OWNING_NODE = """\
#pragma once
struct Buffer {
  ~Buffer() { delete[] data; }
  char* data = new char[8];
};
struct Node {
  int id;
  Buffer buffer;
};
"""
PLAIN_NODE = OWNING_NODE.replace("  Buffer buffer;\n", "")
PLANNER = """\
#include "core/arena.h"
#include "core/node.h"
Node* plan(Arena& arena) { return arena.make<Node>(); }
"""
ARENA_RULE = "arena-skips-destructor"
ARENA_PROJECT = {
    "include/core/arena.h": ARENA_HEADER,
    "include/core/node.h": OWNING_NODE,
    "src/plan.cc": PLANNER,
}
ARENA_PLACE = ("src/plan.cc", 3, ARENA_RULE)
ARENA_ALONE = (ARENA_HEADER + OWNING_NODE + PLANNER.splitlines()[-1] + "\n").replace(
    "#pragma once\n", ""
)
ARENA_ALONE_LINE = ARENA_ALONE.count("\n")

BRIDGE_PROJECT = {
    "page.py": """\
import demo


class Page:
    def __del__(self):
        demo.tidy()
""",
    "module.cc": """\
#include <Python.h>
static PyObject* table;
static PyObject* tidy(PyObject*, PyObject*) { PyDict_Clear(table); Py_RETURN_NONE; }
static PyMethodDef methods[] = {{"tidy", tidy, METH_NOARGS, nullptr}, {}};
PyMODINIT_FUNC PyInit_demo();
""",
}

BINDING = """\
#include <nanobind/nanobind.h>
namespace nb = nanobind;
struct Pen {};
struct Desk { Pen* pen; void set(Pen* p) { pen = p; } void use(Pen* p) { pen = p; } };
NB_MODULE(demo, m) {
  nb::class_<Desk>(m, "Desk")
      .def("set", &Desk::set,
           nb::arg("pen"),
           "doc");
}
"""
