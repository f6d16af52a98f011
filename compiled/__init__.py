"""Compiled programs: their file format, the ones that ship, and export."""
