"""What rules ask about: ownership, the GIL, reference counts, bindings and statics."""
