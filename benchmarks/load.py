"""Load on a server of this machine, from wrk (Debian's package of that name)."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_SCRIPT = """
local requests, sent = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("POST", "/predict", {["Content-Type"] = "application/json"}, body)
  end
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
function done(summary, latency)
  print(string.format("[%f, %d, %f, %f]", summary.requests / summary.duration * 1e6, summary.errors.status,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
"""


@dataclass(frozen=True)
class Load:
    per_second: float
    refused: int
    median_ms: float
    p99_ms: float


def predict_under_load(port: int, texts: Sequence[str], connections: int, seconds: int) -> Load:
    """Single-text requests that go round the texts."""
    with tempfile.TemporaryDirectory() as folder:
        script, bodies = Path(folder, "script.lua"), Path(folder, "bodies")
        script.write_text(_SCRIPT)
        bodies.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", f"--script={script}"]
        output = subprocess.check_output(["wrk", *options, f"http://127.0.0.1:{port}", "--", bodies], text=True)
    return Load(*json.loads(output.splitlines()[-1]))
