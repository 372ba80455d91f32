"""A learner's file: a checkpoint of format 1 or 3 with its buffers' features.

A service's model has format 4 if it needs more than those can say. Several of its classes may then have one name, after
a merge, and the entry `served` has:

barred:   by question, the classes that it does not offer (see `offer`)
further:  by question, `Head.further` where a form has changed the order or the keys from which it follows
"""

from collections.abc import Mapping

from cl_engine import checkpoint, layout
from cl_engine.classifier import Classifier
from cl_engine.head import Head
from cl_engine.head_training import HeadTraining
from cl_engine.offer import Offer
from cl_engine.training import Training


def to_file(training: Training, offer: Offer) -> bytes:
    data, own = training.to_bytes(with_features=True), training.classifier
    loaded = Classifier(own.settings)
    further = {
        key: head.further for key, head in own.heads.items() if loaded.add_head(key, head.kind).further != head.further
    }
    has_merged = any(len(set(head.classes)) < len(head.classes) for head in own.heads.values())
    if not (further or offer.barred or has_merged):
        return data
    served = {"barred": offer.barred, "further": further}
    return checkpoint.pack(checkpoint.unpack(data) | {"format": checkpoint.AS_SERVED, "served": served})


def from_file(data: bytes, local: Mapping[str, object] | None = None) -> tuple[Training, Offer]:
    state = checkpoint.assemble([data])
    training, served = Training.from_state(state, local), state.get("served", {"barred": {}, "further": {}})
    settings = training.classifier.settings
    for key, kind, part in layout.parts_of(state):
        if key in served["further"]:
            features = [item.features for item in training.heads[key].strategy.items]
            training.classifier.heads[key] = head = Head(settings, kind, further=served["further"][key])
            head.restore(part)
            training.heads[key] = HeadTraining(settings, head)
            training.heads[key].restore(part, features)
    return training, Offer(served["barred"])
