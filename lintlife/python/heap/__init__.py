"""What holds what, how long a place lives, what happens when code runs, and how often."""
