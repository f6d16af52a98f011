"""The recipe of the reader that ships. docs/training.md says how to run it."""
