"""The jobs over HTTP."""
