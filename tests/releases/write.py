"""Stores what this release writes, for every later one to open: python -m tests.releases.write NAME

Run it when a release changes a stored format. Never change or remove a folder that it wrote.
"""

import gzip
import json
import shutil
import sys
import tempfile
from pathlib import Path

from cl_engine import Example, Learner, Settings
from tests.app.automation.office import choose, report, statuses
from tests.app.desk.test_waves import decide_wave, wave
from tests.app.tuning.steps import ask, tuning
from tests.app.webhooks.steps import deliveries
from tests.corpus import FORM, PROBES, answered, labels, negated
from tests.embedded import Embedded
from tests.encoder import tunable, write_tiny_encoder
from tests.receiver import Receiver
from tests.releases.test_releases import learned_answers, served_answers
from tests.servers import run, wait_for

TEXTS = [*PROBES[:5], "R0ses and t u l i p s 🙂", "Über das Gleis"]
READS = "/labels?after=0", "/labels/0-0", "/classes", "/models", "/imports", "/audit", "/retention"
READS += "/form", "/labels/3-0", "/classes?question=days", "/labels?question=mood"
READS += "/reports?status=automatic", "/reports/6-0", "/reports/9-0", "/webhooks", "/webhooks/deliveries"
READS += "/labels/w0", "/labels/w1", "/labels/2-0", "/labels/2-1", "/labels/2-2", "/labels?review=conflict"
READS += "/labels/2-3", "/labels/2-4", "/labels/judged", "/reports?q=shovel", "/tunings"
LEARNERS = {
    "fast": ("fast", {}),
    "form": ("balanced", {}),
    "network": ("balanced", {"features": "encoder", "model": "mlp", "buffer.size": 20, "buffer.balance": "period"}),
    "tuned": ("accurate", {"tuning.passes": 20}),
}
PARTICULARS = {"link": "https://forum.example/1", "context": "above", "details": {"Netz": "Forum"}, "urgent": True}


def write_database(folder, scratch):
    service = Embedded(f"sqlite:///{scratch}/replaydesk.sqlite", "accurate", tunable(scratch / "encoder"))
    key = service.new_key("admin")
    service.headers["Authorization"] = f"Bearer {key}"
    first = labels(30, ("garden", "kitchen", "music"), occurred_at="2025-01-15T10:00:00Z")
    service.label(first + labels(10, seed=1, period="2025-01", split="test"))
    service.post("/classes/merge", json={"name": "music", "into": "kitchen"}).raise_for_status()
    service.post("/classes/rename", json={"name": "garden", "to": "Gärten"}).raise_for_status()
    service.delete("/labels/0-4").raise_for_status()
    service.put("/holds/0-3").raise_for_status()
    service.settled()
    service.post("/import", files={"file": ("old.csv", "text,label,date\nsoil,garden,2025-01-20\n")}).raise_for_status()
    service.label([first[0] | {"label": "kitchen"}, *labels(23, ("railway", "garden"), seed=2, period="2025-02")])
    add_wave_and_opinions(service)
    add_automatic_decisions(service)
    add_form(service)
    add_tuning(service)
    service.post("/reports", json={"id": "waiting", "text": "a late train"}).raise_for_status()
    service.post("/reports", json={"id": "pressing", "text": "a lost shovel", **PARTICULARS}).raise_for_status()
    service.settled()
    run("model", "save", scratch / "served", "--database-url", service.database_url)
    pack(scratch / "served", folder / "served.safetensors.gz")
    expected = {
        "key": key,  # It opens nothing but this file.
        "metrics": service.settled(),
        "scores": service.scores(TEXTS),
        "answers": served_answers(service, TEXTS),
        "reads": {path: service.get(path).raise_for_status().json() for path in READS},
    }
    automation = service.get("/automation").json()
    expected["reads"]["/automation"] = {name: automation[name] for name in ("precision", "audit_share")}
    service.close()
    service.database.scrub()
    service.database.close()
    pack(scratch / "replaydesk.sqlite", folder / "replaydesk.sqlite.gz")
    return expected


