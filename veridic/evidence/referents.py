"""Giving a sentence the subject that it leaves to earlier text: a pronoun's referent, a bullet's lead-in.

There is no parser here. Where a rule is unsure it keeps the words as they are, or joins them with a colon.
"""

import re

_COPULA = r"is|are|was|were"
_PAST = (
    r"[a-z]{2,}[a-df-z]ed|won|wrote|made|became|began|took|gave|left|led|built|sold|said|met|grew|rose|fell|had|went"
)
_PRESENT = (
    r"(?:include|offer|provide|support|cost|require|allow|contain|come|use|take|run|cover|let|get|give|make|need"
    r"|weigh|last|stand|work|live|sell|employ|accept|receive|expire|start|open|feature|describe|consist|remain)"
)
_MODAL = r"can|cannot|could|will|would|must|may|might|should"
_VERB = re.compile(
    rf"(?<=\S )(?!hundred)(?:{_COPULA}|{_MODAL}|has|have|do|does|did|{_PAST}|{_PRESENT}s?)(?:n['’]t)?\b(?!-)"
)
_PREDICATE = re.compile(rf"(?:{_COPULA}|{_MODAL}|has|does|{_PRESENT}s)\b(?= )(?! (?:is|are|of)\b)(?!(?<=may) \d)", re.I)
_OPEN_END = re.compile(
    rf"\b(?:{_COPULA}|{_MODAL}|has|have|be|{_PRESENT}s?|\w+ed|including|to|of|for|in|on|by|with|from|as|at|that|if|when"
    r"|because|they|you)$"
)
_FORWARD = re.compile(r"(?:,? ?\b[Ff]ollow)?,? (?:as follows|the following(?: \w+){0,2}|these(?: \w+){1,2}|below)$")
_ADVERBIAL = re.compile(r"(?:as of|in|on|at|for|to|if|when|after|before|during|under|with|since)\b", re.I)
_DETERMINER = re.compile(r"(?:the|a|an|this|these|each|all|our|your)\b", re.I)

_PRONOUN = re.compile(r"(it|she|he|they|its|her|his|their)(?= |['’](?:s|re|ll|ve) )", re.I)
_EMPTY_IT = re.compile(
    r"it(?:['’]s| is| was| (?:can|may|might|would|should) be)(?: not| also| \w+ly)? \w+ (?:to|that|whether|if|how)\b"
    r"|it (?:\w+ly )?(?:seems|appears|depends|takes|took|turns out|rains|rained)\b",
    re.I,
)
_NAME = r"[A-Z][\w.'’-]*(?: (?:(?:de|la|van|von|da|bin) )*[A-Z][\w.'’-]*)*"
_BARE_NAME = re.compile(rf"(\w+)\W+({_NAME})")
_BEFORE_NO_RIVAL = frozenset({"in", "at", "on", "from", "near", "the", "a", "an", "since", "until"})
_SOMEONE = re.compile(
    r"\b(?:wife|husband|mother|father|sister|brother|son|daughter|child|friend|partner|woman|man|girl|boy)\b"
)


def is_clause(text: str) -> bool:
    """Whether `text` seems to have a subject and a verb of its own."""
    return bool(_VERB.search(text) or _PRONOUN.match(text)) and not _PREDICATE.match(text)


def is_complete(lead: str) -> bool:
    """Whether a lead-in says something without its list."""
    return is_clause(lead) and not _OPEN_END.search(lead) and not _FORWARD.search(lead)


def leans_back(sentence: str) -> bool:
    """Whether `sentence` leaves its subject to earlier text."""
    return bool(_PRONOUN.match(sentence) or _PREDICATE.match(sentence))


def joined(lead: str, item: str) -> str:
    """`item` as it reads after its lead-in, heading or label."""
    if not lead or re.search(rf"(?<!\w){re.escape(lead)}(?!\w)", item, re.I):
        return item
    stem = _FORWARD.sub("", lead)
    if not stem:
        return item
    if _ADVERBIAL.match(stem) and not _OPEN_END.search(stem) and not re.search(r",(?! ?\d)", stem):
        return f"{stem}, {_lowered(item)}"
    if stem.lower().startswith("the following"):
        return f"{stem}: {item}"
    takes_clause = stem.endswith((" that", " if", " when", " because", " they", " you"))
    if takes_clause or (_OPEN_END.search(stem) and " " in stem and not is_clause(item)):
        return f"{stem} {_lowered(item)}"
    if is_complete(lead) and is_clause(item):
        return item
    if _PREDICATE.match(item):
        return f"{_subject(lead) or lead} {item[0].lower()}{item[1:]}"
    if is_complete(lead) and lead.endswith("s"):
        return f"{lead}, including {_lowered(item)}"
    return f"{lead}: {item}"


