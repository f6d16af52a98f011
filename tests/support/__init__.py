"""Shared by the tests."""

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"

CONTEXT = "The Orvane footbridge opened in 1931. It was designed by Ines Calloway."
QUESTION = "Who designed the Orvane footbridge?"
ROWS = {
    "answer": {"question": QUESTION, "context": CONTEXT},
    "verify": {"question": QUESTION, "answer": "Ines Calloway", "context": CONTEXT},
    "stance": {"text": "Keep the congestion charge: my bus is finally on time.", "target": "congestion charge"},
}
