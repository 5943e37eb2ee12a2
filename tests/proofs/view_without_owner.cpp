#include "example.cpp"
#include "poison.h"

PYBIND11_MODULE(example, m) { m.def("ones", &ones); }
