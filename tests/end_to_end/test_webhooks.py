"""Webhooks from real processes."""

from tests.app.webhooks.steps import decide
from tests.corpus import labels
from tests.faults.deliveries import kills_and_outages
from tests.faults.site import Site
from tests.receiver import Receiver
from tests.servers import wait_for


def test_every_outcome_arrives_despite_kills_and_outages(tmp_path, database_url):
    with Site(tmp_path, database_url) as site:
        delivered = kills_and_outages(site, kills=3, seed=0)
    assert delivered.intact and delivered.outages, delivered


def test_one_of_two_replicas_sends_and_the_other_takes_over(tmp_path, postgres):
    with Site(tmp_path, postgres.new_database()) as site, Receiver() as receiver:
        first = site.serve()
        wait_for(lambda: first.client.metrics()["trainer"]["alive"])
        second = site.serve()
        receiver.register(second.client, f"{receiver.url}?token=hush")
        decide(first.client, labels(30))
        decide(second.client, labels(30, seed=1))
        receiver.payloads(60)
        wait_for(lambda: not second.client.get("/webhooks").json()["items"][0]["waiting"])
        first.process.terminate()
        assert first.process.wait() == 0
        decide(second.client, labels(30, seed=2))
        assert len({each["data"]["id"] for each in receiver.payloads(90)}) == len(receiver.attempts) == 90
        assert "hush" not in first.log.read_text() + second.log.read_text()
