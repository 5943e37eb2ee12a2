"""C++ help that depends on the library is applied, linted again, and compiled."""

import re
import shutil
import subprocess
import sysconfig

import nanobind
import pybind11
import pytest

CLASSES = """
struct Pen {};
struct Desk { Pen spare; Pen* pen; void set(Pen* p) { pen = p; } };
Pen* spare(Desk& desk) { return &desk.spare; }
int count(Desk&) { return 1; }
"""
PYBIND11 = """#include <pybind11/pybind11.h>
using namespace pybind11;
%s
PYBIND11_MODULE(demo, m) {
  class_<Pen>(m, "Pen");
  class_<Desk>(m, "Desk").def("spare", &spare).def_property("pen", &count, &Desk::set);
}
"""
NANOBIND = """#include <nanobind/nanobind.h>
using namespace nanobind;
%s
NB_MODULE(demo, m) {
  class_<Pen>(m, "Pen");
  class_<Desk>(m, "Desk").def("spare", &spare).def_prop_rw("pen", &count, &Desk::set);
}
"""
BOOST = """#include <boost/python.hpp>
using namespace boost::python;
%s
BOOST_PYTHON_MODULE(demo) {
  class_<Pen>("Pen");
  class_<Desk>("Desk").def("spare", &spare, return_value_policy<manage_new_object>())
      .add_property("pen", &count, &Desk::set);
}
"""


def compile_only(source):
    folders = (pybind11.get_include(), nanobind.include_dir(), sysconfig.get_path("include"))
    command = ["g++", "-std=c++17", "-fsyntax-only", *(f"-I{f}" for f in folders), "-xc++", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True, timeout=300)


ALIASED = NANOBIND.replace("using namespace", "namespace bind =").replace("class_", "bind::class_")


@pytest.mark.parametrize(
    "module", [PYBIND11, NANOBIND, BOOST, ALIASED], ids=["pybind11", "nanobind", "boost", "alias"]
)
def test_policies_fit_the_library(workspace, module):
    source = module % CLASSES
    findings = workspace.write({"demo.cpp": source}).check(min_confidence="medium").findings
    advised = {finding.rule: re.findall("`(.*?)`", finding.help)[0] for finding in findings}
    tie = advised["missing-keep-alive"]
    setter = tie.replace("...", "&Desk::set") if "..." in tie else f"&Desk::set, {tie}"
    source = source.replace(", return_value_policy<manage_new_object>()", "")
    source = source.replace("&spare", f"&spare, {advised['binding-frees-borrowed']}")
    source = source.replace("&Desk::set", setter)
    assert workspace.write({"demo.cpp": source}).check(min_confidence="medium").findings == ()

    if not shutil.which("g++"):
        pytest.skip("needs g++")
    run = compile_only(source)
    if "boost/python.hpp: No such file" in run.stderr:
        pytest.skip("needs Boost.Python")
    assert run.returncode == 0, run.stderr
