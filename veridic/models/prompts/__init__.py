"""From a signature to a prompt, and from a reply to its fields."""
