"""The engine knows cases, questions and classes by names of its caller's choice. Ours are their ids, written out.

So a renamed class or question needs no new model.
"""

from cl_engine.examples import LABEL

_LABEL_ID = 1  # The question that every service begins with. Checkpoints from before forms know it as `LABEL`.


def name_for(id: int) -> str:
    return str(id)


def id_of(name: str | None) -> int:
    return int(name or 0)


def head_for(question_id: int) -> str:
    return LABEL if question_id == _LABEL_ID else name_for(question_id)


def question_of(head: str) -> int:
    return _LABEL_ID if head == LABEL else id_of(head)
