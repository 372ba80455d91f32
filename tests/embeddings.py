"""Fixtures for the thesis presets. A test module gets them with `pytest_plugins = ["tests.embeddings"]`."""

import pytest

from tests.corpus import TOPICS, labels


@pytest.fixture(scope="session")
def nltk_data(shared):
    """Makes NLTK's data known to this process and to those that it starts."""
    import nltk

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NLTK_DATA", str(shared / "nltk_data"))
        patch.setattr(nltk.data, "path", [str(shared / "nltk_data")])
        yield


@pytest.fixture(scope="session")
def tiny_embeddings(nltk_data, tmp_path_factory):
    """The path of a small fastText file that knows the topics of `tests.corpus`."""
    from cl_engine.features.fasttext import train
    from cl_engine.features.preprocessing import Preprocessor
    from cl_engine.settings import PreprocessingSettings

    path = tmp_path_factory.mktemp("embeddings") / "tiny.bin"
    texts = (row["text"] for row in labels(8000, tuple(TOPICS)))
    train(texts, path, Preprocessor(PreprocessingSettings()), dimensions=16, epochs=10, buckets=2000)
    return str(path)
