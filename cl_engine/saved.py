"""A learner's file: a checkpoint of format 1 or 3 with its buffers' features.

A service's model has format 4 if it needs more than those can say. Several of its classes may then have one name, after
a merge, and the entry `served` has:

barred:   by question, the classes that it does not offer (see `offer`)
further:  by question, `Head.further` where a form has changed the order or the keys from which it follows

A learner that tunes its encoder has format 5, which adds to those:

transcript:  what it has learned (see `transcript`), unless a service saved it
tuned:       its tuned encoder, if it has one yet, with the ids that it has `seen`
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from cl_engine import checkpoint, layout
from cl_engine.assembly import published_encoder
from cl_engine.classifier import Classifier, settings_in
from cl_engine.head import Head
from cl_engine.head_training import HeadTraining
from cl_engine.offer import Offer
from cl_engine.training import Training
from cl_engine.transcript import Transcript

if TYPE_CHECKING:
    from cl_engine.features.encoder import Encoder


class Saved(NamedTuple):
    training: Training
    offer: Offer
    transcript: Transcript | None = None


def to_file(training: Training, offer: Offer, transcript: Transcript | None = None) -> bytes:
    data, own = training.to_bytes(with_features=True), training.classifier
    loaded = Classifier(own.settings)
    further = {
        key: head.further for key, head in own.heads.items() if loaded.add_head(key, head.kind).further != head.further
    }
    has_merged = any(len(set(head.classes)) < len(head.classes) for head in own.heads.values())
    added: checkpoint.State = {}
    if further or offer.barred or has_merged:
        added |= {"format": checkpoint.AS_SERVED, "served": {"barred": offer.barred, "further": further}}
    if own.settings.tuning.enabled:
        added |= {"format": checkpoint.WITH_TUNING, "transcript": transcript and transcript.state()}
    if own.encoder and (tuned := own.encoder.state()):
        added["tuned"] = tuned | {"seen": sorted(own.encoder.seen) if transcript else []}
    return checkpoint.pack(checkpoint.unpack(data) | added) if added else data


def from_file(data: bytes, local: Mapping[str, object] | None = None) -> Saved:
    state = checkpoint.assemble([data])
    training = Training.from_state(state, local, encoder=_tuned_encoder(state, local))
    settings, served = training.classifier.settings, state.get("served", {"barred": {}, "further": {}})
    for key, kind, part in layout.parts_of(state):
        if key in served["further"]:
            features = [item.features for item in training.heads[key].strategy.items]
            training.classifier.heads[key] = head = Head(
                training.classifier.settings_for(kind), kind, further=served["further"][key]
            )
            head.restore(part)
            training.heads[key] = HeadTraining(settings, head)
            training.heads[key].restore(part, features)
    transcript = Transcript.from_state(state["transcript"]) if state.get("transcript") else None
    return Saved(training, Offer(served["barred"]), transcript)


def _tuned_encoder(state: checkpoint.State, local: Mapping[str, object] | None) -> "Encoder | None":
    if not (tuned := state.get("tuned")):
        return None
    from cl_engine.tuning.encoder import TunedEncoder

    return TunedEncoder.from_state(tuned, published_encoder(settings_in(state, local)), tuned["seen"])
