"""Prodigy's annotations. A row proposes a label, and it holds only if the row's `answer` accepts it."""

from app.files.columns import unclear_column
from app.files.table import Record, Table, Verdict

_VERDICTS: dict[str, Verdict | None] = {"accept": None, "reject": "rejected", "ignore": "ignored", "": "ignored"}


def read_prodigy(table: Table) -> Table | None:
    answer = table.column("answer")
    # A yes-or-no task has one `label`, and a task with options lists the chosen ones in `accept`.
    labels = tuple(column for column in map(table.column, ("label", "accept")) if column is not None)
    if answer is None or not labels:
        return None

    def verdict(record: Record) -> Verdict | None:
        return _VERDICTS.get(record.cell(answer).strip().lower(), "unknown")

    verdicts = [verdict(record) for record in table.head() if record.cell(answer).strip()]
    if not verdicts or 2 * verdicts.count("unknown") > len(verdicts):
        return None
    judged = table.mapped(lambda record: record._replace(verdict=verdict(record)), judged_columns=labels)
    judged.known_columns = {"verdict": answer}
    if len(labels) > 1:
        judged.no_label = unclear_column("label", list(labels))
    else:
        judged.known_columns["label"] = labels[0]
    return judged
