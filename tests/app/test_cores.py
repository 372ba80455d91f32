import pytest

from app import cores


@pytest.mark.parametrize(
    ("allowed", "quota", "named", "threads", "at_once"),
    [
        (1, None, None, 1, 1),
        (2, "max 100000", None, 1, 2),
        (64, "150000 100000", None, 1, 2),
        (16, None, None, 4, 4),
        (16, None, "1", 1, 16),
        (2, None, "8", 8, 1),
        (4, None, "", 2, 2),
    ],
)
def test_the_cores_are_shared_out(tmp_path, monkeypatch, allowed, quota, named, threads, at_once):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(allowed))
    monkeypatch.setattr(cores, "QUOTA", tmp_path / "cpu.max")
    if quota:
        cores.QUOTA.write_text(f"{quota}\n")
    monkeypatch.delenv("OMP_NUM_THREADS")
    if named is not None:
        monkeypatch.setenv("OMP_NUM_THREADS", named)
    assert (cores.threads_of_a_computation(), cores.computations_at_once()) == (threads, at_once)
