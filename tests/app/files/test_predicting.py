"""Predicting for an upload: the route and the files page."""

import json
import socket
import threading
from contextlib import closing

import httpx
import openpyxl
import pytest
from playwright.sync_api import expect
from starlette.requests import ClientDisconnect

from app.files.predicting import FileToPredict
from app.serving.snapshot import Snapshot
from tests.browser import MARKUP, serious_faults
from tests.corpus import PROBES, labels
from tests.servers import wait_for


@pytest.fixture
def service(start):
    service = start()
    service.label(labels(40))
    service.settled()
    return service


def upload(service, content, **fields):
    return service.post("/predict/file", files={"file": ("texts.txt", content.encode())}, data=fields)


def test_an_upload_gets_the_served_scores_and_nothing_is_stored(service):
    before = service.metrics()
    response = upload(service, "\n".join(PROBES), scores=True)
    rows = list(map(json.loads, response.text.splitlines()))
    assert [{name: row[f"score_{name}"] for name in ("garden", "kitchen")} for row in rows] == service.scores(PROBES)
    assert response.headers["Model-Version"] == str(before["latest_version"])
    assert service.metrics()["labels"] == before["labels"]
    assert service.get("/reports").json()["items"] == []


def test_refusals_name_their_cause(service, start):
    assert upload(start(), "roses").json()["code"] == "no_model_yet"
    assert upload(service, "roses", text_column="Wortlaut").json()["code"] == "no_such_column"
    assert upload(service, "roses", format="pdf").status_code == 422


def test_others_are_answered_meanwhile_and_the_work_ends_when_the_client_leaves(service, monkeypatch):
    working, ends, nobody = threading.Event(), [], threading.Event()

    def slow(snapshot, texts, predict=Snapshot.predict):
        if "slow" in texts:
            working.set()
            nobody.wait(0.2)
        return predict(snapshot, texts)

    def watched(*arguments, write=FileToPredict.write, **options):
        try:
            ends.append(write(*arguments, **options))
        except ClientDisconnect:
            ends.append("stopped")
            raise

    monkeypatch.setattr(Snapshot, "predict", slow)
    monkeypatch.setattr(FileToPredict, "write", watched)
    request = httpx.Request("POST", f"{service.url}/predict/file", files={"file": ("a.txt", b"slow\n" * 50_000)})
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with closing(socket.create_connection((request.url.host, request.url.port))) as client:
        client.sendall(f"POST /predict/file HTTP/1.1\r\n{head}\r\n".encode() + request.read())
        assert working.wait(60)
        assert service.post("/predict", json={"text": "roses"}).json()["label"] == "garden"
        assert ends == []
    assert wait_for(lambda: ends) == ["stopped"]


def test_the_page_names_a_remedy_and_then_saves_the_file(service, visit, tmp_path):
    page, file = visit(service), tmp_path / "März.2026.csv"
    file.write_text(f"id;{MARKUP.replace(';', '')}\n1;roses für\n2;\n3;=oven\n", "utf-8")
    page.goto("/files")
    form = page.get_by_role("form", name="Predict for a file")
    form.locator("[name=file]").set_input_files(file)
    form.get_by_role("button", name="Excel").click()
    expect(form.get_by_role("status")).to_contain_text("“Text column”")
    form.get_by_label("Text column").fill("2")
    with page.expect_download() as download:
        form.get_by_role("button", name="Excel").click()
    expect(form.get_by_role("status")).to_contain_text("answered 2 of 3 rows")
    assert download.value.suggested_filename == "März.2026-predicted.xlsx"
    download.value.save_as(tmp_path / "saved.xlsx")
    rows = [row[:3] for row in openpyxl.load_workbook(tmp_path / "saved.xlsx").active.values]
    assert rows[1:] == [("1", "roses für", "garden"), ("2", None, None), ("3", "=oven", "kitchen")]
    assert page.locator("#injected").count() == 0
    assert serious_faults(page) == []
