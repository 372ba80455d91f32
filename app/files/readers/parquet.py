"""Parquet files, read with pyarrow, which is an optional extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from app.errors import Invalid
from app.files.readers.values import as_cell
from app.files.table import Record, Table, check_cells, check_size, filled
from app.text import clean
from app.wording.message import Place

PARQUET = b"PAR1\x15"  # The format's mark, and the first byte of what always follows it.


def read_parquet(data: bytes) -> Table:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise Invalid(
            "parquet_not_installed",
            "Reading Parquet needs the extra {extra}, which is not installed. Save the table as .csv or .jsonl.",
            hint="Or install it: pip install 'replaydesk[parquet]'.",
            extra="parquet",
        ) from None

    @contextmanager
    def opened() -> Iterator[Any]:
        try:
            yield pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError):
            raise Invalid("parquet_damaged", "The Parquet file is damaged or incomplete. Write it again.") from None

    def values(column: Any) -> Any:
        if pyarrow.types.is_timestamp(column.type):  # pandas writes nanoseconds, which Python's dates cannot hold.
            column = column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
        return column.to_pylist()

    def records() -> Iterator[Record]:
        with opened() as file:
            batches = file.iter_batches(batch_size=256, use_threads=False)
            rows = (row for batch in batches for row in zip(*map(values, batch.columns), strict=True))
            for index, row in enumerate(rows, 1):
                if filled(cells := list(map(as_cell, row))):
                    yield Record(Place("row", index), cells)

    with opened() as file:
        header = list(map(clean, file.schema_arrow.names))
        check_size(sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)))
        check_cells(file.metadata.num_rows, len(header))
    return Table(header, records, len(header))
