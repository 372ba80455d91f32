import os
import subprocess
import sys

import pandas as pd
import pytest

from cl_engine import EngineError, Example, Learner
from cl_engine.checkpoint import assemble, pack
from cl_engine.features.ngrams import hashed_ngrams

KERNEL = "from cl_engine.compiled import INTEGER, compiled\nprint(compiled(INTEGER)(lambda x: 2 * x)(4))"
LEARN = """
import sys
from cl_engine import Example, Learner
learner = Learner("fast")
learner.learn([Example("red roses", "garden"), Example("hot oven", "kitchen")])
print(learner.predict(["roses"])[0].label, "torch" in sys.modules)
"""


def test_fast_loads_no_torch():
    assert subprocess.run([sys.executable, "-c", LEARN], capture_output=True, text=True).stdout == "garden False\n"


def test_a_command_that_predicts_nothing_loads_no_compiler():
    program = "import sys, app.cli, app.files.importing, app.database.backup; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_kernel_runs_where_no_folder_can_be_written(tmp_path):
    (tmp_path / "__pycache__").touch()
    (tmp_path / "kernel.py").write_text(KERNEL)
    homeless = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], os.devnull)
    done = subprocess.run([sys.executable, tmp_path / "kernel.py"], env=homeless, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("8\n", "")


def test_a_kernel_runs_although_its_cache_is_damaged(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    subprocess.run([sys.executable, tmp_path / "kernel.py"], check=True)
    next(tmp_path.glob("__pycache__/*.nbi")).write_bytes(b"")
    assert subprocess.check_output([sys.executable, tmp_path / "kernel.py"]) == b"8\n"


@pytest.mark.parametrize(("row", "buckets"), [(-1, None), (2**31 - 1, None), (0, 10)])
def test_a_file_cannot_make_a_kernel_read_outside_its_table(tmp_path, row, buckets):
    learner, file = Learner("fast"), tmp_path / "learner"
    learner.learn([Example("red roses", "garden"), Example("hot oven", "kitchen")])
    learner.save(file)
    state = assemble([file.read_bytes()])
    counts = state["model"]["counts"]
    counts["row_of"] = counts["row_of"][:buckets]
    counts["row_of"][0] = row
    file.write_bytes(pack(state))
    with pytest.raises(EngineError, match="damaged"):
        Learner.load(file)


@pytest.mark.parametrize("bucket", [-1, 2**31 - 1])
def test_a_replayed_text_cannot_make_a_kernel_read_outside_its_table(tmp_path, bucket):
    learner, file = Learner("fast"), tmp_path / "learner"
    examples = [Example("red roses", "garden"), Example("hot oven", "kitchen")]
    learner.learn(examples)
    learner.save(file)
    state = assemble([file.read_bytes()])
    state["items"]["tokens"][0] = bucket
    file.write_bytes(pack(state))
    loaded = Learner.load(file)
    loaded.learn(examples)
    assert loaded.predict(["roses"])[0].label == "garden"


def test_a_table_in_place_of_texts_cannot_make_a_kernel_read_outside_them():
    """A data frame's length is that of its rows, but it yields the names of its columns."""
    assert hashed_ngrams(pd.DataFrame({"text": ["red roses"] * 3}))[1].tolist() == hashed_ngrams(["text"])[1].tolist()
