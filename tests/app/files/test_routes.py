import pytest

from tests.corpus import labels

TABLE = "Wortlaut;Kategorie;Datum\nRosen blühen;Garten;03/04/2025\nOfen an;Küche;05/04/2025\n".encode("cp1252")


def upload(service, path, data=TABLE, name="old.csv", **fields):
    return service.post(path, files={"file": (name, data)}, data=fields)


def test_preview_then_dry_run_then_import(start):
    service = start()
    preview = upload(service, "/import/preview").json()
    assert (preview["text_column"], preview["label_column"], preview["time_column"]) == (None, "Kategorie", "Datum")
    assert preview["rows"][0] == ["Rosen blühen", "Garten", "03/04/2025"]
    assert "with text_column" in upload(service, "/import").json()["detail"]

    options = {"text_column": "Wortlaut", "date_order": "dmy", "map": ["Garten = garden", "Küche=kitchen"]}
    checked = upload(service, "/import", **options, dry_run=True).json()
    assert (checked["queued"], checked["import_id"], checked["new_classes"]) == (2, None, ["garden", "kitchen"])
    assert service.get("/imports").json() == {"items": []} and service.metrics()["labels"]["total"] == 0

    import_id = upload(service, "/import", **options).json()["import_id"]
    assert upload(service, "/import", **options).json()["known"] == 2
    [listed] = service.get("/imports").json()["items"]
    assert (listed["id"], listed["file"], listed["labels"]) == (import_id, "old.csv", 2)
    assert {case["period"] for case in service.get("/labels").json()["items"]} == {"2025-04"}


def test_a_bad_upload_is_told_why(start):
    service = start()
    assert service.post("/import", data={"dry_run": True}).json()["detail"].startswith("file")
    assert "no rows" in upload(service, "/import", b"").json()["detail"]
    assert "dryrun is not a field" in upload(service, "/import", dryrun=True).json()["detail"]
    assert "both sides" in upload(service, "/import", text_column="1", map="Garten").json()["detail"]
    assert service.get("/export", params={"format": "pdf"}).status_code == 422


def test_a_field_given_twice_is_refused(start):
    assert upload(start(), "/import", label_column=["1", "2"]).json()["code"] == "field_repeated"


@pytest.mark.parametrize("path", ["/import/preview", "/import", "/reports/file"])
def test_each_route_takes_an_encoding_and_names_it(start, path):
    service, data = start(trainer=False), "text,label\nÄ,x\n".encode("cp437")
    answer = upload(service, path, data, encoding="IBM437").json()
    assert answer["encoding"] == "cp437" and "line 2 says 'Ä,x'" in answer["notes"][0]


def test_an_export_takes_filters_and_no_other_parameter(start):
    service = start(trainer=False)
    service.label(
        [
            {"id": "a", "text": "roses", "label": "garden", "officer": "ann", "period": "one", "split": "train"},
            {"id": "b", "text": "oven", "label": "kitchen", "officer": "bob", "period": "two", "split": "test"},
        ]
    )
    for query in "q=OVE", "label=Kitchen", "officer=bob", "period=two", "split=test":
        assert service.get(f"/export?{query}").json()["id"] == "b"
    assert service.get("/export?label=kitchen&period=one").content == b""
    for query in "lable=garden", "limit=1", "label=garden&label=kitchen":
        assert service.get(f"/export?{query}").status_code == 422


@pytest.mark.parametrize("format", ["jsonl", "csv", "xlsx"])
def test_an_export_imports_into_another_service(start, format):
    first, second = start(trainer=False), start(trainer=False)
    first.label([*labels(5, officer="ann"), {"id": "formula", "text": "=1+1", "label": "garden"}])
    exported = first.get("/export", params={"format": format})
    assert exported.headers["content-disposition"] == f'attachment; filename="labels.{format}"'
    upload(second, "/import", exported.content, f"labels.{format}").raise_for_status()
    assert second.get("/export").content == first.get("/export").content
