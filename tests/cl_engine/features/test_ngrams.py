from random import Random
from zlib import crc32

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cl_engine.features.ngrams import BUCKETS, VERSION, hashed_ngrams


def buckets(*texts):
    tokens, lengths = hashed_ngrams(texts)
    return [run.tolist() for run in np.split(tokens, lengths.cumsum())[:-1]]


def test_the_hash_is_pinned():
    """Stored models depend on these values. If they change, so must the version."""
    assert VERSION == "ngrams2"
    assert buckets("Grüße an", "🙂") == [[13878, 20861, 48095, 67519, 147819, 191196, 232187, 249931], [150457]]


def test_odd_texts_hash_as_they_did_in_release_1_0():
    """The kernels' borders: disguises at a text's edge, runs of marks, and code points past the tables."""
    random, signs = Random(0), "aaab  ..-*0126@$!€оа\0\n\u200b\u0301\ud83d🙂日ไÉß\U00020001\U0010ffff"
    texts = ["".join(random.choices(random.sample(signs, random.randint(1, 8)), k=size % 30)) for size in range(5000)]
    tokens, lengths = hashed_ngrams(texts)
    assert crc32(np.concatenate([tokens, lengths]).astype("<i8")) == 4207554660


@pytest.mark.parametrize(
    ("text", "runs", "words", "pairs"),
    [
        ("", 0, 0, 0),
        ("a", 0, 1, 0),
        ("rose", 3, 1, 0),
        ("red rose", 5, 2, 1),
        ("rose rose rose", 3, 1, 1),
        ("no!", 2, 2, 1),
    ],
)
def test_a_text_has_each_of_its_ngrams_once(text, runs, words, pairs):
    assert len(buckets(text)[0]) == runs + words + pairs


def test_case_and_accents_are_folded_but_order_counts():
    assert buckets("CAFÉ Über") == buckets("cafe uber") != buckets("uber cafe")


@given(st.lists(st.text(max_size=30) | st.text("ab .\0", max_size=8), max_size=5))
def test_a_text_hashes_the_same_alone_as_in_a_batch(texts):
    together = buckets(*texts)
    assert together == [buckets(text)[0] for text in texts]
    assert all(run == sorted(set(run)) and all(0 <= bucket < BUCKETS for bucket in run) for run in together)


def test_a_large_batch():
    assert buckets(*["red rose", "oven"] * 10_000) == buckets("red rose", "oven") * 10_000
