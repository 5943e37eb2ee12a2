"""What a file defines, imports and mentions. Nothing here evaluates."""
