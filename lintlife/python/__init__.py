"""The model of a Python module, built on libcst."""
