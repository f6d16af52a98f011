"""Compiling programs with optimizers."""
