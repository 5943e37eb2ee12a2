"""What a function stores where: statics, members and type-erased places."""
