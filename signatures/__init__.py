"""Typed DSPy signatures, one per reasoning stage. All prompt wording lives here."""
