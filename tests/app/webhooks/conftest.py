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
