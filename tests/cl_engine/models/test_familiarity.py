import random

from cl_engine import Settings
from cl_engine.assembly import make_featurizer
from cl_engine.classifier import Classifier
from cl_engine.driver import Driver
from cl_engine.examples import Example
from cl_engine.training import Training


def familiar(learned, texts):
    training = Training(Classifier(Settings.of("fast")))
    list(Driver(training).run_whole(Example(text, "ab"[number % 2]) for number, text in enumerate(learned)))
    return training.classifier.first.model.are_familiar(make_featurizer(Settings.of("fast"))(texts)).tolist()


def test_known_parts_of_words_or_known_punctuation_make_no_text_familiar():
    learned = ["the gardener is planting roses, again!", "the conductor was checking tickets."] * 10
    texts = ["the gardener was checking", "gardeners conductors plantings", "ты, я!", "", "!", "roses"]
    assert familiar(learned, texts) == [True, False, False, False, False, True]


def test_a_script_without_blanks_can_be_familiar():
    lot = random.Random(0)
    words = ["".join(chr(0x4E00 + lot.randrange(3000)) for _ in range(lot.randint(2, 5))) for _ in range(300)]
    texts = ["".join(lot.choices(words, [1 / (rank + 1) for rank in range(300)], k=15)) for _ in range(1100)]
    assert sum(familiar(texts[:1000], texts[1000:])) > 85
    assert familiar(texts[:1000], ["the gardener is planting roses"]) == [False]
