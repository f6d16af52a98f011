"""Methods that check someone else's answer against a context."""
