from contextlib import ExitStack

import pytest

from tests.receiver import Receiver


@pytest.fixture
def receive():
    """Makes receivers that end with the test, each registered with the service if one is given."""
    with ExitStack() as stack:

        def receive(service=None):
            receiver = stack.enter_context(Receiver())
            return receiver.register(service) if service else receiver

        yield receive


@pytest.fixture
def start(receive, start):
    """Services end before their receivers do, so that none posts to a port that another test has taken since."""
    return start
