"""Finding, loading and adapting a model's weights."""
