"""The engine that runs a `transformers` chat model in this process."""
