"""DSPy engines, and the adapter that turns a signature into a prompt and a reply into fields."""
