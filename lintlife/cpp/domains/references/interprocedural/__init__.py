"""What callers expect of a function, and what its callees do."""
