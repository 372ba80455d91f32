"""Peak memory of reading a file, against the file's size. Each file is read in a process of its own.

python -m benchmarks.files [--rows 8000]
"""

import io
import random
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import typer
from openpyxl import Workbook

from app.files.options import ReadOptions
from app.files.reading import read_labels
from benchmarks.memory import peak_memory, resident_memory

LONG_CELL = "An unused remark. " * 1700
MB = 2**20


def workbook(rows: int, *, shared: bool) -> bytes:
    """With a long cell in each row. Excel writes such a string once, and other programs into every cell."""
    empty, out = io.BytesIO(), io.BytesIO()
    Workbook().save(empty)
    remark = '<c t="s"><v>0</v></c>' if shared else _cell(LONG_CELL)
    with ZipFile(empty) as source, ZipFile(out, "w", ZIP_DEFLATED) as book:
        for name in {*source.namelist()} - {"xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"}:
            book.writestr(name, source.read(name))
        book.writestr("xl/sharedStrings.xml", f"<sst><si><t>{LONG_CELL}</t></si></sst>")
        with book.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.write(f"<worksheet><sheetData><row>{_cell('text')}{_cell('label')}{_cell('remark')}</row>".encode())
            for row in range(rows):
                sheet.write(f"<row>{_cell(f'Comment {row}')}{_cell('fine')}{remark}</row>".encode())
            sheet.write(b"</sheetData></worksheet>")
    return out.getvalue()


def _cell(text: str) -> str:
    return f'<c t="inlineStr"><is><t>{text}</t></is></c>'


def table(rows: int, *, unused: int) -> bytes:
    """Comments of thirty words, and an unused column of so many."""
    words, draw = ["roses", "über", "the", "garden", "Küche", "and", "violin"], random.Random(0).choices
    lines = (f"{' '.join(draw(words, k=30))} {row},fine,{' '.join(draw(words, k=unused))}\n" for row in range(rows))
    return "".join(["text,label,remark\n", *lines]).encode()


def _measure(file: Path) -> None:
    read_labels("text,label\nüber,fine\n".encode(), "warm-up.csv", ReadOptions())
    before, started = resident_memory(), time.process_time()
    rows = read_labels(file.read_bytes(), file.name, ReadOptions()).rows
    added, size = (peak_memory() - before) / MB, file.stat().st_size / MB
    print(f"{len(rows):,} | {size:.2f} | {added:.0f} | {added / size:.1f} | {time.process_time() - started:.1f} |")


def main(rows: int = 8000, read: Path | None = None) -> None:
    """The workbooks have that many rows, and the CSV files 25 times as many."""
    if read:
        return _measure(read)
    files: dict[str, Callable[[], bytes]] = {
        "workbook, long cell shared": lambda: workbook(rows, shared=True),
        "workbook, long cell in every row": lambda: workbook(rows, shared=False),
        "CSV": lambda: table(25 * rows, unused=0),
        "CSV, mostly unused": lambda: table(25 * rows, unused=120),
    }
    print("| file | rows | size, MB | peak memory added, MB | ratio | CPU seconds |\n|---|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        for name, make in files.items():
            (file := Path(folder) / "labels").write_bytes(make())
            print(f"| {name} | ", end="", flush=True)
            subprocess.run([sys.executable, "-m", "benchmarks.files", "--read", file], check=True)


if __name__ == "__main__":
    typer.run(main)
