"""What an expression may be: objects, their attributes, and what calls reach."""
