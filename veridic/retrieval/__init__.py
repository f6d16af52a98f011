"""The parts of a knowledge base: documents, passages, embeddings, rankings and their file."""
