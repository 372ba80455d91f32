"""The engine knows cases and classes by names of its caller's choice. Ours are their ids, written out.

So a renamed class needs no new model.
"""

from cl_engine.classifier import Classifier


def name_for(id: int) -> str:
    return str(id)


def id_of(name: str | None) -> int:
    return int(name or 0)


def class_ids_of(classifier: Classifier) -> list[int]:
    return [id_of(name) for name in classifier.classes]
