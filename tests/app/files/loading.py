from app.access.roles import COMMAND_LINE
from app.files.faults import FileFaults
from app.files.importing import ImportOptions, import_labels
from app.files.options import ReadOptions
from app.files.reading import read_labels
from app.wording.audiences import COMMAND


def load(service, content, name="file.csv", read=None, **options):
    faults, data = FileFaults(), content.encode() if isinstance(content, str) else content
    file = read_labels(data, name, ReadOptions(**read or {}), faults)
    rules, options = service.service.settings, ImportOptions(**options)
    return import_labels(service.database, COMMAND_LINE, name, file, rules, options, faults, audience=COMMAND)


def stored(service, *fields):
    return [tuple(case[field] for field in fields) for case in service.get("/labels").json()["items"]]
