from itertools import chain

from cl_engine import Example, Settings
from cl_engine.classifier import Classifier
from cl_engine.driver import Driver, PeriodEnded
from cl_engine.training import Training
from tests.corpus import labels


def test_finishing_ends_the_last_period_even_if_asked_for_before_the_run():
    driver = Driver(Training(Classifier(Settings.of("fast"))))
    examples = [Example(**row) for row in labels(10, period="a") + labels(10, seed=1, period="b")]
    steps = chain(driver.run(examples), driver.finish())
    assert [step.period for step in steps if isinstance(step, PeriodEnded)] == ["a", "b"]
