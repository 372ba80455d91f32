"""Peak memory and time of `replaydesk predict` with `fast`, and how an upload delays other predictions.

python -m benchmarks.predict_file DATA [--rows 1000000] [--stream edos] [--formats csv,jsonl]
"""

import csv
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from benchmarks.streams import read_rows
from tests.servers import COMMAND, Client, Process, run

COMPARED = 1000
UPLOADED = 50_000


def write_rows(file: Path, texts: Sequence[str], rows: int) -> None:
    """An id and a text in each row. The texts repeat, which nothing takes advantage of."""
    numbered = enumerate(islice(cycle(texts), rows))
    with file.open("w", encoding="utf-8", newline="") as out:
        if file.suffix == ".csv":
            (writer := csv.writer(out)).writerow(["id", "text"])
            writer.writerows(numbered)
        else:
            out.writelines(json.dumps({"id": id, "text": text}, ensure_ascii=False) + "\n" for id, text in numbered)


def measured(*command: object) -> str:
    """The whole process's peak RSS and its CPU seconds, as two cells."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return f"{usage.ru_maxrss * 1024 / 1e6:.0f} | {usage.ru_utime + usage.ru_stime:.0f}"


def against_a_server(folder: Path, texts: Sequence[str]) -> None:
    store, file, out = ("--data-dir", folder / "data"), folder / "some.csv", folder / "some.jsonl"
    write_rows(file, texts, COMPARED)
    run("predict", file, "--out", out, "--scores", *store)
    rows = list(map(json.loads, out.read_bytes().splitlines()))
    with Process(folder / "log", *store) as server, Client(server.url) as uploader, ThreadPoolExecutor() as pool:
        served = [server.client.post("/predict", json={"text": row["text"]}).json()["scores"] for row in rows]
        gaps = [abs(row[f"score_{name}"] - own[name]) for row, own in zip(rows, served, strict=True) for name in own]
        print(f"Largest difference from /predict, asked one text at a time, over {len(rows):,} texts: {max(gaps):.1g}")

        def wait() -> float:
            started = time.perf_counter()
            server.client.post("/predict", json={"text": texts[0]}).raise_for_status()
            return 1000 * (time.perf_counter() - started)

        write_rows(file, texts, UPLOADED)
        idle, busy = [wait() for _ in range(200)], []
        upload = pool.submit(
            uploader.post, "/predict/file", files={"file": (file.name, file.read_bytes())}, timeout=600
        )
        while not upload.done():
            busy.append(wait())
        seconds = upload.result().raise_for_status().elapsed.total_seconds()
        for name, waits in {"idle": idle, f"during an upload of {UPLOADED:,} rows ({seconds:.0f} s)": busy}.items():
            middle, most = np.percentile(waits, [50, 99])
            print(f"/predict {name}: median {middle:.1f} ms, p99 {most:.0f} ms, longest {max(waits):.0f} ms")


def main(data: Path, rows: int = 1_000_000, stream: str = "edos", formats: str = "csv,jsonl") -> None:
    """`formats` are those written. A sheet is made from CSV, and the others each from their own format."""
    texts = [row["text"] for row in read_rows(data, stream)]
    with TemporaryDirectory() as name:
        folder, store = Path(name), ("--data-dir", Path(name, "data"))
        run("import", data / "streams" / f"{stream}.jsonl.gz", *store)
        run("rebuild", "--preset", "fast", *store)
        against_a_server(folder, texts)
        print("\n| what | rows | input, MB | peak RSS, MB | CPU seconds |\n|---|---|---|---|---|")
        print(f"| `import torch` alone | | | {measured(sys.executable, '-c', 'import torch')} |")
        for written in formats.split(","):
            file, out = folder / f"in.{written.replace('xlsx', 'csv')}", folder / f"out.{written}"
            for count in rows // 100, rows:
                write_rows(file, texts, count)
                figures = measured(COMMAND, "predict", file, "--out", out, *store)
                size = file.stat().st_size / 1e6
                print(f"| {file.suffix} to {out.suffix} | {count:,} | {size:.0f} | {figures} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
