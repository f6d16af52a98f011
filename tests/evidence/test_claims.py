import re
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from veridic.evidence.claims import claims_in


def statements(answer):
    return [claim.statement for claim in claims_in(answer)]


@pytest.mark.parametrize(
    "answer",
    [
        "",
        " \r\n",
        "Hello! How can I help you today?",
        "I couldn't find that in the provided documents.",
        "I’m sorry, but I don’t have enough information to answer that. Let me know if you need anything else!",
        "I don't know.",
        "I'm sorry to hear that! It depends on what matters most to you. Good luck!",
        "Just say the word if you want a list.",
        "As for the fee, that information is not included in these excerpts.",
        "The cause isn't discussed in the available sources.",
        "Whether colour plays a role is something the text doesn't address.",
        "The documentation I was given doesn't list compatible vehicles.",
        "I'm happy to explain any of this further.",
        "I can go into more detail.",
        "Unfortunately, the provided context does not mention the 2023 price.",
        "The price is not specified in the documents. You may want to contact the sales team.",
        "There is no information about refunds in the context.",
        "If you have any other questions, feel free to ask. 😊",
        "Based only on the supplied text, I can provide this short overview:",
        "Below is a brief overview of the article, covering its main points:",
    ],
)
def test_refusals_and_greetings_claim_nothing(answer):
    assert claims_in(answer) == []


@pytest.mark.parametrize(
    "answer",
    [
        *[
            "Paris",
            "412",
            "412.",
            "No.",
            "None",
            "Yes, it does.",
            "-4",
            "%",
            "A",
            "In",
            "**Paris**",
            "# Paris",
            "Summary",
        ],
        "Hello is a song by Adele.",
        "The contract does not mention a fee.",
        "The passage incorrectly states that Rage is German.",
        "We do not offer refunds.",
        "No information is shared with advertisers.",
        "Feel free to call 555-0100.",
        "Dr. Smith met the U.S. team at 5 a.m. on Tuesday.",
        "It needs 1) a key and 2) a card.",
        "The range is [1, 5].",
        "Two is 1*2*1.",
    ],
)
def test_one_claim_stays_whole(answer):
    assert [statement.rstrip(".") for statement in statements(answer)] == [answer.strip("*# .")]


@pytest.mark.parametrize(
    "answer",
    [
        "The fee is $5 [1].",
        "The fee is $5.[^2][doc3]",
        "The fee is **$5** (Source: x.pdf).",
        "The fee is $5【4†source】.",
        "The [fee](https://example.com/a.b) is `$5` [1], [2].",
        "Sure! According to the context, the fee is $5. I hope this helps!",
        "According to [1], the fee is $5.",
        "The passage states that the fee is $5.",
        "The fee is $5, according to the documents.",
        "## Summary\n\nHere is a concise summary of the passage:\n\nThe fee is $5.",
        "Here is the answer: the fee is $5.",
        "**Answer:** The fee is $5.\n\n**Sources:**\n1. Price list, 2020\n2. Terms",
        "The fee is $5.\n\nSources:\n[1] Price list\n[2] terms.pdf",
        "The fee is $5. Source: prices.pdf",
        "I couldn't find the date, but the fee is $5.",
        "The fee is $5, but the documents do not say when.",
        "While the context does not mention a date, it states that the fee is $5.",
        "I don't know the date of the fee, which is $5.",
        "> The fee\r\n> is $5.",
        "    The fee is $5.\n---",
    ],
)
def test_only_the_fact_is_stated(answer):
    assert statements(answer) == ["The fee is $5."]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("The Pro plan includes:\n- 5 seats\n- SSO", ["The Pro plan includes 5 seats.", "The Pro plan includes SSO."]),
        ("The Pro plan includes the following features:\n• A domain", ["The Pro plan includes a domain."]),
        ("As of May 2, 2020:\n- 77 cases are known", ["As of May 2, 2020, 77 cases are known."]),
        ("## Pro plan\n- Includes SSO\n- **Price:** $20", ["Pro plan includes SSO.", "Pro plan: Price is $20."]),
        ("- **Pro**\n  - 5 seats\n- **Free**\n  - 1 seat", ["Pro: 5 seats.", "Free: 1 seat."]),
        ("**Price:** $20\n**Owner:** Acme", ["Price is $20.", "Owner: Acme."]),
        ("1. **Speed.** Pages load fast.", ["Speed: Pages load fast."]),
        ("Here are the limits of Pro:\n- 5 seats", ["Limits of Pro: 5 seats."]),
        ("Acme sells two tools:\n- saws", ["Acme sells two tools, including saws."]),
        ("Acme was sold in 1990:\n- Sales fell.", ["Acme was sold in 1990.", "Sales fell."]),
        ("Pro includes:\n- SSO\n\nFree is slow.\n- No SSO", ["Pro includes SSO.", "Free is slow.", "No SSO."]),
        ("| Plan | Price | SSO |\n|-|-|-|\n| Pro | $20 [1] | ✅ |", ["Pro: Price is $20; SSO: yes."]),
        ("```py\nx = a[1]. b\n\ny = 2\n```", ["x = a[1]. b\n\ny = 2"]),
        ("The capital of France is:\n\n**Paris**\n\nAnything else?", ["The capital of France is Paris."]),
        ("**Paris**\n\nLet me know if you need more.", ["Paris."]),
        ("- **Pro:** $20\n  - 5 seats", ["Pro is $20.", "Pro: 5 seats."]),
        ("To pay, follow these steps:\n1. Open Billing.", ["To pay, Open Billing."]),
        ("Staff qualify if they:\n- have worked a year", ["Staff qualify if they have worked a year."]),
        ("The following are not covered:\n- Floods", ["The following are not covered: Floods."]),
        ("Pro has:\n- SSO\n\n| Plan | Fee |\n|-|-|\n| Free | $0 |", ["Pro has SSO.", "Free: Fee is $0."]),
        ("The fee is not in the documents, and refunds are free.", ["Refunds are free."]),
        ("Source: the Black Forest", ["Source: the Black Forest."]),
        ("1984. The book is long.", ["1984.", "The book is long."]),
        ("**412**\n\nThe hotel is big.", ["412.", "The hotel is big."]),
        ("Sources:\n- a.pdf\n\nThe fee is $5.", ["The fee is $5."]),
        ("the match ended 1-0. fans left early.", ["The match ended 1-0.", "Fans left early."]),
    ],
)
def test_markdown_becomes_statements(answer, expected):
    assert statements(answer) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("The Pro plan costs $20.", "It has 5 seats.", "The Pro plan has 5 seats."),
        ("The tower is in Paris.", "Its top is iron.", "The tower's top is iron."),
        ("Marie Curie was born in Warsaw.", "She won twice.", "Marie Curie won twice."),
        ("In 1903, Marie Curie won the Nobel Prize.", "Her lab grew.", "Marie Curie's lab grew."),
        ("Refunds are rare.", "They're slow.", "Refunds are slow."),
        ("## Pro plan\n", "It has 5 seats.", "Pro plan: It has 5 seats."),
        ("Alice met Bob.", "He left.", None),
        ("John Smith has a sister.", "She left.", None),
        ("Marie Curie discovered radium.", "It glows.", None),
        ("The company released a phone.", "It costs $5.", None),
        ("The plan is cheap.", "It is possible to cancel.", None),
        ("The plan is cheap.", "They like that.", None),
    ],
)
def test_a_pronoun_gets_its_referent_only_where_that_is_safe(first, second, expected):
    assert statements(f"{first} {second}")[-1] == (expected or second)


