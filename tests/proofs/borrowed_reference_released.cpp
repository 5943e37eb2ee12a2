#include "example.cpp"
#include "c_module.h"

EXAMPLE_MODULE(methods)
