"""A real Prometheus, with the configuration and rules of deploy/, scrapes the service."""

import json
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from tests.corpus import FORM, labels
from tests.receiver import Receiver
from tests.servers import Client, free_port, wait_for

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.fixture
def service(start):
    service = start()
    for seed, period in enumerate("ab"):
        service.label(labels(20, seed=seed, period=period) + labels(10, seed=seed + 2, period=period, split="test"))
    service.settled()
    service.post("/learning/pause").raise_for_status()
    service.put("/automation", json={"precision": {"garden": 0.9}}).raise_for_status()
    with Receiver().register(service):
        yield service


@pytest.fixture
def prometheus(service, tmp_path):
    """Asks Prometheus's API. Only the address, the key's file and the intervals differ from the deployed files."""
    if not shutil.which("prometheus"):
        pytest.skip("Prometheus is not installed")
    (tmp_path / "key").write_text(service.new_key("monitor"))
    config = (DEPLOY / "prometheus.yml").read_text().replace("api:8000", service.url.removeprefix("http://"))
    config = config.replace("/run/secrets/monitor_key", str(tmp_path / "key")).replace("30s", "2s")
    (tmp_path / "prometheus.yml").write_text(config)
    shutil.copy(DEPLOY / "alerts.yml", tmp_path)
    address = f"127.0.0.1:{free_port()}"
    flags = "--config.file=prometheus.yml", "--storage.tsdb.path=samples", f"--web.listen-address={address}"

    def ask(path, **parameters):
        assert process.poll() is None, "Prometheus refused its configuration."
        with suppress(httpx.HTTPError):  # It is still starting.
            return client.get(f"/api/v1/{path}", params=parameters).raise_for_status().json()["data"]
        return {}

    with subprocess.Popen(["prometheus", *flags], cwd=tmp_path) as process, Client(f"http://{address}") as client:
        yield ask
        process.kill()


def test_the_board_and_the_alerts_ask_for_what_the_service_gives(prometheus, service):
    def samples(query):
        return prometheus("query", query=query).get("result")

    assert wait_for(lambda: samples('replaydesk_labels{state="total"}'), 120)[0]["value"][1] == "60"
    panels = json.loads((DEPLOY / "grafana" / "board.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    names = re.findall(r"replaydesk_\w+", (DEPLOY / "alerts.yml").read_text())
    assert queries and names
    assert [query for query in queries + names if not samples(query)] == ["replaydesk_question_f1_alert"]

    service.headers["Authorization"] = f"Bearer {service.new_key('admin')}"
    topic, *others = FORM["questions"]
    service.put("/form", json={"questions": [topic | {"was": "label"}, *others]}).raise_for_status()
    wait_for(lambda: samples("replaydesk_question_f1_alert"))
    assert [query for query in queries + names if not samples(query)] == []
    by_question = [query for query in queries if query.startswith("replaydesk_question_")]
    assert {tuple(each["metric"].get("question") for each in samples(query)) for query in by_question} == {("topic",)}

    def raised():
        return [alert["labels"]["alertname"] for alert in prometheus("alerts")["alerts"]]

    wait_for(lambda: "ReplaydeskLeftPaused" in raised(), what="the alert")
