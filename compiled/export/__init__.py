"""A program's prompts as files that need neither Veridic nor DSPy."""
