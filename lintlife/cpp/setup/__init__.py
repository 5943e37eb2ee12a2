"""How a file would be compiled: its compile command, flags and headers."""
