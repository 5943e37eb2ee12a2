"""What names mean: declarations, look-up, overloads and types."""
