"""`Learner`, the class through which the library is used."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from cl_engine.classifier import Classifier
from cl_engine.driver import Driver, Entry, Flush, Updated
from cl_engine.errors import EngineError
from cl_engine.examples import Example, first_of
from cl_engine.files import write_whole
from cl_engine.offer import Offer
from cl_engine.predictions import Prediction
from cl_engine.saved import from_file, to_file
from cl_engine.settings import Settings
from cl_engine.training import Training
from cl_engine.transcript import Transcript


class Learner:
    """Learns, predicts, saves and loads. Equal settings and equal calls give an equal model."""

    def __init__(self, settings: Settings | str | None = None) -> None:
        """A string names a preset."""
        if not isinstance(settings, Settings | str | None):
            raise TypeError(f"Learner takes a preset's name or Settings.of(preset, changes), not {settings!r}.")
        chosen = Settings.of(settings) if isinstance(settings, str) else settings
        self._training = Training(Classifier(chosen or Settings.of()))
        self._offer = Offer({})
        self._transcript = Transcript() if self.settings.tuning.enabled else None

    @property
    def settings(self) -> Settings:
        return self._training.classifier.settings

    @property
    def classes(self) -> tuple[str, ...]:
        """The first question's so far, in order of arrival. They are compared exactly: "Hate" and "hate " are two."""
        classifier = self._training.classifier
        return tuple(self._offer.classes(first_of(classifier.heads), classifier.first))

    def learn(self, examples: Iterable[Example]) -> None:
        """Learn in order, `update_every` at a time. A shorter rest makes an update of its own.

        A list with an answer that cannot be learned is refused whole. An iterator is checked update by update.
        """
        if isinstance(examples, Sequence):
            self._training.check([_checked(example) for example in examples])
        checked, transcript = map(_checked, examples), self._transcript
        for example in _learn(self._training, map(transcript.identified, checked) if transcript else checked):
            self._offer.admit(example.given(first := first_of(self._training.heads)))
            if transcript:
                transcript.add(example, first)

    def tune(self) -> bool:
        """Fine-tune the encoder on the buffer, which takes minutes to hours on a CPU. It needs the preset `accurate`.

        True if the result did better on the examples that were kept out for that, and all has been relearned with it.
        Otherwise, and after an error or an interruption, the learner is as it was.
        """
        from cl_engine.tuning.in_memory import better_classifier

        if not self._transcript:
            raise EngineError(
                "This learner has kept no texts to tune on. That takes the preset accurate from its first label on; "
                "a model that a service saved is tuned by that service."
            )
        embedded: dict[str | None, Example] = {}

        def embed(examples: Sequence[Example], classifier: Classifier) -> list[Example]:
            vectors = classifier.featurizer.embed([example.text for example in examples])
            embedded.update((each.id, replace(each, vector=own)) for each, own in zip(examples, vectors, strict=True))
            return list(embedded.values())

        learned = self._transcript.examples
        if classifier := better_classifier(self._training, learned, embed):
            training = Training(classifier)
            deque(_learn(training, (embedded.get(example.id, example) for example in learned)), maxlen=0)
            self._training = training
        return classifier is not None

    def end_period(self) -> None:
        """Have a strategy that trains a period at a time do so now. The first example of a new period implies it."""
        self._training.end_period()

    def predict(self, texts: Sequence[str] = (), *, vectors: ArrayLike | None = None) -> list[Prediction]:
        """A prediction for each text, or for each row of `vectors` if the examples had vectors."""
        if isinstance(texts, str | Mapping) or len(getattr(texts, "shape", ())) > 1:
            raise TypeError("predict takes a list of texts, such as [text] or frame['text'], or a matrix as vectors.")
        rows = None if vectors is None else np.asarray(vectors, np.float32)
        texts = _checked_texts(texts) if rows is None else list(texts) or [""] * len(rows)
        return self._offer.predict(self._training.classifier, texts, rows)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file that holds all it takes to go on learning. An earlier file is replaced whole or not at all."""
        write_whole(Path(path), self.__getstate__())

    @classmethod
    def load(cls, path: str | PathLike[str], changes: Mapping[str, object] | None = None) -> Self:
        """`changes` may set `device`, and `encoder` or `embeddings` if their files have moved."""
        self = cls.__new__(cls)
        self._training, self._offer, self._transcript = from_file(Path(path).read_bytes(), changes)
        return self

    def __getstate__(self) -> bytes:
        """A pickle holds the saved file, and so no copy of the encoder. scikit-learn needs one for its workers."""
        return to_file(self._training, self._offer, self._transcript)

    def __setstate__(self, data: bytes) -> None:
        self._training, self._offer, self._transcript = from_file(data)


def _learn(training: Training, examples: Iterable[Example]) -> Iterator[Example]:
    """Yields each example once it is learned."""
    entries: Iterable[Entry] = chain(examples, [Flush()])
    for step in Driver(training, max(0, len(training.periods) - 1)).run(entries):
        if isinstance(step, Updated):
            yield from (example for example, _ in step.predictions)


def _checked(example: object) -> Example:
    if not isinstance(example, Example):
        raise TypeError(f"learn takes a list of Example(text, label), not of {type(example).__name__}.")
    return example


def _checked_texts(given: Iterable[str]) -> list[str]:
    texts = list(given)
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"predict takes a list of texts, but got {text!r} at position {position}.")
    return texts