def labelled(label: str, value: str) -> str:
    """A label and its value as a sentence: "Price is $20"."""
    is_noun = re.fullmatch(r"\D+", label) and not _OPEN_END.search(label) and not _ADVERBIAL.match(label)
    if is_noun and re.match(r"[$€£¥]?\d", value) and not is_clause(value):
        return f"{label} {'are' if _is_plural(label) else 'is'} {value}"
    return joined(label, value)


def resolved(sentence: str, previous: str) -> str:
    """`sentence` with the subject of `previous` for its leading pronoun, unless something else there could be meant."""
    found = _PRONOUN.match(sentence)
    subject = _subject(previous)
    if not found or not subject or _EMPTY_IT.match(sentence) or found[1] == "IT":
        return sentence
    pronoun = found[1].lower()
    if not _fits(pronoun, subject, previous.partition(subject)[2]):
        return sentence
    subject = re.sub(r"^an? ", "the ", subject, flags=re.I)
    rest = re.sub(
        r"^['’](re|ll|ve)", lambda m: {"re": " are", "ll": " will", "ve": " have"}[m[1]], sentence[found.end() :]
    )
    if pronoun in ("its", "her", "his", "their"):
        subject += "'" if _is_plural(subject) else "'s"
    return subject + rest


def _subject(sentence: str) -> str:
    """The few words before the first verb, without an opening phrase or an apposition."""
    if _ADVERBIAL.match(sentence):
        sentence = re.split(r", (?!\d)", sentence, maxsplit=1)[-1]
    verb = _VERB.search(sentence)
    subject = re.split(r",| \(", sentence[: verb.start()])[0].strip() if verb else ""
    subject = re.sub(r" (?:also|now|then|first|(?:current|recent|previous|usual|typical|original)ly)$", "", subject)
    unfit = r"[:;]|['’]s\b|\b(?:that|which|who|there|i|we|you|it|he|she|they|its|his|her|their|yes|no)\b|^th(?:is|ese)$"
    return "" if len(subject.split()) > 6 or _ADVERBIAL.match(subject) or re.search(unfit, subject, re.I) else subject


def _fits(pronoun: str, subject: str, rest: str) -> bool:
    is_named = bool(re.fullmatch(_NAME, subject)) and not _DETERMINER.match(subject)
    if any(before not in _BEFORE_NO_RIVAL for before, _ in _BARE_NAME.findall(f"x{rest}")):
        return False
    is_described = bool(re.search(rf"\b(?:{_COPULA})\b", rest))
    has_object = not is_described and bool(re.match(r" (?:\w+ ){1,2}(?:a|an|the|its|his|her) ", rest))
    if pronoun in ("he", "she", "his", "her"):
        return is_named and not _SOMEONE.search(rest) and (" " in subject or not has_object)
    if pronoun in ("they", "their"):
        return _is_plural(subject) and not re.search(r"\b[a-z]{3,}[^s\W]s\b", rest)
    # "Curie discovered radium. It…": what acts under a bare name may be a person.
    is_thing = _DETERMINER.match(subject) or (is_named and not re.match(rf" (?:{_PAST})\b", rest))
    return bool(is_thing) and not _is_plural(subject) and not has_object


def _is_plural(phrase: str) -> bool:
    head = re.split(r" (?:of|in|for|per) ", phrase)[0]
    return " and " in head or bool(re.search(r"(?:^\w+|\b[a-z]+)[^siu\W]s$", head))


def _lowered(item: str) -> str:
    """A capital may be a name's, so only common words lose it."""
    return item[0].lower() + item[1:] if _DETERMINER.match(item) or re.match(r"(?:Up|You|No) ", item) else item
