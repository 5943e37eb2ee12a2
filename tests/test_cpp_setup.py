import json
import shutil
import subprocess

import pytest
from samples import (
    ARENA_ALONE,
    ARENA_ALONE_LINE,
    ARENA_HEADER,
    ARENA_PLACE,
    ARENA_PROJECT,
    ARENA_RULE,
    OWNING_NODE,
    PINNED,
    PINNED_RULE,
    PLAIN_NODE,
)

from lintlife import UsageError
from lintlife.cpp.setup.compile_flags import is_from_windows, parsing_flags, split

GUARDED = f"#ifdef WITH_PLAN\n{ARENA_ALONE}#endif\n"
GUARDED_PLACE = ("a.cc", ARENA_ALONE_LINE + 1, ARENA_RULE)


def flags(command, files=None, folder="/b"):
    words = split(command, is_from_windows(command))
    found = parsing_flags(words, folder, lambda path: (files or {}).get(path, ""))
    return [argument for flag in found for argument in flag.arguments]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (
            "ccache g++ -Ia -I ../c -DX=1 -O2 -fconcepts -o -Iout -c x.cc",
            ["-I", "/b/a", "-I", "/c", "-DX=1"],
        ),
        (
            "nvcc -isystem=/s --std c++17 -gencode arch=sm_80 -Xptxas -v",
            ["-isystem", "/s", "-std=c++17"],
        ),
        ("c++ -std=c++99 -std=gnu11 '-DS=\"a b\"' -U Y", ['-DS="a b"', "-UY"]),
        (
            "c++ -fplugin=x.so -Xclang -load -Xclang x.so -MF d -MD "
            "-fmodules --config=c -B. -Wp,-MD,d",
            [],
        ),
        ("c++ @r.rsp", ["-DA", "-DB"]),
        ("c++ -imacros m.h --imacros=n.h", ["-imacros", "/b/m.h", "-imacros", "/b/n.h"]),
        ("c++ --include=a.h --include b.h", ["-include", "/b/a.h", "-include", "/b/b.h"]),
        (
            "c++ --include-directory-after=a -isystem-after c",
            ["-idirafter", "/b/a", "-idirafter", "/b/c"],
        ),
        ("c++ -Wp,-DA,-U,B,-MF,-DC -Xpreprocessor -D -Xpreprocessor D", ["-DA", "-UB", "-DD"]),
        ("c++ -DA=1,2 -Ia,b", ["-DA=1,2", "-I", "/b/a,b"]),
        ("nvcc -DA=1,B -I a,b", ["-DA=1", "-DB", "-I", "/b/a", "-I", "/b/b"]),
        (r"""nvcc '-DA=1\,2' '-DS="a,b"' -c""", ["-DA=1,2", '-DS="a,b"']),
        ("nvcc -Xcompiler -fPIC,-DA --compiler-options='-DB -O2'", ["-DA", "-DB"]),
        ("nvcc --options-file=s.rsp,none -optf r.rsp", ["-DB", "-DA", "-DB"]),
        (r'C:\mingw\bin\g++.exe -I..\inc -I"my inc\x"', ["-I", "/inc", "-I", "/b/my inc/x"]),
    ],
)
def test_only_flags_that_affect_parsing_are_taken(command, expected):
    assert (
        flags(command, files={"/b/r.rsp": "-DA @s.rsp -fplugin=x", "/b/s.rsp": "-DB"}) == expected
    )


def test_msvc_flags():
    command = r'"C:\VS 17\cl.exe" /nologo /I"my inc\x" /DW=1 /std:c++latest /EHsc /Foout.obj'
    expected = ["-fms-extensions", "-I", "/b/my inc/x", "-DW=1", "-std=c++23"]
    assert flags(command) == expected


def test_mingw_paths_under_a_drive():
    found = flags(r"g++.exe -ID:\sdk\inc -I/c/msys/inc -I..\inc", folder="C:/app/build")
    assert found[1::2] == [r"D:\sdk\inc", r"c:\msys\inc", r"C:\app\inc"]


def test_macros_from_a_forced_header_reach_the_parser_and_the_cache(workspace):
    database = json.dumps([{"file": "a.cc", "command": "c++ -imacros config.h"}])
    workspace.write({"a.cc": GUARDED, "config.h": "", "compile_commands.json": database})
    assert workspace.places(cache=True) == []
    assert workspace.write({"config.h": "#define WITH_PLAN\n"}).places(cache=True) == [
        GUARDED_PLACE
    ]


@pytest.mark.parametrize("spelling", ['"plan.h"', "<plan.h>"])
def test_a_header_that_is_only_tested_for_outdates_the_cache(workspace, spelling):
    source = GUARDED.replace("#ifdef WITH_PLAN", f"#if __has_include({spelling})")
    workspace.write({"a.cc": source, "lintlife.toml": 'cpp.include-dirs = ["inc"]'})
    assert workspace.places(cache=True) == []
    assert workspace.write({"inc/plan.h": ""}).places(cache=True) == [GUARDED_PLACE]


