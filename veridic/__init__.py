"""Veridic checks language against evidence."""
