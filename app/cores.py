"""How a process shares out the cores that it may use. NumPy reads the result as it loads, so this must not load it."""

import math
import os
from contextlib import suppress
from pathlib import Path

QUOTA = Path("/sys/fs/cgroup/cpu.max")  # Docker's --cpus and Kubernetes' limits: a time in each period, or "max".
MOST_THREADS = 4


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        time, period = map(int, QUOTA.read_text().split())
        cores = min(cores, math.ceil(time / period))
    return cores


def threads_of_a_computation() -> int:
    """By default half the cores, so that training leaves some to predicting."""
    with suppress(KeyError, ValueError):
        return max(1, int(os.environ["OMP_NUM_THREADS"]))
    return min(MOST_THREADS, max(1, usable_cores() // 2))


def computations_at_once() -> int:
    """As many as fit on the cores: threads that compete for one spin, and delay each other."""
    return max(1, usable_cores() // threads_of_a_computation())
