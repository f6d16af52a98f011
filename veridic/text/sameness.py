"""Two wordings of one short answer, where code can tell."""

from text_to_num import alpha2digit

from veridic.text.words import FUNCTION_WORDS, words


def is_same_answer(given: str, own: str, question: str) -> bool:
    """Whether they differ only in case, marks, the spelling of numbers, or words that the question supplies.

    `given` may also be the last word of a name or a date: a surname, a year.
    """
    supplied = {*words(question), *FUNCTION_WORDS}
    first, second = (words(alpha2digit(text.lower(), "en", threshold=0)) for text in (given, own))
    new_in_first, new_in_second = ([word for word in each if word not in supplied] or each for each in (first, second))
    is_name = len(second) <= 3 and all(part[0].isupper() or part[0].isdigit() for part in own.split())
    is_surname = len(first) == 1 and first[0].isalpha() and "," not in own and not any(map(str.isdigit, own))
    is_year = len(first) == 1 and first[0].isdigit() and len(first[0]) == 4
    return bool(first) and (
        new_in_first == new_in_second or (is_name and (is_surname or is_year) and first == second[-1:])
    )
