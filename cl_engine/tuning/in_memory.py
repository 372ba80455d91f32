"""A whole tuning in one call, for the library and for experiments. The service has its own, which can resume."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from cl_engine.assembly import published_encoder
from cl_engine.classifier import Classifier
from cl_engine.examples import Example
from cl_engine.training import Training
from cl_engine.tuning import trial
from cl_engine.tuning.encoder import TunedEncoder
from cl_engine.tuning.fine_tuning import FineTuning

Embed = Callable[[Sequence[Example], Classifier], list[Example]]
"""Gives the examples with the vectors of that classifier's featurizer."""


def finish(tuning: FineTuning) -> TunedEncoder:
    while tuning.done < tuning.steps:
        tuning.step()
    return tuning.result()


def better_classifier(
    training: Training, learned: Sequence[Example], embed: Embed, fit: Callable[[FineTuning], TunedEncoder] = finish
) -> Classifier | None:
    """An untrained classifier whose encoder is tuned on the buffers' examples, or None if it loses its trial.

    `learned` has those examples among others, each with its id and its current answers by question.
    """
    present, settings = training.classifier, training.classifier.settings
    vectors = {item.id: item.features.vectors[0] for head in training.heads.values() for item in head.strategy.items}
    examples = [replace(each, vector=vectors[each.id]) for each in learned if each.id in vectors]
    trial.check_enough([example.text for example in examples])
    seen = [example for example in examples if not trial.is_kept_out(example.text)]
    tuned = fit(FineTuning(settings, published_encoder(settings), seen))
    contender = present.untrained(tuned)
    score = trial.score(contender, embed(examples, contender))
    return present.untrained(tuned) if score.beats(trial.score(present.untrained(present.encoder), examples)) else None
