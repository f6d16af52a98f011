import csv
from pathlib import Path


def lines_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def relabel(path, labels):
    """As a person would, whose spreadsheet saves with semicolons."""
    lines = [line | {"label": label} for line, label in zip(lines_of(path), labels, strict=True)]
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, lines[0], delimiter=";")
        writer.writeheader()
        writer.writerows(lines)
