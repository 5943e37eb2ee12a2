"""What is declared about references: by the facts, and by a file's tables and classes."""
