"""Steps that the tests of agreement share."""

DRAW_ALL = {"second_opinion_share": 1}


def judge(service, id, officer="second-officer", **verdict):
    service.post(f"/labels/{id}/opinions", json={"officer": officer, **verdict}).raise_for_status()


def agreement(service, **params):
    return service.get("/agreement", params=params).raise_for_status().json()


def judged_twice(service, rows, differing):
    """For a service with `DRAW_ALL`. `differing` gives a second label by the row's place. Returns the opinions."""
    service.label([row | {"officer": "first-officer"} for row in rows])
    seconds = [differing.get(place, row["label"]) for place, row in enumerate(rows)]
    for row, second in zip(rows, seconds, strict=True):
        judge(service, row["id"], label=second)
    return [[[row["label"]], [second]] for row, second in zip(rows, seconds, strict=True)]