def test_offsets_are_in_the_users_own_string():
    answer = "# 😀 Plans\r\n\r\nPro includes:\r\n- 5 seats [1]\r\n- 5 seats\r\n\r\n**Go now.** Go now.[2] **Pay** up."
    written = [answer[claim.start : claim.end] for claim in claims_in(answer)]
    assert written == ["5 seats", "5 seats", "**Go now.**", "Go now.", "**Pay** up."]


def test_a_long_paragraph_is_read_to_its_end():
    sentences = [f"Dr. Lee sold {number} cars." for number in range(300)]
    assert statements(" ".join(sentences)) == sentences


def test_nesting_too_deep_for_the_parser_loses_nothing():
    assert "The fee is $5." in statements("> " * 120 + "The fee is $5.")[0]


def test_threads_do_not_mix_answers():
    answers = [f"Acme sold {number} cars. Sales rose {number}%." for number in range(24)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(claims_in, answers)) == [claims_in(answer) for answer in answers]


PIECES = [
    *"\n\r\t\0\x0b\x1c\u2028 .:|>😀∯İ",
    "\r\n",
    "\n- ",
    "\n  1. ",
    "\n# ",
    "**",
    "```",
    "\n|-|-|\n",
    "[1]",
    "It is",
    "Acme",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join))
def test_claims_are_ordered_spans_of_any_text(answer):
    claims = claims_in(answer)
    assert all(0 <= claim.start < claim.end <= len(answer) and claim.statement.strip() for claim in claims)
    assert all(one.end <= other.start for one, other in pairwise(claims))


@given(st.lists(st.sampled_from([" ", "\r\n", "\n\n", "\n- ", "\n> ", " [1] ", " 😀 ", " ∯ ", "\r1. "]), max_size=8))
def test_no_fact_is_lost(gaps):
    answer = "".join(f"{gap}Acme sold {100 + number} cars." for number, gap in enumerate(gaps))
    claims = claims_in(answer)
    figures = re.findall(r"\d{3}", answer)
    assert re.findall(r"\d{3}", " ".join(answer[claim.start : claim.end] for claim in claims)) == figures
    assert re.findall(r"\d{3}", " ".join(claim.statement for claim in claims)) == figures


@pytest.mark.parametrize(
    "chatter",
    [
        "Thanks for sharing the report.",
        "Congratulations on your new job!",
        "Its cost isn't given in the documents I have access to.",
    ],
)
def test_courtesies_and_admitted_gaps_beside_a_fact_are_no_claims(chatter):
    assert [claim.statement for claim in claims_in(f"The tunnel opened in 1990. {chatter}")] == [
        "The tunnel opened in 1990."
    ]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Tips are not repaid.[^1]\n\n[^1]: Travel policy, section 4\n[^2]: Rates, 2024", ["Tips are not repaid."]),
        ("Benefits\n--------\nThe coating is hard.", ["The coating is hard."]),
        ("Paris\n---\nThe city is old.", ["Paris.", "The city is old."]),
        ("**Step 1:** Wait 2 minutes.\n\nStep 2: Scan the code.", ["Wait 2 minutes.", "Scan the code."]),
        ("Three stops on the way:\n\n- Kirrin Bay", ["Stops on the way: Kirrin Bay."]),
        ("Three days before the trip:\n\n- Packing", ["Three days before the trip: Packing."]),
        ("It depends on the weight of the parcel.", ["It depends on the weight of the parcel."]),
    ],
)
def test_what_only_arranges_an_answer_is_left_out_of_its_claims(answer, expected):
    assert statements(answer) == expected
