"""What running a function changes, and its ways out."""
