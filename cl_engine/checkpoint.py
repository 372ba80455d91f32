"""The checkpoint format: one safetensors file that holds arrays, a JSON document and a checksum. Nothing is pickled."""

import json
import zlib
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from cl_engine.errors import CheckpointError, DivergedError, EngineError

FORMAT = 1

State = dict[str, Any]
"""Nested dictionaries whose leaves are NumPy arrays or JSON values."""

_ARRAY = "$array"


def pack(state: State) -> bytes:
    arrays: dict[str, NDArray[Any]] = {}

    def set_aside(array: NDArray[Any]) -> dict[str, str]:
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise DivergedError("diverged", "The model's weights are no longer finite. Lower its learning rate.")
        name = str(len(arrays))
        arrays[name] = np.asarray(array, order="C")
        return {_ARRAY: name}

    document = json.dumps({"format": FORMAT, **state}, default=set_aside)
    arrays["json"] = np.frombuffer(document.encode(), np.uint8)
    return safetensors.numpy.save({**arrays, "crc32": np.array([_checksum(arrays)], np.uint32)})


def unpack(data: bytes) -> State:
    try:
        arrays = safetensors.numpy.load(data)
        if arrays.pop("crc32").tolist() != [_checksum(arrays)]:
            raise CheckpointError("bad_checksum", "The checkpoint is damaged: its checksum does not match.")
    except (SafetensorError, KeyError) as error:
        raise CheckpointError(
            "unreadable_checkpoint", "The checkpoint is damaged, or is not one of ours ({cause}).", cause=str(error)
        ) from error
    state: State = json.loads(
        arrays["json"].tobytes(), object_hook=lambda value: arrays[value[_ARRAY]] if _ARRAY in value else value
    )
    if state["format"] > FORMAT:
        raise EngineError(
            "later_checkpoint",
            "The checkpoint has format {format}, from a later release. Upgrade Replaydesk.",
            format=state["format"],
        )
    return state


def _checksum(arrays: dict[str, NDArray[Any]]) -> int:
    checksum = 0
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name}{array.dtype}{array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.reshape(-1).view(np.uint8).data, checksum)
    return checksum
