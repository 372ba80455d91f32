"""The features of the presets `balanced` and `fast`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cl_engine.features import ngrams
from cl_engine.features.base import Features, Featurizer, Floats

if TYPE_CHECKING:
    from cl_engine.features.encoder import Encoder


class TextFeaturizer(Featurizer):
    """An encoder's embedding, hashed n-grams, or both."""

    def __init__(self, encoder: "Encoder | None", *, with_ngrams: bool) -> None:
        self._encoder, self._with_ngrams = encoder, with_ngrams
        self.version = "+".join(([encoder.version] if encoder else []) + [ngrams.VERSION] * with_ngrams)
        if encoder:
            self.embedding, self.widths = encoder.version, encoder.widths

    def embed(self, texts: Sequence[str]) -> Floats:
        return self._encoder(texts) if self._encoder else super().embed(texts)

    def assemble(self, texts: Sequence[str], vectors: Floats) -> Features:
        return Features(vectors, *ngrams.ngrams_and_words(texts)) if self._with_ngrams else Features.of_vectors(vectors)
