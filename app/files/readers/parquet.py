"""Parquet files, read with pyarrow, which is an optional extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from app.errors import Invalid
from app.files.readers.values import as_cell
from app.files.table import Budget, Record, Table, check_cells, filled
from app.text import clean
from app.wording.message import Place

PARQUET = b"PAR1\x15"  # The format's mark, and the first byte of what always follows it.


def read_parquet(data: bytes, budget: Budget) -> Table:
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
    def opened(**how: Any) -> Iterator[Any]:
        try:
            yield pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data), **how)
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError, KeyError):
            raise Invalid("parquet_damaged", "The Parquet file is damaged or incomplete. Write it again.") from None

    with opened() as file:
        header = list(map(clean, file.schema_arrow.names))
        groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
        chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
        check_cells(file.metadata.num_rows, len(header))
        budget.spend(size=sum(group.total_byte_size for group in groups), cells=file.metadata.num_rows * len(header))
    # Read as a dictionary, a repeated string is held once. pyarrow copies the dictionary for each batch, so those are
    # large; but it cannot read delta-encoded strings that way, and spells them out for a whole batch.
    has_deltas = any(name.startswith("DELTA") and "BYTE_ARRAY" in name for chunk in chunks for name in chunk.encodings)
    dictionaries, batch_size = (None, 256) if has_deltas else (list({chunk.path_in_schema for chunk in chunks}), 2**14)

    def cells(column: Any) -> Iterator[str]:
        if pyarrow.types.is_dictionary(column.type):
            entry = cache(lambda index: as_cell(None if index is None else column.dictionary[index].as_py()))
            return map(entry, column.indices.to_pylist())
        if pyarrow.types.is_timestamp(column.type):  # pandas writes nanoseconds, which Python's dates cannot hold.
            column = column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
        return (as_cell(value.as_py()) for value in column)

    def records() -> Iterator[Record]:
        with opened(read_dictionary=dictionaries) as file:
            batches = file.iter_batches(batch_size, use_threads=False)
            rows = (list(row) for batch in batches for row in zip(*map(cells, batch.columns), strict=True))
            yield from (Record(Place("row", index), row) for index, row in enumerate(rows, 1) if filled(row))

    return Table(header, records, len(header))
