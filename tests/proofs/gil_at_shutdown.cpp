#include "example.cpp"

static std::shared_ptr<void> held_by_library;

PYBIND11_MODULE(example, m) {
  m.def("hold", [](py::object value) { held_by_library = share(value); });
}
