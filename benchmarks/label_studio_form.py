"""A real Label Studio against a real server with a form: python -m benchmarks.label_studio_form COMMAND"""

import json
from contextlib import closing
from pathlib import Path
from typing import Any

import httpx
import typer

from app.database.opening import locate, open_database
from app.files.options import ReadOptions
from app.files.reading import read_labels
from app.labels.form import Form
from benchmarks.label_studio import EXPORTS, annotation, both_running, call, connect, export
from cl_engine.examples import Given, chosen_in
from tests.corpus import FORM, answered
from tests.servers import Client, run

CONFIGURATION = """<View>
  <Text name="shown" value="$comment"/>
  <Choices name="topic" toName="shown"><Choice value="garden"/><Choice value="kitchen"/></Choices>
  <Choices name="days" toName="shown" choice="multiple">
    <Choice value="monday"/><Choice value="friday"/><Choice value="sunday"/>
  </Choices>
  <Choices name="mood" toName="shown" visibleWhen="choice-selected" whenTagName="topic" whenChoiceValue="garden">
    <Choice value="glad"/><Choice value="cross"/>
  </Choices>
</View>"""
ANSWERS: dict[str, dict[str, Given]] = {row["text"]: row["answers"] for row in answered(110)}


def ticks(result: list[dict[str, Any]]) -> dict[str, set[str]]:
    return {each["from_name"]: set(each["value"]["choices"]) for each in result}


def cases(service: Client) -> Any:
    return service.get("/labels", params={"limit": len(ANSWERS)}).json()["items"]


def annotate(studio: httpx.Client, service: Client, project: int) -> None:
    made, right = [], 0
    for number in range(len(ANSWERS)):
        task = call(studio, "GET", f"/projects/{project}/next/")
        own = annotation(ANSWERS[task["data"]["comment"]])
        if number >= 100:
            right += ticks(task["predictions"][-1]["result"]) == ticks(own["result"])
        made.append(call(studio, "POST", f"/tasks/{task['id']}/annotations/", own)["id"])
        service.settled(300)
    arrived = {case["text"]: case["answers"] for case in cases(service)}
    print(f"{len(arrived)} annotations arrived. For {right} of the last ten, all answers were preselected rightly.")
    assert right and arrived == ANSWERS

    call(studio, "PATCH", f"/annotations/{made[0]}/", annotation({"topic": "kitchen", "mood": "glad"}))
    answers = service.get(f"/labels/label-studio:{made[0]}").json()["answers"]
    print(f"An update with no days, and with a tick in the hidden question, gives {answers}.")
    assert answers == {"topic": "kitchen", "days": []}


def compare_exports(studio: httpx.Client, service: Client, project: int, folder: Path) -> None:
    names = {
        case["id"]: {key: tuple(chosen_in(answer)) for key, answer in case["answers"].items()}
        for case in cases(service)
    }
    with closing(open_database(locate(folder, None))) as database, database.reading() as connection:
        form = Form(connection)
    for kind, name in EXPORTS.items():
        file = export(studio, project, kind)
        rows = read_labels(file, name, ReadOptions(text_column="comment"), form=form).rows
        same = names == {row.id: row.answers for row in rows}
        print(f"The {kind} export holds {len(rows)} labels; the same answers as the webhook's: {same}.")
        assert same


def main(command: Path) -> None:
    with both_running(command) as (studio, server, key, folder):
        (folder / "form.json").write_text(json.dumps(FORM))
        run("form", "apply", folder / "form.json", "--data-dir", folder)
        service, (project, _) = Client(server.url, key), connect(studio, server.url, key, CONFIGURATION, ANSWERS)
        annotate(studio, service, project)
        compare_exports(studio, service, project, folder)


if __name__ == "__main__":
    typer.run(main)
