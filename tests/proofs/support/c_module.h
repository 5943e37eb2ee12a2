// Makes the module `example` of a table of methods.
#define EXAMPLE_MODULE(methods)                                                     \
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "example", "", -1, methods}; \
  PyMODINIT_FUNC PyInit_example() { return PyModule_Create(&definition); }
