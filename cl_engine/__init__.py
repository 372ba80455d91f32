"""A text classifier that learns as labels arrive and replays old ones so that it does not forget.

>>> learner = Learner(Settings.of("fast"))
>>> learner.learn([Example("Thanks, that was helpful", "kind"), Example("Nobody asked you", "rude")])
>>> learner.predict(["Thanks a lot"])[0].label
'kind'

The names exported here are the library's public interface. Its modules are internal.
"""

from typing import TYPE_CHECKING

from cl_engine.errors import EngineError
from cl_engine.examples import Example
from cl_engine.learner import Learner
from cl_engine.predictions import Answer, Prediction
from cl_engine.settings import Settings

__all__ = ["Answer", "EngineError", "Example", "Learner", "Prediction", "ReplayClassifier", "Settings"]

if TYPE_CHECKING:
    from cl_engine.estimator import ReplayClassifier
else:

    def __getattr__(name: str) -> object:
        """Importing scikit-learn takes a second, which only those who use the estimator should pay."""
        if name != "ReplayClassifier":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from cl_engine.estimator import ReplayClassifier

        return ReplayClassifier
