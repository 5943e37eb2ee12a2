#include "example.cpp"
#include "c_module.h"

PyMethodDef methods[] = {{"names", names, METH_O}, {}};
EXAMPLE_MODULE(methods)
