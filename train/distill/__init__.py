"""Distilling a teacher into a LoRA student. `pipeline` runs the stages."""
