from tests.corpus import labels


def test_a_follower_sees_every_change_once(start, database_url):
    service = start(database_url, trainer=False)
    rows = labels(5)
    service.label(rows)
    first = service.get("/labels", params={"after": 0, "limit": 3}).json()
    service.label([rows[0] | {"label": "music"}])
    service.delete("/labels/0-1").raise_for_status()
    rest = service.get("/labels", params={"after": first["after"]}).json()
    assert [(case["id"], case["status"], case["label"]) for case in rest["items"]] == [
        ("0-3", "labelled", "kitchen"),
        ("0-4", "labelled", "garden"),
        ("0-0", "labelled", "music"),
        ("0-1", "erased", None),
    ]
    assert service.get("/labels", params={"after": rest["after"]}).json() == {
        "items": [],
        "total": 0,
        "after": rest["after"],
    }


def test_search_ignores_case_and_takes_wildcards_as_text(start, database_url):
    service = start(database_url, trainer=False)
    texts = ["Über 100% sicher", "über 1000 Rosen", "anders"]
    service.label([{"id": str(n), "text": text, "label": f"c{n}", "officer": f"o{n}"} for n, text in enumerate(texts)])

    def found(**parameters):
        return [case["id"] for case in service.get("/labels", params=parameters).json()["items"]]

    assert found(q="ÜBER", order="newest") == ["1", "0"]
    assert found(q="100%") == ["0"]
    assert found(label="C2") == found(officer="o2") == found(offset=2) == ["2"]
    assert found(label="unknown") == []


def test_search_finds_every_spelling_and_every_officer_of_a_case(start, database_url):
    service = start(database_url, trainer=False)
    texts = {"Fall-A": "Die Straße", "b": "DIE STRASSE", "c": "scho\u0308n", "d": "SCHÖN"}
    service.label([{"id": id, "text": text, "label": "x", "officer": "Jörg"} for id, text in texts.items()])
    service.label([{"id": "d", "text": "SCHÖN", "label": "y", "officer": "ann"}])

    def found(**parameters):
        return [case["id"] for case in service.get("/labels", params=parameters).json()["items"]]

    assert found(q="straße") == found(q="Strasse") == ["Fall-A", "b"]
    assert found(q="schön") == found(q="SCHO\u0308N") == ["c", "d"]
    assert found(q="fall-a") == ["Fall-A"]
    assert (found(officer="JÖRG"), found(officer="Ann")) == (list(texts), ["d"])