def test_on_macos_the_system_headers_come_from_the_sdk(workspace, tmp_path, monkeypatch):
    sdk = tmp_path / "MacOSX.sdk"
    workspace.write({sdk / "usr/include/apple.h": "#define WITH_PLAN\n"})
    workspace.write(
        {sdk / "usr/include/c++/v1/vector": "", "a.cc": "#include <apple.h>\n" + GUARDED}
    )
    monkeypatch.setattr("lintlife.cpp.setup.header_search.IS_MACOS", True)
    monkeypatch.setenv("SDKROOT", str(sdk))
    assert [rule for _, _, rule in workspace.places()] == [ARENA_RULE]


def test_a_branch_that_needs_a_value_is_not_checked_until_it_is_given(workspace):
    result = workspace.write({"a.cc": GUARDED.replace("ifdef WITH_PLAN", "if PLAN == 2")}).check()
    (gap,) = result.not_checked
    assert (result.findings, gap.line, gap.rule) == ((), GUARDED_PLACE[1], ARENA_RULE)
    assert "`#if PLAN == 2`, which is inactive" in gap.cause
    assert workspace.run("check", "-DPLAN=2").returncode == 1


def test_inactive_code_is_medium_until_its_macro_is_defined(workspace):
    result = workspace.write({"a.cc": GUARDED}).check()
    assert (result.findings, result.not_checked) == ((), ())
    assert workspace.places(min_confidence="medium") == [GUARDED_PLACE]
    assert workspace.run("check", "-DWITH_PLAN").returncode == 1
    assert workspace.write({"lintlife.toml": 'cpp.defines = ["WITH_PLAN"]'}).places() == [
        GUARDED_PLACE
    ]


def test_a_database_with_stale_duplicate_and_broken_entries(workspace):
    entries = [
        {"directory": "/gone", "file": str(workspace.root / "a.cc"), "command": "c++"},
        {"directory": ".", "file": "../gone.cc", "command": "c++"},
        {"file": 3},
        {"directory": ".", "file": "../a.cc", "arguments": ["sccache", "c++", "@flags.rsp"]},
    ]
    database = {
        "build/compile_commands.json": json.dumps(entries),
        "build/flags.rsp": "-DWITH_PLAN",
    }
    assert workspace.write({"a.cc": GUARDED, **database}).places() == [GUARDED_PLACE]
    assert "-DWITH_PLAN  (compile_commands.json)" in workspace.run("check", "--verbose").stderr


