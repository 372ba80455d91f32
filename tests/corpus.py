"""Harmless made-up texts that a working learner can tell apart."""

import random

TOPICS = {
    "garden": "roses tulips compost seeds hedge shovel weeds bloom soil orchard",
    "kitchen": "oven butter recipe flour simmer pepper saucepan dough onions roast",
    "railway": "platform ticket delay carriage timetable conductor tracks station signal express",
    "music": "violin chorus melody concert drums tempo piano ballad guitar rhythm",
}
FILLER = "the a today really about some with again people maybe very after".split()  # noqa: SIM905


def labels(count, classes=("garden", "kitchen"), *, seed=0, **fields):
    """Bodies for POST /label with distinct ids and texts, the classes taking turns."""
    rng = random.Random(seed)
    rows = []
    for number in range(count):
        label = classes[number % len(classes)]
        words = rng.sample(TOPICS[label].split(), 3) + rng.sample(FILLER, 4)
        rng.shuffle(words)
        rows.append({"id": f"{seed}-{number}", "text": f"{' '.join(words)} {seed}/{number}", "label": label, **fields})
    return rows


PROBES = [row["text"] for row in labels(30, ("garden", "kitchen", "railway"), seed=99)]

FORM = {
    "questions": [
        {"key": "topic", "kind": "one", "title": "What is it about?"},
        {"key": "days", "kind": "many"},
        {"key": "mood", "kind": "one", "classes": ["glad", "cross"], "when": {"topic": ["garden"]}},
    ]
}
DAYS = "monday", "friday", "sunday"
MOODS = {"glad": "wonderful", "cross": "dreadful"}


def answered(count, *, seed=0, **fields):
    """Bodies for POST /label that answer `FORM`. A text names its days, of which it may have none."""
    rng, rows = random.Random(seed), []
    for row in labels(count, seed=seed, **fields):
        answers = {"topic": row.pop("label"), "days": rng.sample(DAYS, rng.choice([0, 1, 1, 2]))}
        if answers["topic"] == "garden":
            answers["mood"] = rng.choice(list(MOODS))
        words = [row["text"], *answers["days"], MOODS.get(answers.get("mood"), "")]
        rows.append(row | {"text": " ".join(words).strip(), "answers": answers})
    return rows


def negated(count, *, seed=0, **fields):
    """Bodies for POST /label in which the word "maybe" reverses the class, which no sum over words can learn."""
    rng, rows = random.Random(seed), []
    for number in range(count):
        subject, turn = rng.choice(["roses", "oven"]), rng.choice(["maybe", "very"])
        label = "garden" if (subject == "roses") == (turn == "very") else "kitchen"
        text = f"{subject} {rng.choice(FILLER[:8])} {turn} {seed}x{number}"
        rows.append({"id": f"{seed}-{number}", "text": text, "label": label, **fields})
    return rows
