"""The methods, as DSPy modules: a folder per job and a file per method."""
