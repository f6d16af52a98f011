"""Methods that answer a question from a context."""
