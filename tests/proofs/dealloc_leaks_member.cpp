#include "example.cpp"
#include "c_module.h"

static PyObject *box_type(PyObject *, PyObject *) {
  static PyType_Spec spec = {"example.Box", sizeof(Box), 0, Py_TPFLAGS_DEFAULT, slots};
  return PyType_FromSpec(&spec);
}

PyMethodDef methods[] = {{"box_type", box_type, METH_NOARGS}, {}};
EXAMPLE_MODULE(methods)
