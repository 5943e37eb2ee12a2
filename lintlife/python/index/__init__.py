"""One plain-data digest a file, imports, and the functions that are worth parsing."""
