"""The flow graph of a function, and one solver over it. Knows no language."""
