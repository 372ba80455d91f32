"""fastText word vectors (Bojanowski et al., 2017), the features of Demus (2023, 5.3.1)."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.fasttext import FastText, load_facebook_vectors, save_facebook_model
from gensim.models.word2vec import LineSentence

from cl_engine.errors import EngineError, SettingsError
from cl_engine.features.base import Features, Featurizer, Floats
from cl_engine.features.preprocessing import Preprocessor

MIN_COUNT = 3
_MAGIC = (793712314).to_bytes(4, "little")


class WordVectors:
    """A `.bin` file as fastText and `train` write it. An unknown word gets its vector from its character n-grams."""

    def __init__(self, path: Path) -> None:
        try:
            with path.open("rb") as file:
                if file.read(len(_MAGIC)) != _MAGIC:
                    raise ValueError("it is not in fastText's .bin format")
                file.seek(0)
                self.digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
            self._vectors = load_facebook_vectors(str(path.resolve()))
        except Exception as error:  # For a damaged file gensim raises whatever its parser trips over.
            raise SettingsError(
                "unreadable_embeddings",
                "Could not read embeddings={path}: {cause}.",
                hint="Make the file with `replaydesk embeddings train CORPUS --out FILE`.",
                path=str(path),
                cause=str(getattr(error, "strerror", None) or error),
            ) from error
        self.width: int = self._vectors.vector_size
        self._vector = lru_cache(maxsize=1 << 16)(self._look_up)

    def __call__(self, words: Sequence[str]) -> Floats:
        """(words, width)"""
        return np.array([self._vector(word) for word in words], np.float32).reshape(len(words), self.width)

    def _look_up(self, word: str) -> Floats:
        """Zeros for an unknown word without n-grams, for which gensim would raise or write the word to the log."""
        vectors = self._vectors
        known = word in vectors.key_to_index or (vectors.bucket and len(f"<{word}>") >= vectors.min_n)
        vector: Floats = vectors.get_vector(word) if known else np.zeros(self.width, np.float32)
        return vector


class FastTextFeaturizer(Featurizer):
    """A text's vector is the mean of its words' vectors. Its tokens are the vectors of its first `length` words."""

    def __init__(self, vectors: WordVectors, preprocess: Preprocessor, length: int) -> None:
        self._vectors, self._preprocess, self._length = vectors, preprocess, length
        self.version = self.embedding = f"fasttext-{vectors.digest}-{preprocess.version}"
        self.widths = (vectors.width,)

    def embed(self, texts: Sequence[str]) -> Floats:
        means = np.zeros((len(texts), self._vectors.width), np.float32)
        for row, text in enumerate(texts):
            if words := self._preprocess(text):
                means[row] = self._vectors(words).mean(axis=0)
        return means

    def assemble(self, texts: Sequence[str], vectors: Floats) -> Features:
        if not self._length:
            return Features.of_vectors(vectors)
        runs = [self._preprocess(text)[: self._length] for text in texts]
        tokens = self._vectors([word for run in runs for word in run])
        return Features(vectors, tokens, np.array([len(run) for run in runs], np.int64))


def train(
    texts: Iterable[str],
    out: Path,
    preprocess: Preprocessor,
    *,
    dimensions: int = 200,
    epochs: int = 5,
    buckets: int = 200_000,
    advance: Callable[[int], object] = int,
) -> int:
    """Train skip-gram vectors, on one thread so that equal input gives an equal file.

    `advance` is told of each epoch. Returns the number of words.
    """

    class Progress(CallbackAny2Vec):  # type: ignore[misc]
        def on_epoch_end(self, model: FastText) -> None:
            advance(1)

    with TemporaryDirectory(dir=out.parent) as folder:
        words, partial = Path(folder, "words.txt").resolve(), Path(folder, "vectors.bin").resolve()
        with words.open("w", encoding="utf-8") as file:
            file.writelines(" ".join(preprocess(text)) + "\n" for text in texts)
        sentences = LineSentence(str(words))
        model = FastText(
            sg=1, vector_size=dimensions, window=5, min_count=MIN_COUNT, epochs=epochs, bucket=buckets, workers=1
        )
        model.build_vocab(sentences)
        if not len(model.wv):
            raise EngineError(
                "corpus_too_small",
                "No word but stop words occurs {limit} times in the corpus. Give a larger one.",
                limit=MIN_COUNT,
            )
        model.train(sentences, total_examples=model.corpus_count, epochs=epochs, callbacks=[Progress()])
        save_facebook_model(model, str(partial))
        partial.replace(out)
    return len(model.wv)
