"""libcst lowered to compact nodes, their positions, and the graph of a function."""
