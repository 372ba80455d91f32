from app.database.tables import class_names, classes


def names(service):
    return {each["name"]: each["cases"] for each in service.get("/classes").json()["items"]}


def send(service, *labels, **fields):
    return service.post("/label", json={"items": [{"text": f"a {name}", "label": name, **fields} for name in labels]})


def test_turkish_spellings_of_a_name_are_one_class(start):
    service = start(trainer=False)
    send(service, "saldırgan", "SALDIRGAN", "HİÇBİRİ", "hiçbiri")
    assert names(service) == {"saldırgan": 2, "HİÇBİRİ": 2}


def test_a_database_that_holds_both_spellings_keeps_them_apart_until_they_are_merged(start):
    service = start(trainer=False)
    with service.database.writing() as connection:
        for id, name, folded in (1, "saldırgan", "saldırgan"), (2, "SALDIRGAN", "saldirgan"):
            connection.execute(classes.insert().values(question_id=1, id=id, name=name))
            connection.execute(class_names.insert().values(question_id=1, folded=folded, class_id=id))
    send(service, "Saldırgan", "SALDIRGAN")
    assert names(service) == {"saldırgan": 1, "SALDIRGAN": 1}
    service.post("/classes/merge", json={"name": "SALDIRGAN", "into": "saldırgan"}).raise_for_status()
    assert names(service) == {"saldırgan": 2}


def test_classes_whose_labels_were_all_withdrawn_take_no_room(start, database_url):
    service = start(database_url, settings={"max_classes": 3}, trainer=False)
    send(service, "real")
    send(service, "0.1", "0.2", officer="hasty")
    assert send(service, "other").json()["code"] == "too_many_classes"
    service.post("/withdrawals", json={"officer": "hasty"}).raise_for_status()
    assert names(service) == {"real": 1}
    assert send(service, "other", "third", "fourth").json()["values"]["index"] == 2
    send(service, "other", "0.1").raise_for_status()
    assert send(service, "0.2").json()["code"] == "too_many_classes"
