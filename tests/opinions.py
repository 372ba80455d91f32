"""Made-up opinions, and NLTK's Krippendorff's alpha as the independent check of ours."""

import gzip
import json

import numpy as np
from nltk.metrics.agreement import AnnotationTask
from nltk.metrics.distance import binary_distance

GERMS = "raw/germs_traindev.jsonl.gz"


def hamming(one, other):
    return len(one ^ other)


def nltk_alpha(cases, distance=binary_distance):
    """Each case is a list of opinions, and each of those a collection of classes."""
    triples = [
        (coder, item, frozenset(opinion)) for item, case in enumerate(cases) for coder, opinion in enumerate(case)
    ]
    return AnnotationTask(triples, distance).alpha()


def germs_cases(data):
    """Read without any of the service's code."""
    with gzip.open(data / GERMS) as file:
        return [[[each["label"]] for each in json.loads(line)["annotations"]] for line in file]


def import_germs(service, data):
    with (data / GERMS).open("rb") as file:
        service.post("/import", files={"file": file}, timeout=600).raise_for_status()


def drawn(rng, cases, officers, shares, alpha, *, many=False):
    """Opinions whose true alpha is known.

    Each is its case's own answer with the probability √alpha, and else a fresh draw. Two opinions are thus the same
    draw with the probability alpha, and independent otherwise.
    """
    size, is_own = (cases, 1 + officers), rng.random((cases, officers, 1)) < alpha**0.5
    if many:
        draws = rng.random((*size, len(shares))) < shares
    else:
        draws = np.eye(len(shares), dtype=bool)[rng.choice(len(shares), size, p=shares)]
    named = np.where(is_own, draws[:, :1], draws[:, 1:])
    return [[tuple(np.flatnonzero(opinion).tolist()) for opinion in case] for case in named]
