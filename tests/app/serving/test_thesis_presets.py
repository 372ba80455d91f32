import pytest

from cl_engine import Example, Learner, Settings
from tests.corpus import labels

pytest_plugins = ["tests.embeddings"]


@pytest.mark.parametrize("preset", ["thesis-mlp", "thesis-lstm"])
def test_a_restarted_service_learns_what_the_library_does(preset, start, tiny_embeddings):
    changes = {"embeddings": tiny_embeddings, "buffer.size": 25}
    first, second = labels(60, period="first"), labels(40, ("railway", "garden"), seed=1, period="second")
    service = start(None, preset, changes)
    service.label(first)
    service.settled()
    service.close()
    service = start(service.database_url, preset, changes)
    service.label(second)
    assert service.settled()["buffer"]["size"] == 25

    learner = Learner(Settings.of(preset, changes))
    learner.learn(Example(**row) for row in first + second)
    assert service.scores(["a late ticket"]) == [pytest.approx(learner.predict(["a late ticket"])[0].scores, abs=1e-5)]