def pack(file, packed):
    packed.write_bytes(gzip.compress(file.read_bytes()))


def add_wave_and_opinions(service):
    """With a review in each state, a confirmation and imported annotators."""
    decide_wave(service, [row | PARTICULARS | {"occurred_at": "2025-02-10T10:00:00Z"} for row in wave(4)])
    second = {"Authorization": f"Bearer {service.new_key('officer')}"}
    for id, label in {"2-0": "railway", "2-1": "kitchen", "2-2": "kitchen"}.items():
        service.post(f"/labels/{id}/opinions", json={"label": label, "note": "sure"}, headers=second).raise_for_status()
    service.post("/labels/2-2/settle", json={"label": "kitchen", "note": "after a talk"}).raise_for_status()
    service.post("/labels/2-3/review").raise_for_status()
    service.post("/labels/2-4/confirm").raise_for_status()
    annotations = [{"user": user, "label": "garden"} for user in ("one", "two")]
    file = json.dumps({"id": "judged", "text": "a hedge", "period": "2025-02", "annotations": annotations})
    service.post("/import", files={"file": ("judged.jsonl", file)}).raise_for_status()


def add_automatic_decisions(service):
    """With an appeal, audits and a webhook. That ends up disabled, so that whoever opens the file posts nothing."""
    service.label(labels(200, seed=8, period="2025-02"))
    service.settled()
    with Receiver() as receiver:
        receiver.register(service)
        choose(service, precision={"kitchen": 0.8})
        sure = labels(4, ("kitchen",), seed=6)
        assert statuses(service, sure) == {"automatic"}
        choose(service, 1, {"kitchen": 0.8})
        report(service, audits := labels(2, ("kitchen",), seed=9, period="2025-02"))
        service.label([audits[0], sure[0] | {"label": "railway", "period": "2025-02"}])
        wait_for(lambda: len(deliveries(service, state="delivered")) == 6)
        receiver.answer = lambda request, payload: 410
        service.post(f"/webhooks/{receiver.id}/test").raise_for_status()
        wait_for(lambda: service.get("/webhooks").json()["items"][0]["disabled_at"])


def add_form(service):
    """It bars the class railway."""
    first, *others = FORM["questions"]
    first = first | {"was": "label", "classes": ["Gärten", "kitchen"]}
    service.put("/form", json={"questions": [first, *others]}).raise_for_status()
    rows = answered(40, seed=3, period="2025-02")
    changes = rows[0] | {"answers": {"days": ["friday", "holiday"]}}, rows[1] | {"answers": {"days": None}}
    service.label([*rows, *changes, *answered(10, seed=4, period="2025-02", split="test")])
    service.label(answered(10, seed=5, period="2025-02", split="train"))


def add_tuning(service):
    """With labels that only a tuned encoder can learn, so that it wins."""
    rows = negated(200, seed=10, period="2025-02", split="train")
    service.label([row | {"label": "Gärten"} if row["label"] == "garden" else row for row in rows])
    service.settled()
    tuning(service, ask(service), status="promoted")


def write_learner(folder, scratch, name):
    preset, changes = LEARNERS[name]
    learner = Learner(Settings.of(preset, changes | {"encoder": str(scratch / "encoder")}))
    rows = {"form": answered(40), "tuned": labels(2, seed=1) + negated(300)}.get(name, labels(40))
    learner.learn(Example(**row) for row in rows)
    assert name != "tuned" or learner.tune()
    learner.save(scratch / name)
    pack(scratch / name, folder / f"{name}.safetensors.gz")
    return learner


def main(name):
    folder = Path(__file__).with_name(name)
    folder.mkdir()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        write_tiny_encoder(scratch / "encoder")
        shutil.copytree(scratch / "encoder", folder / "encoder")
        learners = {name: write_learner(folder, scratch, name) for name in LEARNERS}
        expected = {
            "texts": TEXTS,
            "learners": {name: [each.scores for each in own.predict(TEXTS)] for name, own in learners.items()},
            "learners_answers": {"form": learned_answers(learners["form"], TEXTS)},
            **write_database(folder, scratch),
        }
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
