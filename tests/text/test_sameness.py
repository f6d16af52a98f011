import pytest

from veridic.text.sameness import is_same_answer


@pytest.mark.parametrize(
    ("given", "own", "same"),
    [
        ("Four hundred and twelve seats", "412", True),
        ("in 1931", "1931", True),
        ("1931", "May 5, 1931", True),
        ("Calloway", "Ines Calloway", True),
        ("41", "412", False),
        ("million", "5 Million", False),
        ("Oklahoma", "University of Oklahoma", False),
        ("Texas", "Austin, Texas", False),
        ("not Ines", "Ines", False),
        ("Orin", "seats", False),
        ("%", "$", False),
    ],
)
def test_two_wordings_of_one_answer(given, own, same):
    assert is_same_answer(given, own, "How many seats has the Orin?") == same
