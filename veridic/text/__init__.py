"""Users' text: decoding, sentences and lines, numbers, and finding a quote."""
