"""A user's own results: summaries, gates, reports, comparisons and samples to check."""
