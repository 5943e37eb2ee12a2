"""Who owns each Python reference, on every path through a function."""
