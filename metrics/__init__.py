"""Scoring functions and their intervals."""
