"""The runs behind docs/figures.md, their stored summaries, and the tables made from those."""
