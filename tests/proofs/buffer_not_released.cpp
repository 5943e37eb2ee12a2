#include "example.cpp"
#include "c_module.h"

PyMethodDef methods[] = {{"size_of", size_of, METH_VARARGS}, {}};
EXAMPLE_MODULE(methods)
