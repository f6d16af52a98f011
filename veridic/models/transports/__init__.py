"""Reaching a model on a server, at a provider, or through the user's own LM."""
