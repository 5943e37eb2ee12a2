"""Starts the probe. Any Python may find this on its path, so the syntax suits old ones."""

import os
import sys


def _start(folder: str) -> None:
    from importlib import import_module, util

    spec = util.spec_from_file_location("_lintlife_probe", os.path.join(folder, "__init__.py"))
    assert spec
    sys.modules[spec.name] = util.module_from_spec(spec)
    import_module(spec.name + ".process").watch()


def _main() -> None:
    here, own = os.path.dirname(__file__), sys.modules.pop(__name__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)
        is_ordinary = sys.implementation.name == "cpython" and "free-threading" not in sys.version
        if is_ordinary and sys.version_info[:2] >= (3, 10):
            _start(os.path.dirname(here))


_main()
