"""Labels on which the settings NAIVE do clearly worse than the default ones."""

import random

from tests.corpus import TOPICS, labels

NAIVE = {"strategy": "naive", "update_every": 5}


def blurred(rows):
    """Each text with words of other topics, so that models disagree."""
    rng, words = random.Random(0), " ".join(TOPICS.values()).split()
    return [row | {"text": f"{row['text']} {' '.join(rng.sample(words, 5))}"} for row in rows]


HELD_OUT = blurred(labels(80, tuple(TOPICS), seed=3, split="test", period="spring"))
TRAINED = labels(60, seed=1, split="train", period="spring", officer="ana") + labels(
    200, ("railway", "music"), seed=2, split="train", period="summer"
)
LOG = HELD_OUT + TRAINED

# NAIVE does worse on the second question only. The others always have the same answer, which any model gets right.
THREE_QUESTIONS = {
    "questions": [
        {"key": "read", "kind": "one"},
        {"key": "topic", "kind": "one", "title": "Which topic?"},
        {"key": "tags", "kind": "many"},
    ]
}
SECOND_SUFFERS = [
    {name: value for name, value in row.items() if name != "label"}
    | {"answers": {"read": "yes", "topic": row["label"], "tags": []}}
    for row in LOG
]
