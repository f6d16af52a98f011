import json
from pathlib import Path
from typing import NamedTuple


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def refused(self, *words):
        """Exit status 2, nothing on standard output, and one line that has all of `words`."""
        assert (self.status, self.out, len(self.err.splitlines())) == (2, "", 1), self
        assert all(word in self.err for word in words), self.err
        return True


def write_rows(path, rows):
    Path(path).write_text("".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows))
    return path


def read_rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]
