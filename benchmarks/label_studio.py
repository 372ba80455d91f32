"""A real Label Studio against a real server, both on loopback: python -m benchmarks.label_studio COMMAND

COMMAND is the `label-studio` of an environment of its own. With --record, the requests that it sent and its exports
are saved, without secrets, for tests/app/adapters/ to replay.
"""

import json
import os
import re
import secrets
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import httpx
import typer

from app.files.options import ReadOptions
from app.files.reading import read_labels
from cl_engine.examples import Given, chosen_in
from tests.corpus import labels
from tests.servers import Client, Process, free_port, run, wait_for

CONFIGURATION = """<View>
  <Text name="shown" value="$comment"/>
  <Choices name="topic" toName="shown" choice="single">
    <Choice value="Garden"/>
    <Choice value="Cooking and baking" alias="Kitchen"/>
  </Choices>
</View>"""
CHOICES = {row["text"] + " „süß“ 🌷\n": row["label"].title() for row in labels(14)}
EXPORTS = {"JSON": "export.json", "JSON_MIN": "export-min.json", "CSV": "export.csv"}
PRIVATE = {"access_token", "token", "hostname"}
OFFLINE = {"COLLECT_ANALYTICS": "false", "LATEST_VERSION_CHECK": "false", "SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}
LOCAL_BACKEND = {"ML_BLOCK_LOCAL_IP": "false", "SSRF_PROTECTION_ENABLED": "false"}
PATIENT = dict.fromkeys(["WEBHOOK_TIMEOUT", "ML_TIMEOUT_HEALTH", "ML_TIMEOUT_SETUP", "ML_CONNECTION_TIMEOUT"], "30")


@contextmanager
def label_studio(command: Path, folder: Path) -> Iterator[httpx.Client]:
    port, token = free_port(), secrets.token_hex(20)
    own = dict.fromkeys(["LABEL_STUDIO_BASE_DATA_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"], str(folder))
    user = {"USERNAME": "annotator@example.org", "PASSWORD": secrets.token_hex(20), "USER_TOKEN": token}
    environment = os.environ | OFFLINE | LOCAL_BACKEND | PATIENT | own | {f"LABEL_STUDIO_{k}": user[k] for k in user}
    flags = ["--no-browser", "--internal-host=127.0.0.1", f"--port={port}", "--enable-legacy-api-token"]
    client = httpx.Client(
        base_url=f"http://127.0.0.1:{port}/api",
        headers={"Authorization": f"Token {token}"},
        timeout=300,
        trust_env=False,
    )

    def answers() -> bool:
        assert process.poll() is None, (folder / "log").read_text()
        with suppress(httpx.TransportError):
            return client.get("/projects/").is_success
        return False

    with (folder / "log").open("w") as log, client:
        process = subprocess.Popen([command, "start", *flags], env=environment, stdout=log, stderr=log)
        try:
            wait_for(answers, 900, "Label Studio")
            yield client
        finally:
            process.kill()
            process.wait()


@contextmanager
def recording(target: str, requests: list[dict[str, Any]]) -> Iterator[str]:
    """The address of a relay to `target` that notes what passes."""

    class Relay(BaseHTTPRequestHandler):
        def relay(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: self.headers[name] for name in ("Authorization", "Content-Type") if name in self.headers}
            answer = client.request(self.command, self.path, content=body, headers=headers)
            if answer.is_success:
                scheme = headers["Authorization"].split()[0]
                sent = json.loads(body or "null", object_hook=_without_secrets)
                requests.append({"method": self.command, "path": self.path, "scheme": scheme, "body": sent})
            self.send_response_only(answer.status_code)
            self.end_headers()
            self.wfile.write(answer.content)

        do_GET = do_POST = relay

    with Client(target) as client, ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def _without_secrets(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {name: f"removed-{name}" for name in PRIVATE & fields.keys()}


def call(studio: httpx.Client, method: str, path: str, body: object = None) -> Any:
    answer = studio.request(method, path, json=body)
    assert answer.is_success, f"{method} {path}: {answer.status_code} {answer.text[:500]}"
    return answer.json() if answer.content else None


def annotation(answers: Mapping[str, Given]) -> dict[str, Any]:
    """As on the labelling screen, a question with nothing ticked leaves no trace."""
    ticked = {key: list(chosen_in(answer)) for key, answer in answers.items() if answer}
    fields = {"to_name": "shown", "type": "choices"}
    return {"result": [fields | {"from_name": key, "value": {"choices": own}} for key, own in ticked.items()]}


def export(studio: httpx.Client, project: int, kind: str) -> bytes:
    return studio.get(f"/projects/{project}/export?exportType={kind}").raise_for_status().content


def connect(studio: httpx.Client, url: str, key: str, configuration: str, texts: Iterable[str]) -> tuple[int, int]:
    """The steps of docs/integrations.md. Returns the numbers of the project and its backend."""
    project = call(studio, "POST", "/projects/", {"title": "Comments", "label_config": configuration})["id"]
    call(studio, "POST", f"/projects/{project}/import", [{"comment": text, "forum": "hobbies"} for text in texts])
    backend = {"project": project, "title": "Replaydesk", "url": f"{url}/label-studio", "auth_method": "BASIC_AUTH"}
    backend["basic_auth_user"] = "replaydesk"
    refused = studio.post("/ml/", json=backend | {"basic_auth_pass": "not a key"})
    assert "authentication parameters" in refused.text, refused.text
    connected = call(studio, "POST", "/ml/", backend | {"basic_auth_pass": key})
    [webhook] = call(studio, "GET", f"/webhooks/?project={project}")
    call(studio, "PATCH", f"/webhooks/{webhook['id']}/", {"headers": {"Authorization": f"Bearer {key}"}})
    print(f"A wrong key was refused. With the right one the backend is {connected['readable_state']}.")
    return project, connected["id"]


def annotate(studio: httpx.Client, service: Client, project: int) -> None:
    def next_task() -> tuple[int, str, list[str]]:
        """As the labelling screen asks for it: its number, the right choice and the one suggested."""
        task = call(studio, "GET", f"/projects/{project}/next/")
        shown = [each["value"]["choices"][0] for prediction in task["predictions"] for each in prediction["result"]]
        return task["id"], CHOICES[task["data"]["comment"]], shown

    made = []
    for _ in range(10):
        task, right, shown = next_task()
        assert not shown
        made.append(call(studio, "POST", f"/tasks/{task}/annotations/", annotation({"topic": right}))["id"])
    version = service.settled(300)["model_version"]
    task, right, shown = next_task()
    print(f"After ten annotations the version is {version}. The next task is {right} and is suggested as {shown}.")
    assert version == 1 and shown == [right]

    call(studio, "POST", f"/tasks/{task}/annotations/", {"result": [], "was_cancelled": True})
    call(studio, "PATCH", f"/annotations/{made[0]}/", annotation({"topic": "Kitchen"}))
    call(studio, "DELETE", f"/annotations/{made[1]}/")
    kinds = [[step["kind"] for step in service.get(f"/labels/label-studio:{id}").json()["history"]] for id in made[:2]]
    print(f"The updated annotation's history is {kinds[0]}, the deleted one's {kinds[1]}.")
    assert kinds == [["label", "correction"], ["label", "withdrawal"]]

    selected = {"selectedItems": {"all": False, "included": [task + 1, task + 2]}}
    for action in "retrieve_tasks_predictions", "predictions_to_annotations":
        call(studio, "POST", f"/dm/actions/?project={project}&id={action}", selected)


def compare_exports(studio: httpx.Client, service: Client, project: int) -> dict[str, bytes]:
    cases = {(it["id"], it["text"], it["label"], it["officer"]) for it in service.get("/labels").json()["items"]}
    files = {}
    for kind, name in EXPORTS.items():
        files[name] = export(studio, project, kind)
        rows = read_labels(files[name], name, ReadOptions(text_column="comment", label_column="topic")).rows
        same = cases == {(row.id, row.text, row.label, row.officer) for row in rows}
        print(f"The {kind} export holds {len(rows)} labels; the same as the webhook's {len(cases)}: {same}.")
        assert same and len(rows) == 11
    return files


@contextmanager
def both_running(command: Path) -> Iterator[tuple[httpx.Client, Process, str, Path]]:
    """Label Studio, a new service, a key of the role `system` for it, and its data folder."""
    with ExitStack() as stack:
        ours, theirs = (Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2))
        key = run("keys", "create", "--data-dir", ours, "--role=system", "--name=label-studio").stdout.strip()
        server = stack.enter_context(Process(ours / "log", "--data-dir", ours, "--preset=fast"))
        studio = stack.enter_context(label_studio(command, theirs))
        print("Label Studio", call(studio, "GET", "/version/")["release"])
        yield studio, server, key, ours


def main(command: Path, record: Path | None = None) -> None:
    requests: list[dict[str, Any]] = []
    with both_running(command) as (studio, server, key, ours), recording(server.url, requests) as relay:
        service = Client(server.url, key)
        project, backend = connect(studio, relay, key, CONFIGURATION, CHOICES)
        annotate(studio, service, project)
        call(studio, "POST", f"/ml/{backend}/train", {})
        files = compare_exports(studio, service, project)
        token = studio.headers["Authorization"].split()[1].encode()
        assert not any(token in file.read_bytes() for file in ours.rglob("*") if file.is_file())
        print("Label Studio's access token is in neither our log nor our database.")
    if record:
        record.mkdir(parents=True, exist_ok=True)
        lines = dict.fromkeys(json.dumps(request, ensure_ascii=False) + "\n" for request in requests)  # Each once.
        for name, content in (files | {"requests.jsonl": "".join(lines).encode()}).items():
            # A day long past, since a clock that is behind would refuse the labels as lying in the future.
            (record / name).write_bytes(re.sub(rb"\d{4}-\d\d-\d\dT", b"2025-03-09T", content))


if __name__ == "__main__":
    typer.run(main)
