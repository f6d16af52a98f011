"""Descriptions of JSON records with opening hours, and flags that may be null. Code writes and marks them."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from random import Random

from veridic.train.reader import records
from veridic.train.reader.examples import Example

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_FEATURES = (
    "outdoor seating|terrace seats; takeout|food to go; delivery; reservations|table bookings; wifi|wireless internet; "
    "live music|music; group seating|room for groups; valet parking; street parking; garage parking|a parking garage; "
    "lot parking|a parking lot; validated parking; wheelchair access; card payments; catering; happy hour; bike racks; "
    "drive through; high chairs; air conditioning; private rooms; gift cards; pet area; lockers; showers; sauna; "
    "casual setting|a casual atmosphere; romantic setting|a romantic atmosphere; trendy setting|a trendy feel"
)
_SAYING = {
    True: ("It offers {}.", "The business provides {}.", "Guests will find {}.", "Amenities include {}.", "It has {}."),
    False: ("It does not offer {}.", "However, it lacks {}.", "It doesn't provide {}.", "Do not expect {}."),
    None: ("The data does not say whether it has {}.", "There is no information on {}.", "Nothing is given on {}."),
}
_NAMES = ("Copper Finch", "Marlow & Daughters", "The Tin Lantern", "Osier House", "Juniper Yard", "Casa Brava")

Hours = dict[str, tuple[int, int]]  # Opening and closing, in half hours.


def listing(_: int, draw: Random, notes: Sequence[str]) -> Iterator[Example]:
    """`notes` are texts that lengthen the record."""
    features = [each.split("|") for each in draw.sample(_FEATURES.split("; "), draw.randint(5, 14))]
    is_camel, odds = draw.random() < 0.5, [3, draw.randint(1, 4), draw.randint(0, 6)]
    keys = {own[0].title().replace(" ", "") if is_camel else own[0].replace(" ", "_"): own for own in features}
    flags = {key: draw.choices([True, False, None], odds)[0] for key in keys}
    hours, name, clock = _hours(draw), draw.choice(_NAMES), draw.choice(["{}:{}", "{:02}:{:02}"])
    written = {day: "-".join(clock.format(n // 2 % 24, n % 2 * 30) for n in both) for day, both in hours.items()}
    record = {"name": name, "opening": written, "features": flags, "rating": draw.randint(4, 10) / 2}
    record["comments"] = [
        {"score": draw.randint(1, 5), "text": each} for each in draw.sample(notes, draw.randint(0, 3))
    ]
    said = [
        *_of_flags(flags, {key: draw.choice(own) for key, own in keys.items()}, draw),
        _of_hours(hours, written, draw),
    ]
    other = draw.choice([n / 2 for n in range(4, 11) if n / 2 != record["rating"]])
    said.append(f'{name} is rated [[{record["rating"]:g}||{other:g}]] stars.<<"rating": {record["rating"]}>>')
    reply = " ".join(draw.sample(said, draw.randint(2, len(said))))
    yield from records.reply(records.Item("R", "", reply, (json.dumps(record, ensure_ascii=False),)), draw)


def _of_flags(flags: dict[str, bool | None], words: dict[str, str], draw: Random) -> Iterator[str]:
    """A fault adds a feature that has another value to the list, or puts it in another's place."""
    for value, ways in _SAYING.items():
        own, others = ([key for key in flags if (flags[key] is value) == side] for side in (True, False))
        if not own or (value is None and draw.random() < 0.7):
            continue
        own, joint = draw.sample(own, draw.randint(1, min(4, len(own)))), " and " if value else " or "
        items = [words[key] for key in own]
        for key in draw.sample(others, min(2, len(others))):
            if not items[place := draw.randrange(len(items))].startswith("[["):
                is_added = flags[key] is None and place < len(items) - 1
                mark = "[[+{1}, ]]{0}" if is_added else "[[{0}||{1}]]"
                items[place] = mark.format(items[place], words[key])
        quotes = "".join(f'<<"{key}": {json.dumps(flags[key])}>>' for key in own)
        yield draw.choice(ways).format(joint.join(filter(None, [", ".join(items[:-1]), items[-1]]))) + quotes


def _hours(draw: Random) -> Hours:
    usual = draw.randint(12, 34), draw.randint(38, 50)
    later, first = (usual[0] + draw.choice([0, 0, 2]), usual[1] + draw.randint(1, 3)), draw.choice([4, 4, 5, 6, 7])
    closed = draw.choice([[], [], [], [0], [6], [0, 1], [5, 6], [2]])
    hours = {day: later if n >= first else usual for n, day in enumerate(_DAYS) if n not in closed}
    return hours | ({"Sunday": (usual[0], usual[1] - 2)} if "Sunday" in hours and draw.random() < 0.3 else {})


def _of_hours(hours: Hours, written: dict[str, str], draw: Random) -> str:
    """A fault moves a time, or stretches a run of days over one that differs."""
    form = draw.choice(["{h}:{m:02} {half}", "{h}:{m:02}{small}", "{h}{some} {half}", "{h}{some}{small}"])

    def time(halves: int) -> str:
        hour, minute, half = halves // 2 % 24, halves % 2 * 30, "AM" if halves // 2 % 24 < 12 else "PM"
        return form.format(h=hour % 12 or 12, m=minute, some=":30" * bool(minute), half=half, small=half.lower())

    runs, parts = [(both, list(days)) for both, days in groupby(_DAYS, hours.get)], list[str]()
    for (both, days), (_, after) in zip(runs, [*runs[1:], (None, [])], strict=True):
        if both and (not parts or draw.random() < 0.85):
            last, through = days[-1], draw.choice(["to", "through"])
            named = f"on {last}" if len(days) == 1 else f"from {days[0]} {through} {last}"
            named = named.replace(last, f"[[{last}||{after[-1]}]]") if after else named
            shift = draw.choice([-4, -2, -1, 1, 2])
            times = [f"[[{time(n)}||{time(n + shift)}]]" if draw.random() < 0.3 else time(n) for n in both]
            parts.append(f"{named}, {times[0]} to {times[1]}")
    daily = "[[seven days a week||on weekdays only]]: " if len(hours) == 7 else "[[+seven days a week, ]]"
    quotes = "".join(f'<<"{day}": "{own}">>' for day, own in written.items())
    opening = draw.choice(["It is open", "The place operates"])
    return f"{opening} {daily * (draw.random() < 0.6)}{'; '.join(parts)}.{quotes}"
