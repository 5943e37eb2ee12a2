import pytest
from samples import PINNED, PINNED_RULE

from lintlife import UsageError


def test_a_wrong_signature_names_its_word(workspace):
    workspace.write({"lintlife.toml": '[facts]\nsignatures = ["put(_, steal)"]\n', "a.c": ""})
    assert "unknown word `steal`; did you mean `steals`?" in workspace.run("check").stderr


def test_the_nearest_settings_win_and_flags_win_over_them(workspace):
    workspace.write(
        {
            "pyproject.toml": f'[tool.lintlife]\nignore = ["{PINNED_RULE}"]\n',
            "a.py": PINNED,
            "sub/lintlife.toml": 'select = ["ALL"]\n',
            "sub/a.py": PINNED,
            "other/pyproject.toml": '[project]\nname = "other"\n',
            "other/a.py": PINNED,
        }
    )
    assert [path for path, _, _ in workspace.places()] == ["sub/a.py"]
    assert len(workspace.places(select=[PINNED_RULE])) == 3
    assert len(workspace.places(config="sub/lintlife.toml")) == 3


def test_a_bom_and_crlf_are_fine(workspace):
    settings = f'\ufeffignore = [\r\n"{PINNED_RULE}"]\r\n'.encode()
    assert workspace.write({"lintlife.toml": settings, "a.py": PINNED}).places() == []


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ('exclude = ["old"]', ["new/a.py", "vendor/a.py"]),
        ('extend-exclude = ["old/*.py"]', ["new/a.py"]),
        (f'per-file-ignores = {{ "new/**" = ["{PINNED_RULE}"] }}', ["old/a.py"]),
        (f'per-file-ignores = {{ new = ["{PINNED_RULE}"] }}', ["old/a.py"]),
        ('min-confidence = "low"', ["new/a.py", "old/a.py", "tests/a.py"]),
        ('select = ["dropped-task"]', []),
    ],
)
def test_filters(workspace, settings, expected):
    sources = {f"{folder}/a.py": PINNED for folder in ("old", "new", "vendor", "tests")}
    workspace.write({"lintlife.toml": settings, **sources})
    assert [path for path, _, _ in workspace.places()] == expected


def test_strict_and_force_exclude_settings(workspace):
    settings = "strict = true\nforce-exclude = true\n"
    workspace.write({"lintlife.toml": settings, "a.py": PINNED + "(", "vendor/a.py": PINNED})
    assert workspace.run("check", "a.py").returncode == 1
    assert workspace.run("check", "a.py", "--no-strict").returncode == 0
    assert workspace.run("check", "vendor/a.py").returncode == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("selct = []", "unknown key `tool.lintlife.selct`; did you mean `select`?"),
        ("min_confidence = 'low'", "did you mean `min-confidence`?"),
        ("select = 'ALL'", "`tool.lintlife.select` must be a list of strings"),
        ("ignore = ['droped-task']", "unknown rule `droped-task`; did you mean `dropped-task`?"),
        ("min-confidence = 'hihg'", "did you mean `high`?"),
        ("min-confidence = 'LOW'", "did you mean `low`?"),
        ("min-confidence = 'sure'", "use one of low, medium, high"),
        ("strict = 1", "must be true or false"),
        ("max-seconds = -1", "must be a positive number"),
        ("cpp = 3", "`tool.lintlife.cpp` must be a table"),
        ("cpp.std = 'c++19'", "unknown C++ standard"),
        ("facts.arena = []", "did you mean `arenas`?"),
        ("per-file-ignores.x = ['nope']", "unknown rule `nope`"),
        ("select = [", "is not valid UTF-8 TOML"),
    ],
)
def test_bad_settings_name_the_file_and_the_key(workspace, settings, message):
    workspace.write({"pyproject.toml": f"[tool.lintlife]\n{settings}\n", "a.py": PINNED})
    with pytest.raises(UsageError, match=r"^pyproject\.toml: ") as refusal:
        workspace.check()
    assert message in str(refusal.value)


OWN_FACTS = {
    "arenas": (
        'arenas = ["acme::Region"]\narena-factories = ["spawn"]',
        "a.cc",
        """
        namespace acme { struct Region { template <class T> T* spawn(); }; }
        struct Blob { ~Blob() { delete data; } int* data; };
        Blob* make(acme::Region& region) { return region.spawn<Blob>(); }
        """,
        "arena-skips-destructor",
    ),
    "handles": (
        'handle-types = ["acme::PyRef"]',
        "a.cc",
        "namespace acme { struct PyRef { ~PyRef(); }; }\nstatic acme::PyRef cached = make();\n",
        "static-python-handle",
    ),
    "calls": (
        'process-wide-calls = ["acme.set_device"]',
        "a.py",
        "import acme\nclass Job:\n    def __del__(self):\n        acme.set_device(0)\n",
        "del-mutates-global",
    ),
    "registries": (
        'registries = ["RegisterKernel"]\nregistry-lookups = ["find_kernel"]',
        "a.py",
        "import acme\nclass Job:\n    def __del__(self):\n        acme.find_kernel('tidy')()\n",
        "del-mutates-global",
    ),
}


@pytest.mark.parametrize(("facts", "name", "source", "rule"), OWN_FACTS.values(), ids=OWN_FACTS)
def test_a_projects_own_facts(workspace, facts, name, source, rule):
    kernels = """
        struct Table { void clear(); };
        static Table table;
        bool RegisterKernel(const char*, void (*)());
        static bool done = RegisterKernel("tidy", [] { table.clear(); });
    """
    workspace.write({name: source, "kernels.cc": kernels})
    assert workspace.places() == []
    workspace.write({"lintlife.toml": f"[facts]\n{facts}\n"})
    assert [(path, found) for path, _, found in workspace.places()] == [(name, rule)]
