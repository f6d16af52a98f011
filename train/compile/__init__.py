"""Compiling: fitting a method's demos, instructions and calibration to labelled rows. Start at `task`."""
