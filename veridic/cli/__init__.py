"""The `veridic` command. Nothing here imports a heavy library until a command runs."""
