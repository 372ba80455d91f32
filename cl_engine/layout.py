"""Where each question's part lies in a stored state.

That of the question `label` lies at the top, so a learner that has no other question is a file of format 1. The others
lie under `heads`, by their place in `questions`, which lists each question's key and kind.
"""

from collections.abc import Iterator, Mapping

from cl_engine.checkpoint import SINGLE_FILE, WITH_HEADS, State
from cl_engine.examples import LABEL
from cl_engine.kinds import KINDS, ONE, Kind


def described(kinds: Mapping[str, Kind]) -> State:
    if kinds == {LABEL: ONE}:
        return {"format": SINGLE_FILE}
    return {"format": WITH_HEADS, "questions": [[key, kind.name] for key, kind in kinds.items()]}


def joined(parts: Mapping[str, State]) -> State:
    others = {str(place): part for place, (key, part) in enumerate(parts.items()) if key != LABEL}
    return parts.get(LABEL, {}) | ({"heads": others} if others else {})


def parts_of(state: State) -> Iterator[tuple[str, Kind, State]]:
    for place, (key, kind) in enumerate(state.get("questions", [[LABEL, ONE.name]])):
        yield key, KINDS[kind], state if key == LABEL else state["heads"][str(place)]
