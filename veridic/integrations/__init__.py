"""Veridic inside other tools."""
