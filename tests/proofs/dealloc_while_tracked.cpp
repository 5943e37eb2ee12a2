#include "example.cpp"
#include "c_module.h"

static PyObject *watched;

static int visit_nothing(PyObject *, visitproc, void *) { return 0; }

static PyObject *box_type(PyObject *, PyObject *) {
  static PyType_Slot all[] = {slots[0], slots[1], {Py_tp_traverse, (void *)visit_nothing}, {}};
  static PyType_Spec spec = {"example.Box", sizeof(Box), 0, Py_TPFLAGS_HAVE_GC, all};
  return PyType_FromSpec(&spec);
}

static PyObject *watch(PyObject *, PyObject *box) {
  watched = box;
  Py_RETURN_NONE;
}

static PyObject *is_dead_and_tracked(PyObject *, PyObject *) {
  return PyBool_FromLong(Py_REFCNT(watched) == 0 && PyObject_GC_IsTracked(watched));
}

PyMethodDef methods[] = {
    {"box_type", box_type, METH_NOARGS},
    {"watch", watch, METH_O},
    {"is_dead_and_tracked", is_dead_and_tracked, METH_NOARGS},
    {},
};
EXAMPLE_MODULE(methods)
