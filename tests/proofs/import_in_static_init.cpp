#include "example.cpp"

static int callers = 0;

PYBIND11_MODULE(example, m) {
  m.def("callers", [] { return callers; });
  m.def("codec", [] {
    ++callers;  // the GIL is held from here to the static's guard
    return codec();
  });
}
