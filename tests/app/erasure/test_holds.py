from datetime import UTC, datetime

from app.database.tables import cases, reports


def send(service, *ids):
    service.post("/reports", json={"items": [{"id": id, "text": "the same"} for id in ids]}).raise_for_status()


def holds(service):
    return service.get("/admin/choices").json()["holds"]


def test_a_waiting_report_on_hold_is_spared_by_requests_and_retention(start, database_url):
    service = start(database_url, trainer=False)
    send(service, "held", "free")
    service.label([{"id": "case", "text": "the  same", "label": "x"}])
    for _ in range(2):
        service.put("/holds/held").raise_for_status()
    assert [entry["action"] for entry in service.get("/audit").json()["items"]].count("set a legal hold") == 1
    assert holds(service) == {"cases": [], "reports": ["held"]}
    for path in "/reports/held", "/labels/case?same_text=true":
        refusal = service.delete(path).json()
        assert (refusal["code"], refusal["values"]) == ("on_legal_hold", {"id": "held"})
    assert service.metrics()["erasures_pending"] == 0

    with service.database.writing() as connection:
        connection.execute(reports.update().values(received_at=datetime(2020, 1, 1, tzinfo=UTC)))
    service.put("/retention", json={"days": 30}).raise_for_status()
    assert service.post("/retention/run").json() == {"cases": 0, "reports": 1}
    assert [report["id"] for report in service.get("/reports").json()["items"]] == ["held"]
    service.delete("/holds/held").raise_for_status()
    service.delete("/reports/held").raise_for_status()
    assert [service.put(f"/holds/{id}").status_code for id in ("held", "unknown")] == [409, 404]


def test_a_reports_hold_protects_the_case_that_a_case_system_makes_of_it(start, database_url):
    service = start(database_url, trainer=False)
    send(service, "held")
    service.put("/holds/held").raise_for_status()
    service.label([{"id": "held", "text": "the same", "label": "x"}])
    assert service.delete("/labels/held").json()["code"] == "on_legal_hold"
    service.delete("/holds/held").raise_for_status()
    assert service.delete("/labels/held").json()["erased"] == ["held"]


def test_a_hold_is_set_and_lifted_on_a_case_and_its_report_together(start, database_url):
    service = start(database_url, trainer=False)
    send(service, "report")
    service.label([{"id": "case", "text": "the same", "label": "x"}])
    with service.database.writing() as connection:  # As the desk leaves it when the report's id was taken.
        connection.execute(reports.update().values(case_id=1, decided=True))

    def held():
        with service.database.reading() as connection:
            return [connection.execute(table.select()).one().legal_hold for table in (cases, reports)]

    for setting, lifting in ("case", "report"), ("report", "case"):
        service.put(f"/holds/{setting}").raise_for_status()
        assert (held(), holds(service)) == ([True, True], {"cases": ["case"], "reports": []})
        service.delete(f"/holds/{lifting}").raise_for_status()
        assert held() == [False, False]
