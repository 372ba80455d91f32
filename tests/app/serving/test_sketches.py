import numpy as np
import pytest

from app.serving import sketches
from app.serving.sketches import SKETCH, Sketches
from cl_engine.features.ngrams import BUCKETS


def test_the_best_are_those_that_a_comparison_with_every_sketch_finds(monkeypatch):
    monkeypatch.setattr(sketches, "SEGMENT", 40)
    rng = np.random.default_rng(0)
    pool = np.array([0, *rng.choice(np.arange(1, BUCKETS - 1), 400, replace=False), BUCKETS - 1], np.int32)
    index, held, added = Sketches(capacity=1000), {}, 0

    def draw():
        return np.sort(rng.choice(pool, rng.choice([0, 5, 60, 300]), replace=False))

    def overlap(id):
        sketch = held[id][:SKETCH]
        return weights[np.isin(own, sketch)].sum() * len(held[id]) ** 0.5 / max(1, len(sketch))

    for size in 25, 1, 14, 90, 0, 7:
        new = {id: draw() for id in range(added + 1, added + size + 1)}
        index.add(np.array(list(new), np.int32), list(new.values()))
        held, added = held | new, added + size
        gone = rng.choice(list(held), 3, replace=False)
        index.remove(gone)
        held = {id: buckets for id, buckets in held.items() if id not in gone}
        assert index.ids().tolist() == list(held)
        for own in pool[[0, -1]], np.sort(pool[::3]), np.sort(pool):
            weights = rng.uniform(1, 100, len(own)).astype(np.float32)
            found = [each for each in sorted(map(overlap, index.best(own, weights, 5))) if each]
            assert found == pytest.approx([each for each in sorted(map(overlap, held))[-5:] if each])
