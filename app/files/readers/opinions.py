"""Files that list each annotator's label under `annotations`, as older doccano exports and many data sets do."""

from dataclasses import replace

from app.files.columns import role_of
from app.files.label_studio import objects_in
from app.files.table import Nested, Table
from app.wording.message import Message


def doubt_opinions(table: Table) -> Table | None:
    column = table.column("annotations")
    if column is None or "label" in map(role_of, table.header or ()):
        return None
    cells = [cell for record in table.head() if isinstance(cell := record.cell(column), Nested)]
    if not any("label" in map(role_of, opinion) for cell in cells for opinion in objects_in(cell.value)):
        return None
    cause = Message(
        "several_annotators",
        "The file lists each annotator's opinion under {column!r}, but a case has only one label. "
        "Settle on one for each text, such as the majority's, and put it in a column named label.",
        column="annotations",
    )
    return replace(table, no_label=cause)
