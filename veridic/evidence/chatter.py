"""What an answer says about itself and its sources, set apart from what it says about the world."""

import re

from veridic.evidence.referents import is_clause
from veridic.evidence.text import words


def _pattern(text: str) -> re.Pattern[str]:
    """Line breaks and their indentation are layout, and an apostrophe may be curly."""
    return re.compile(re.sub(r"\n\s*", "", text).replace("'", "['’]"), re.IGNORECASE)


_GIVEN = r"(?:provided|given|retrieved|available|supplied|above|attached|shared)"
_SOURCE = rf"""(?:(?:the|this|these|your|my|both) )?(?:{_GIVEN} )?
    (?:context|passage|document|documentation|doc|text|article|source|excerpt|information|summary|search result
    |knowledge base)s?\b(?: \d+)?
    (?: (?:you(?:'ve| have)? |I(?: was| have been|'ve been) )?{_GIVEN}| I (?:have(?: access to)?|found|can see))?"""
_NOT = r"(?:n't| not|not)"
_TELL = r"(?:mention|say|state|specify|address|discuss|cover|indicate|answer|describe|explain|list|include|go into)"
_TOLD = rf"(?:{_TELL}(?:e?d)?|said|specified|found|determined|{_GIVEN})"
_FACTS = r"(?:information|details?|mention|answer|data|indication|context|specifics)\b"

_OPENING = _pattern(rf"""(?:
    (?:hi|hello|hey|greetings|good (?:morning|afternoon|evening))(?: there| \w+(?=[,!]$))?
    |sure(?: thing)?|certainly|of course|okay|(?:that's a |what a )?(?:great|good|excellent) question
    |thanks?(?: you)?(?: (?:so|very) much)?(?: for (?:\w+ing|your|the)(?: [a-z]+){{0,3}})?|you're welcome
    |congratulations(?: on(?: [a-z]+){{1,4}})?
    |(?:I'm |I am )?(?:so |very )?sorry(?: (?:to hear|about) (?:that|this))?
    |I apologi[sz]e(?: for (?:the|any) \w+)?|unfortunately|however|overall
    |in (?:summary|short|conclusion|addition)|to (?:summari[sz]e|sum up|answer your question)|additionally|furthermore
    |moreover|also|as an AI(?: \w+)?(?: model)?
    |(?:according to|based (?:\w+ )?on|as (?:\w+ )?(?:in|by)|from|per|in)(?: {_SOURCE}|(?=,))
    )(?:\s*[,:!—–]\s*(?:but )?|\.?$)
    |(?:according to|based (?:\w+ )?on) {_SOURCE} (?!from|of|by|in|on|about)
    |(?:I'm |I am )?sorry but |I'm afraid (?:that )?|(?:please )?note that |it(?:'s| is) \w+ (?:to note|noting) that[ ]
    |it is (?:stated|mentioned|noted) that[ ]
    |(?:{_SOURCE}|it) (?:(?:clearly|explicitly|specifically|also|further|only|does) )?
    (?:states?|says?|mentions?|notes?|indicates?|explains?|describes?|highlights?|reports?|confirms?|suggests?|shows?)
    (?: that\b,? |: )
    |{_SOURCE} (?:states?|says?),? (?!nothing|no\b)""")
_CLOSING = _pattern(rf",? (?:according to|based on|as \w+ in|as per) {_SOURCE}(?=[.:]?$)")

_REFUSAL = _pattern(rf"""
    I(?:'m| am| was)?(?: \w+ly)?(?: (?:do|did|could|ca|can|wo|was)?{_NOT}|{_NOT}| unable)
    (?: able)?(?: to)?(?: \w+ly)?
    (?: (?:find|locate|determine|answer|know|say|tell|confirm|verify|help|assist|sure|certain|aware)\b
    | (?:have|see|provide|give|access) (?:\S+ ){{0,3}}(?:{_FACTS}|access|that\b|it\b))
    |I (?:cannot|can't|couldn't|could not|don't see|do not see|found no|have no)\b
    |(?:{_SOURCE}|it) (?:does|do|did){_NOT} (?:\w+ly |seem to |appear to )?
    (?:mention|say|state|specify)\b
    |{_SOURCE} (?:does|do|did){_NOT} (?:\w+ ){{0,2}}
    (?:contain|provide|include|give|offer|have) (?:\S+ ){{0,3}}{_FACTS}
    |{_SOURCE} (?:(?:does|do|did){_NOT} (?:\w+ly )?(?!include){_TELL}\b
    |(?:says?|contains?|provides?|makes?|gives?|has|have) (?:nothing|no (?:\w+ )?{_FACTS})
    |(?:is|are) (?:silent|insufficient))
    |none of {_SOURCE}
    |(?:there(?:'s| is| are)(?: no|{_NOT} (?:enough|any)| insufficient)|no|not enough|insufficient) (?:\w+ )?
    (?:information|mention)\b(?=\W*$| (?:about|on|of|regarding|in|to|found)\b
    |(?: is| was)? (?:found|available|provided|given)(?:\W*$| (?:about|on|regarding|in)\b))
    |(?:as for [^,]{{0,60}}, )?(?:[^,]{{0,80}} (?:is|are|was|can|could))?(?:^not|{_NOT})(?: be)?(?: \w+ly)?
    (?: {_TOLD})? (?:anywhere )?(?:in|from|by) {_SOURCE}\W*$
    |[^,]{{0,80}} (?:is something|,? which) {_SOURCE} (?:does|do){_NOT} {_TELL}\W*$""")
