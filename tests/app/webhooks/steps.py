"""Steps that the webhooks' tests share."""

from app.database.tables import now
from app.webhooks.outbox import Notification, enqueue
from tests.servers import wait_for


def report(service, rows):
    items = [{"id": row["id"], "text": row["text"], "link": "https://forum.example/thread"} for row in rows]
    service.post("/reports", json={"items": items}).raise_for_status()


def decide(service, rows):
    report(service, rows)
    service.label(rows)


def queue(service, receiver, count):
    with service.database.writing() as connection:
        enqueue(connection, [receiver.id], [Notification("test", now(), {"number": each}) for each in range(count)])


def deliveries(service, **search):
    return service.get("/webhooks/deliveries", params={"limit": 1000, **search}).raise_for_status().json()["items"]


def attempted(service, **search):
    """The deliveries that have had an attempt, once there is one."""
    return wait_for(lambda: [each for each in deliveries(service, **search) if each["attempts"]], what="an attempt")


def address(service, receiver):
    return next(each for each in service.get("/webhooks").json()["items"] if each["id"] == receiver.id)


def change(service, table, **values):
    with service.database.writing() as connection:
        connection.execute(table.update().values(**values))
