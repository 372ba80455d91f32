"""The desk's calls, as its script makes them."""


class Tab:
    def __init__(self, client, name, **pile):
        self.client, self.name, self.pile = client, name, pile

    def call(self, verb, **body):
        return self.client.post(f"/desk/{verb}", json={"tab": self.name, **self.pile, **body})

    def next(self, **wish):
        return self.call("next", **wish).raise_for_status().json()["report"]

    def decide(self, report, label, **extras):
        return self.call("decide", number=report["number"], event=report["event"], label=label, **extras)

    def undo(self, report, decided):
        return self.call("undo", number=report["number"], event=decided.json()["event"])

    def overview(self):
        return self.call("heartbeat").json()["overview"]

    def keeps(self, report, *, active):
        return not self.call("heartbeat", number=report["number"], active=active).json()["gone"]
