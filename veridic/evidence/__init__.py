"""Documents, passages, text normalisation, quote location and retrieval."""
