#include "example.cpp"

PYBIND11_MODULE(example, m) { m.def("crunch", &crunch); }