_EXPANDS = r"explain|clarify|elaborate|expand|answer|go (?:into|over|through)|walk you|look into|dig"
_OFFER = _pattern(rf"""
    (?:please |just )?(?:let me\b|let us know|let's |say the word|feel free|(?:don't|do not) hesitate)
    |(?:I )?hope (?:this|that|it)\b|(?:I'm |I'd be |I am |I would be )?(?:happy|glad|here) to (?:help|assist|{_EXPANDS})
    |(?:enjoy|good luck|all the best|safe travels|happy \w+ing)\W*$|it depends(?: on what [^,:;]*\byou\b[^,:;]*)?\W*$
    |have a (?:great|nice|good) day|I(?:'m| am) an? (?:AI|assistant|language model)\b
    |I(?:'ll| will| can) (?:\w+ly )?(?:help|offer|provide|summari[sz]e|{_EXPANDS})\b
    |(?:if|should) you\b[^,]*(?:,| ) ?(?:please |just )?(?:let me|let us know|feel free
    |(?:don't|do not) hesitate|ask\W*$|I\b)
    |please (?:provide|share) (?:more|additional|the (?:text|passage|document))
    |please (?:clarify|rephrase)
    |this (?:\w+ )?summary (?:covers|captures|includes|focuses|is based)
    |(?:you (?:may|might) (?:want|wish) to|I(?:'d| would)? (?:recommend|suggest))
    [ ](?:check|consult|contact|reach|refer)
    |(?:please )?(?:see|refer to|consult|contact|check) [^,]* for (?:more|further) \w+\W*$
    |for (?:more|further) \w+, (?:please )?(?:see|refer|consult|contact|check)
    |(?!did you know)(?:how|what|which|why|who|when|where|is|are|do|does|did|can|could|would|will
    |shall|want|need|any\w*)
    \b.*\?\W*$""")
_PRESENTING = _pattern(r"(?:here|below)(?:'s| is| are) (?:(?:a|an|the|some) )?")
_TURN = _pattern(r"""(,? (?:but|because) |; (?:however, )?|, (?:however,?|although|though|yet|so
    |and|only that) | ?— ?| [–-][ ]
    |, (?=(?:which|who|it|they|I) ))""")
_CONCESSION = _pattern(r"(?:while|although|though) ([^,]+), (.+)")
_CHECKABLE = re.compile(r"\d|@|https?:|www\.")
_SOURCES = _pattern(r"(?:sources?|references?|citations?|footnotes|works cited)(?: used| consulted| cited)?")

# Text made of these words alone is about the answer, not about anything that evidence could bear on.
_META = frozenset(
    """summary summaries passage passages context document documents text article information answer response overview
    details detail points point facts takeaways highlights findings conclusion introduction breakdown explanation note
    notes tl dr tldr question description value comparison features steps""".split()  # noqa: SIM905
)
_FILLER = frozenset(
    """this these that it here is are s of in on from to for and as about with i you your what based solely provided
    given following concise brief short quick final key main core important additional other relevant pieces piece
    covering covers cover described describes mentioned contained captures found says there appears be some
    confusion""".split()  # noqa: SIM905
)


def asserted(sentence: str) -> str:
    """`sentence` without framing, refusals and offers. Empty if that is all there is."""
    sentence = _unframed(sentence)
    if (found := _CONCESSION.match(sentence)) and _REFUSAL.match(found[1]):
        sentence = found[2]
    if _is_offer(sentence) and sentence.endswith("?"):
        return ""
    parts = ["", *_TURN.split(sentence)]
    kept = dropped = ""
    for turn, clause in zip(parts[::2], parts[1::2], strict=True):
        bare = _unframed(clause)
        goes_on = dropped and turn in (", and ", ", so ") and not is_clause(bare) and not _CHECKABLE.search(bare)
        if not bare or goes_on or _REFUSAL.match(bare) or _is_offer(bare):
            dropped = bare
        elif kept:
            kept += turn + clause
        elif dropped and re.match(r"(?:which|who) ", bare):
            kept = re.split(r" (?:of|about|for|on|find|mention) ", dropped)[-1] + " " + bare.partition(" ")[2]
        else:
            kept = bare
    return "" if _is_offer(sentence) and " but " not in sentence else kept


def presented(sentence: str) -> str | None:
    """What "Here are the limits of the Pro plan:" presents: "limits of the Pro plan". None for any other sentence."""
    found = _PRESENTING.match(sentence)
    return sentence[found.end() :] if found else None


def is_generic(text: str) -> bool:
    """Whether `text` could stand in any answer, as "Key points" or "a concise summary of the passage" could."""
    found = set(words(text))
    return found <= _META | _FILLER and not found.isdisjoint(_META)


def names_sources(label: str) -> bool:
    return bool(_SOURCES.fullmatch(label))


def _is_offer(clause: str) -> bool:
    return bool(_OFFER.match(clause)) and (clause.endswith("?") or not _CHECKABLE.search(clause))


def _unframed(clause: str) -> str:
    while clause and (found := _OPENING.match(clause)):
        clause = clause[found.end() :]
    return _CLOSING.sub("", clause)
