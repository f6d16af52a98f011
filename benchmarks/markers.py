"""Generated parts of a Markdown page. Each stands between `<!-- NAME -->` and `<!-- end -->`."""

import re
from collections.abc import Iterable, Mapping

MARKED = re.compile(r"(?s)(<!-- ([\w: -]+) -->\n).*?(<!-- end -->)")


def with_parts(page: str, parts: Mapping[str, str]) -> str:
    return MARKED.sub(lambda found: f"{found[1]}{parts[found[2]]}{found[3]}", page)


def table(heading: str, lines: Iterable[Iterable[object]]) -> str:
    names = heading.split(" | ")
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in [names, ["---"] * len(names), *lines])
