"""Requests made up from the OpenAPI document get documented answers, and none stalls the queue."""

import os

import schemathesis
from hypothesis import HealthCheck, Phase, assume, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.corpus import labels

REQUESTS = int(os.environ.get("REQUESTS_TRIED", 12))  # For each operation.
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


def try_out(operation):
    @given(operation.as_strategy() | operation.as_strategy(GenerationMode.NEGATIVE))
    @settings(max_examples=REQUESTS, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    def answers_as_documented(case):
        assume("balanced" not in str(case.body))  # A rebuild with that preset would download its encoder.
        assume("://" not in str(case.body))  # The service would send webhooks to a made-up address.
        case.call_and_validate(checks=CHECKS)

    answers_as_documented()


def test_answers_are_as_documented(start, database_url, subtests):
    service = start(database_url, settings={"perspective.TOXICITY": "garden"})
    service.label(labels(20) + labels(10, seed=1, split="test"))
    service.settled()
    for found in schemathesis.openapi.from_url(f"{service.url}/openapi.json").get_all_operations():
        with subtests.test(found.ok().label):
            try_out(found.ok())
    service.post("/learning/resume").raise_for_status()
    assert service.settled(flush=True)["trainer"]["error"] is None
