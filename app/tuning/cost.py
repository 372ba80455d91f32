"""What a tuning would cost on this machine, reckoned from the encoder's size and the speed of one multiplication."""

import timeit
from functools import cache

from pydantic import BaseModel
from sqlalchemy import case, func, select

from app.database.connection import Database
from app.database.tables import texts
from app.tuning.requests import training_labels
from app.versions.lineages import active_lineage
from app.versions.loading import Loader
from cl_engine.assembly import published_encoder

CHARACTERS_PER_TOKEN = 3.6
SAMPLED = 1000  # The newest texts.
USUAL_LENGTH = 150  # Characters, while there are no texts.
EFFICIENCY = 0.6  # A tuning's speed against that of the multiplication.
PROCESS_BYTES = 1400e6  # With torch, and the tokenizer and word embeddings of a multilingual encoder.
BYTES_PER_WEIGHT = 40  # Its gradient, two moments, copies while it is saved, and its share of a batch's activations.


class Cost(BaseModel):
    labels: int  # That these figures are for: the buffer's, or as many as the first tuning will have.
    least: int
    seconds: float
    memory_bytes: float
    stored_bytes: int
    has_encoder: bool  # Already. If not, predictions become far slower.


def estimate(database: Database, loader: Loader) -> Cost:
    from cl_engine.features.bert import Architecture
    from cl_engine.features.encoder import WINDOW
    from cl_engine.tuning.fine_tuning import tuned_layers

    longest, length = int(WINDOW * CHARACTERS_PER_TOKEN), func.length(texts.c.text)
    read = select(case((length < longest, length), else_=longest)).order_by(texts.c.id.desc()).limit(SAMPLED)
    with database.reading() as connection:
        settings, labels = loader.settings_for(active_lineage(connection)), training_labels(connection)
        lengths = connection.scalars(read).all() or [USUAL_LENGTH]
    has_encoder = settings.has_encoder
    default = Architecture(width=384, inner_width=1536, depth=12, heads=12)  # So that nothing is downloaded for this.
    size = published_encoder(settings).bert.architecture if has_encoder else default
    in_layer, tuned = size.width * (4 * size.width + 2 * size.inner_width), len(tuned_layers(size))
    labels = min(max(labels, settings.tuning.least), settings.buffer.size)
    tokens = labels * (sum(lengths) / len(lengths) / CHARACTERS_PER_TOKEN + 2)
    # A pass runs all layers, and the tuned ones twice more, on nine texts in ten. The trial then embeds all texts.
    multiplications = tokens * in_layer * (0.9 * settings.tuning.passes * (size.depth + 2 * tuned) + size.depth)
    return Cost(
        labels=labels,
        least=settings.tuning.least,
        seconds=multiplications / _multiplications_per_second() / EFFICIENCY,
        memory_bytes=PROCESS_BYTES + BYTES_PER_WEIGHT * tuned * in_layer,
        stored_bytes=2 * tuned * in_layer + 4 * size.width * labels,
        has_encoder=has_encoder,
    )


@cache
def _multiplications_per_second() -> float:
    import torch

    square = torch.ones(512, 512)
    return 512**3 / min(timeit.repeat(lambda: square @ square, repeat=10, number=1))
