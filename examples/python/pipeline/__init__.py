"""Plans and runs passes over a graph."""
