#include <pybind11/pybind11.h>

#include <map>
#include <string>

namespace py = pybind11;

static std::map<std::string, py::function> passes;

static void put_pass(const std::string& name, py::function pass) { passes[name] = pass; }

static void tidy() { passes.clear(); }

PYBIND11_MODULE(_core, m) {
  m.def("put_pass", &put_pass);
  m.def("tidy", &tidy);
}
