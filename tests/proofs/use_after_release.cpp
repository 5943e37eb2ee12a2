#include "example.cpp"
#include "c_module.h"

PyMethodDef methods[] = {{"boxed", boxed, METH_O}, {}};
EXAMPLE_MODULE(methods)
