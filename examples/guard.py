"""Guard a live reply: load once, check, repair. The texts here are model-written."""

import time

import veridic

LEAFLET = "Take one tablet daily, with food. Never take it with alcohol. Store it below 25 °C."
FALLBACK = "I could not find that in the leaflet."

check = veridic.load("verify", repair=True, cache=False)  # Live replies seldom repeat, and need not stay on disk.
check(answer=LEAFLET, context=LEAFLET)  # The first call loads the weights.


def guarded(reply: str, passages: list[str]) -> str:
    try:
        return check(answer=reply, context=passages).repaired or FALLBACK
    except veridic.RowError:  # No verdict is no pass.
        return FALLBACK


if __name__ == "__main__":
    for reply in [
        "Take one tablet a day, with a meal.",
        "Take two tablets daily, with food. Feel free to take it with alcohol. Keep it below 25 °C.",
        "It cures migraines within an hour.",
    ]:
        started = time.perf_counter()
        shown = guarded(reply, [LEAFLET])
        print(f"{time.perf_counter() - started:.1f} s  {shown}")
