"""A fault and its path, as evidence."""
