"""What holds what, for how long, and what lets go."""
