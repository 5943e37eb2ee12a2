"""Rules that read a C++ file."""
