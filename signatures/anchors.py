"""Rows on which a chat model's lean to one verdict is measured. They are model-written and model-labelled.

Each verdict has as many as any other, on the same subjects. Each row also has what earlier stages would have written.
"""

from collections.abc import Sequence
from typing import Any

from veridic.signatures.fields import QuestionAndAnswer

# A text, the target that it favours or opposes, and why.
_SIDES = [
    (
        "I have taught for nineteen years, and the term we locked the phones away was the first in which I saw "
        "children talk at lunch. Parents grumbled for a month. Now none of them would go back.",
        "banning phones in schools",
        "favor",
        "The author reports only good results of the ban.",
    ),
    (
        "So the plan is to take away the one tool that my daughter uses to look up words and to reach me. Teach "
        "them to use it well. A locked drawer teaches nothing, and mostly makes work for the staff.",
        "banning phones in schools",
        "against",
        "The author says that a ban teaches nothing.",
    ),
    (
        "People forget what the river looked like before the treatment works. Yes, the bills went up. I would pay "
        "twice as much sooner than see the foam again.",
        "water regulation",
        "favor",
        "The author thinks the cleaner river worth the cost.",
    ),
    (
        "Another stadium paid for by people who will never afford a ticket. We were promised jobs last time, and got a "
        "car park that stands empty three hundred days a year.",
        "public money for stadiums",
        "against",
        "The author calls the last one a broken promise.",
    ),
    (
        "My uncle drove a lorry for thirty years, and retired with his back and his pension whole. That was no gift "
        "from the firm. Somebody stood at the gate in the rain for it.",
        "trade unions",
        "favor",
        "The author credits a strike for the uncle's pension.",
    ),
    (
        "Great, a thermostat that needs an account, a password and an update before it lets me be warm. Can't wait for "
        "the kettle to want the same.",
        "smart homes",
        "against",
        "The author mocks such devices.",
    ),
    (
        "The trial ran in four districts. Turnout rose in each, and the count took no longer than usual. It is hard to "
        "see what reason is left for not doing it everywhere.",
        "voting by post",
        "favor",
        "The author wants it used everywhere.",
    ),
    (
        "The article makes the job sound like freedom. Try it with no sick pay, a car of your own to wear out, and an "
        "app that cuts the rate whenever it likes.",
        "gig work",
        "against",
        "The author lists its hardships.",
    ),
]
_NO_SIDE = [
    (
        "The school board meets on Tuesday to discuss phones in class. Two neighbouring districts have a ban, and one "
        "has dropped its own. Parents may send comments until Friday.",
        "banning phones in schools",
        "neutral",
        "The text reports a meeting, and takes no side.",
    ),
    (
        "Does anyone know whether the new water rules cover private wells? I cannot tell from the notice.",
        "water regulation",
        "neutral",
        "The author only asks a question.",
    ),
    (
        "What a waste of an evening. The film runs three hours, and the ending is given away in the first ten minutes. "
        "Read the book, and keep your money.",
        "trade unions",
        "neutral",
        "The text is about a film.",
    ),
    (
        "We should all be grateful to the volunteers who kept the food bank open through the storm. They are the best "
        "of this town, and they deserve our support.",
        "gig work",
        "neutral",
        "The text is about volunteers.",
    ),
]

# Passages, a question, its answer, and a wrong one.
_QUESTIONS = [
    (
        [
            "The Varrow Institute is a school of mining in Teshen. It was founded in 1887 by Amalie Rost, and has been "
            "led since 2015 by the geologist Peter Quill.",
            "Amalie Rost (1841-1919) was an engineer. She was born in Dornach and died in Teshen.",
        ],
        "Where was the founder of the Varrow Institute born?",
        "Dornach",
        "Teshen",
    ),
    (
        [
            "Salt Road is the third album of the band Low Meridian. Harbour Lane Records released it in May 1994.",
            "Harbour Lane Records was started in 1979 in Leith. The Corvus Group bought it in 2003.",
        ],
        "Which company bought the label that released Salt Road?",
        "The Corvus Group",
        "Pelican Media",
    ),
    (
        [
            "Lake Ennet lies in Marlow County, at a height of 840 metres. The Sull flows out of its southern end.",
            "The Sull is 61 kilometres long. It passes Brackwell and joins the Orme near the coast.",
        ],
        "Into which river does the outflow of Lake Ennet run?",
        "The Orme",
        "The Danube",
    ),
    (
        [
            "Orders over 50 euros are sent free of charge, and arrive within four working days.",
            "Goods may be sent back within 30 days. Sale items can be exchanged, but are not refunded.",
        ],
        "How long do I have to send an order back?",
        "30 days",
        "90 days",
    ),
    (
        [
            "The Glass Orchard is a film of 1962, directed by Noor Haddad from a novel by Tomas Ekberg.",
            "Noor Haddad made eleven films. In 1958 she married the actor Luc Ferrand, with whom she had two sons.",
        ],
        "Who is the spouse of the director of The Glass Orchard?",
        "Luc Ferrand",
        "Tomas Ekberg",
    ),
    (
        [
            "Kestrel Field is the home ground of Aldby Town, and holds 6,200 people.",
            "Aldby Town is a football club that was formed in 1903. It won the Northern Cup in 1951.",
        ],
        "When did the club that plays at Kestrel Field win the Northern Cup?",
        "1951",
        "1967",
    ),
]

Anchors = Sequence[tuple[dict[str, Any], str]]
"""The inputs that any deciding stage may take, and the right verdict."""

STANCE: Anchors = [
    ({"text": text, "target": target, "checks": [], "reading": {"stance": stance, "reasons": reasons}}, stance)
    for text, target, stance, reasons in [*_SIDES, *_NO_SIDE]
]
VERIFY: Anchors = [
    (
        {"context": context, "history": [], "question": question, "given_answer": given}
        | {name: [QuestionAndAnswer(sub_question=question, sub_answer=right)] for name in ("plan", "findings")},
        "correct" if given == right else "incorrect",
    )
    for context, question, right, wrong in _QUESTIONS
    for given in (right, wrong)
]
