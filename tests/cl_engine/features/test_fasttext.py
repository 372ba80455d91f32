import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from cl_engine import Learner, Settings
from cl_engine.assembly import make_featurizer
from cl_engine.errors import EngineError, SettingsError
from cl_engine.features.fasttext import WordVectors, train
from cl_engine.features.preprocessing import Preprocessor
from cl_engine.settings import PreprocessingSettings

pytest_plugins = ["tests.embeddings"]


@pytest.mark.parametrize(
    ("language", "forms", "text", "words"),
    [
        ("english", "lemmas", "The GEESE weren't in 12 gardens; it was raining!", ["goose", "garden", "raining"]),
        ("english", "stems", "It was raining", ["rain"]),
        ("german", "stems", "Die Ha\u0308user und der Garten", ["haus", "gart"]),
        ("german", "unchanged", "Die Häuser\0brennen", ["häuser", "brennen"]),
    ],
)
def test_preprocessing(language, forms, text, words, nltk_data):
    assert Preprocessor(PreprocessingSettings(language=language, forms=forms))(text) == words


def test_missing_nltk_data_names_the_command_that_fetches_it():
    script = (
        "import nltk; nltk.data.path.clear(); from cl_engine.features.preprocessing import *;"
        "Preprocessor(PreprocessingSettings())"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "python -m nltk.downloader stopwords wordnet" in done.stderr.splitlines()[-1]


def test_a_text_is_the_mean_of_its_words_and_the_lstm_gets_the_first_ones(tiny_embeddings):
    featurizer = make_featurizer(Settings.of("thesis-lstm", {"embeddings": tiny_embeddings, "lstm.length": 2}))
    features = featurizer(["the roses, an oven and unheardof", "the"])
    words = WordVectors(Path(tiny_embeddings))(["rose", "oven", "unheardof"])
    assert words.any(axis=1).all()
    np.testing.assert_allclose(features.vectors, [words.mean(axis=0), np.zeros(16)])
    assert (features.tokens.tolist(), features.lengths.tolist()) == (words[:2].tolist(), [2, 0])


def test_training_is_repeatable_and_other_vectors_or_preprocessing_are_noticed(nltk_data, tmp_path):
    path = tmp_path / "vectors.bin"

    def trained(text):
        train([text] * 50, path, str.split, dimensions=4, buckets=10)
        return path.read_bytes()

    assert trained("red roses") == trained("red roses")
    settings = Settings.of("thesis-mlp", {"embeddings": str(path)})
    assert (
        make_featurizer(settings).version != make_featurizer(settings.changed({"preprocessing.forms": "stems"})).version
    )
    Learner(settings).save(tmp_path / "learner")
    trained("blue violets")
    with pytest.raises(SettingsError, match="Use the original files"):
        Learner.load(tmp_path / "learner")


def test_a_corpus_too_small_leaves_nothing_behind(tmp_path):
    with pytest.raises(EngineError, match="Give a larger one"):
        train(["once only"], tmp_path / "vectors.bin", str.split)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("fault", ["missing", "text", "cut off"])
def test_a_bad_file_is_named_with_the_remedy(fault, tiny_embeddings, tmp_path):
    path = tmp_path / "vectors.bin"
    if fault != "missing":
        path.write_bytes(b"2 3\nrose 1 2 3" if fault == "text" else Path(tiny_embeddings).read_bytes()[:5000])
    with pytest.raises(SettingsError, match=r"vectors\.bin.*replaydesk embeddings train"):
        WordVectors(path)


@pytest.mark.parametrize("ngrams", [{"min_n": 5, "max_n": 5, "bucket": 10}, {"max_n": 0}])
def test_an_unknown_word_without_ngrams_in_anothers_file_is_zero_and_is_not_logged(ngrams, tmp_path, caplog):
    from gensim.models.fasttext import FastText, save_facebook_model

    save_facebook_model(FastText([["red", "roses"]] * 9, vector_size=4, **ngrams), str(tmp_path / "vectors.bin"))
    assert WordVectors(tmp_path / "vectors.bin")(["roses", "qx"]).any(axis=1).tolist() == [True, False]
    assert "qx" not in caplog.text
