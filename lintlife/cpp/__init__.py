"""The model of a C++ file, built on libclang."""
