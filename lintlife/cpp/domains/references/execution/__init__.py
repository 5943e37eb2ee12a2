"""Symbolic execution of one function, with a count for each object."""
