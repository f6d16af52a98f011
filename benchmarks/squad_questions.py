"""Print N SQuAD questions for a student to learn from: python benchmarks/squad_questions.py N

Each has a short paragraph of its own, from an article of `squad-noisy`'s dev split.
"""

import json
import os
import random
import sys
from pathlib import Path

from veridic.eval.benchmarks.splitting import split_of
from veridic.eval.benchmarks.squad_noisy import SQUAD

MOST_CHARACTERS, MOST_ANSWER_WORDS = 800, 5

data = Path(folder) if (folder := os.environ.get("VERIDIC_DATA")) else None
draw, rows = random.Random(0), []
for article in SQUAD.records(data)[0]["data"]:
    for paragraph in article["paragraphs"] if split_of(article["title"]) == "dev" else ():
        answered = [each for each in paragraph["qas"] if not each["is_impossible"]]
        short = [each for each in answered if len(each["answers"][0]["text"].split()) <= MOST_ANSWER_WORDS]
        if short and len(paragraph["context"]) <= MOST_CHARACTERS:
            asked = draw.choice(short)
            golds = list(dict.fromkeys(answer["text"] for answer in asked["answers"]))
            rows.append({"question": asked["question"], "context": paragraph["context"], "reference": golds})
for row in draw.sample(rows, int(sys.argv[1])):
    print(json.dumps(row | {"label": "answered"}))
