"""Terms, path conditions, values and callees, for every domain."""
