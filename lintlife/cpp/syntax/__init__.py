"""What a file says: one #if configuration, macros, the syntax tree and flow graphs."""
