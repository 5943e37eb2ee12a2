"""Rules that read a Python module."""
