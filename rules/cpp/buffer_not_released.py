"""A `Py_buffer` is not released on some path.

## Why it matters

A buffer holds a reference to the object that exports it, and locks that object's memory. One that
is never released keeps the whole object alive. A `bytearray` can then no longer be resized, nor an
`mmap` closed: both raise `BufferError`.

## Example

```cpp
#include <Python.h>

PyObject *size_of(PyObject *self, PyObject *args) {
  Py_buffer data;
  if (!PyArg_ParseTuple(args, "y*", &data)) return NULL;
  return PyLong_FromSsize_t(data.len);
}
```

## Use instead

```cpp
#include <Python.h>

PyObject *size_of(PyObject *self, PyObject *args) {
  Py_buffer data;
  if (!PyArg_ParseTuple(args, "y*", &data)) return NULL;
  Py_ssize_t size = data.len;
  PyBuffer_Release(&data);
  return PyLong_FromSsize_t(size);
}
```

## Confidence

- High: it is kept on a path that succeeds, or that bad input takes.
- Medium: any other error exit, and code for another platform or version.
- Low: a path on which an allocation has failed, and code that runs once.

## Not reported

- A buffer that is kept in a field, filled for a caller, or passed to a function which lintlife
  cannot read.
"""

from collections.abc import Iterator

from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.cpp.domains.references.execution.refcounts import Fault
from lintlife.cpp.domains.references.execution.state import Source
from lintlife.cpp.domains.references.model import TRIGGERS, References, references_of
from lintlife.cpp.file import CppFile


@rule(effect=Effect.LEAK, triggers=TRIGGERS, low_in_tests=True)
def buffer_not_released(file: CppFile) -> Verdicts:
    references = references_of(file.project, file.tree.path)
    return references.verdicts(_hazards(references))


def _hazards(references: References) -> Iterator[Hazard]:
    for found in references.found(Fault.LOST):
        cell = found.event.cell
        if cell.source is Source.BUFFER and cell.origin:
            yield Hazard(
                f"the buffer `{found.name}` is not released on this path",
                at=cell.origin.node,
                label="acquires the buffer",
                trail=(*found.path(cell.origin), found.loss()),
                proof=found.proof(),
                harm=found.leak_harm(),
                help="call `PyBuffer_Release` on every way out",
            )