@pytest.mark.skipif(
    not (shutil.which("cmake") and shutil.which("c++")), reason="needs CMake and a compiler"
)
def test_a_database_from_cmake(workspace):
    lists = """
        cmake_minimum_required(VERSION 3.10)
        project(demo CXX)
        add_library(demo a.cc)
        target_compile_definitions(demo PRIVATE WITH_PLAN)
    """
    workspace.write({"a.cc": GUARDED, "CMakeLists.txt": lists})
    command = ["cmake", "-S.", "-Belsewhere", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    subprocess.run(command, check=True, capture_output=True)
    assert workspace.run("check", "a.cc").returncode == 0
    assert workspace.run("check", "a.cc", "-p", "elsewhere").returncode == 1


def test_a_damaged_database_is_a_warning_unless_it_was_named(workspace):
    result = workspace.write(ARENA_PROJECT | {"compile_commands.json": "[{"}).check()
    assert (len(result.findings), "is not valid JSON" in result.warnings[0]) == (1, True)
    with pytest.raises(UsageError, match="is not valid JSON"):
        workspace.write({"lintlife.toml": 'cpp.compile-commands = "."'}).check()


@pytest.mark.parametrize("source", ["/elsewhere/src/plan.cc", "vendor/other.cc", "src/plan.cc"])
def test_a_database_that_names_no_checked_file_is_a_warning(workspace, source):
    entry = {"directory": str(workspace.root), "file": source, "command": f"c++ -c {source}"}
    files = {"compile_commands.json": json.dumps([entry]), "vendor/other.cc": ""}
    workspace.write(ARENA_PROJECT | files)
    for path in (".", "include/core/node.h"):
        warned = ["no entry names a checked file" in w for w in workspace.check(path).warnings]
        assert warned == [True] * (source != "src/plan.cc")


def test_given_folders_outrank_inferred_ones(workspace):
    assert workspace.write(ARENA_PROJECT | {"other/x/core/node.h": PLAIN_NODE}).places() == [
        ARENA_PLACE
    ]
    assert workspace.run("check", "-I", "other/x").returncode == 0
    assert workspace.write({"lintlife.toml": 'cpp.include-dirs = ["other/x"]'}).places() == []


def test_a_header_in_the_tree_does_not_shadow_the_systems(workspace):
    workspace.write(ARENA_PROJECT | {"include/string.h": "#error wrong one\n"})
    workspace.write({"src/plan.cc": "#include <string.h>\n" + ARENA_PROJECT["src/plan.cc"]})
    result = workspace.check()
    assert ([f.confidence for f in result.findings], result.not_checked) == (["high"], ())


def test_headers_come_from_the_projects_environment_without_an_import(workspace):
    package = ".venv/lib/python3.12/site-packages/numpy"
    workspace.write(
        ARENA_PROJECT | {".venv/pyvenv.cfg": "", f"{package}/__init__.py": "raise SystemExit"}
    )
    workspace.write({f"{package}/_core/include/core/node.h": OWNING_NODE})
    (workspace.root / "include/core/node.h").unlink()
    assert workspace.places() == [ARENA_PLACE]
    assert "(installed package)" in workspace.run("check", "-v").stderr


def test_a_missing_header_is_named_once_and_hides_nothing(workspace):
    source = f"""
#include <vendor/sdk.h>
{ARENA_HEADER}{OWNING_NODE}
struct Unknown {{ sdk::Handle handle; }};
struct Partly {{ sdk::Handle handle; Buffer buffer; }};
void plan(Arena& arena) {{
  arena.make<Unknown>();
  arena.make<Partly>();
}}
"""
    run = workspace.write({"a.cc": source, "b.cc": source}).run("check", "--output-format=concise")
    assert run.stdout.count("`Partly` owns memory through `buffer`") == 2
    assert (run.stderr.count("vendor/sdk.h"), run.stderr.count(ARENA_RULE)) == (1, 2)


def test_twin_aliases_hide_nothing_in_code_that_clang_drops(workspace):
    source = """
#include <vendor/sdk.h>
#include "outer.h"
struct First { using Item = Outer::Item; };
struct Second {
  using Item = Outer::Item;
  Arena* arena;
  void add(sdk::Key key) { items[key] = arena->make<Item>(); }
};
"""
    header = f"{ARENA_HEADER}{OWNING_NODE}struct Outer {{ struct Item {{ Buffer buffer; }}; }};\n"
    found = workspace.write({"a.cc": source, "outer.h": header}).check().findings
    assert [finding.location.line for finding in found] == [7]


def test_a_header_that_is_not_self_contained(workspace):
    body = "inline Node* plan(Arena& arena) { return arena.make<Node>(); }\n"
    source = '#include "core/arena.h"\n#include "core/node.h"\n#include "plan.inl"\n'
    workspace.write(ARENA_PROJECT | {"src/plan.inl": body, "src/plan.cc": source})
    assert (
        workspace.places() == workspace.places("src/plan.inl") == [("src/plan.inl", 1, ARENA_RULE)]
    )


def test_host_code_in_cuda_files(workspace):
    kernel = "__global__ void kernel(int n) {}\nvoid launch() { kernel<<<1, 2>>>(3); }\n"
    result = workspace.write({"a.cu": kernel + ARENA_ALONE}).check()
    assert ([f.location.line for f in result.findings], result.not_checked) == (
        [ARENA_ALONE_LINE + 2],
        (),
    )


def test_without_a_compilers_headers(workspace):
    node = "#include <vector>\nstruct Node { std::vector<int> edges; };\n"
    static = "#include <pybind11/pybind11.h>\nstatic pybind11::dict cached;\n"
    workspace.write(ARENA_PROJECT | {"include/core/node.h": node, "src/static.cc": static})
    report = workspace.report(env={"LINTLIFE_NO_SYSTEM_HEADERS": "1"})
    assert [f["rule"] for f in report["findings"]] == [ARENA_RULE, "static-python-handle"]


@pytest.mark.parametrize(
    ("variable", "message"),
    [("LINTLIFE_LIBCLANG", "LINTLIFE_LIBCLANG cannot be loaded"), ("PYTHONPATH", "overwritten")],
)
def test_an_unusable_libclang_is_said_once_and_python_still_runs(
    workspace, tmp_path, variable, message
):
    (tmp_path / "clang").mkdir()
    (tmp_path / "clang/__init__.py").touch()
    (tmp_path / "clang/cindex.py").write_text("class Config: ...\n")
    workspace.write({"a.cc": ARENA_ALONE, "b.cc": ARENA_ALONE, "c.py": PINNED})
    run = workspace.run("check", env={variable: str(tmp_path)})
    assert (run.returncode, run.stderr.count(message), PINNED_RULE in run.stdout) == (1, 1, True)
