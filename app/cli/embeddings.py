"""`replaydesk embeddings`: word vectors for the presets thesis-mlp and thesis-lstm."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

from app.cli.options import FlagsOnce, Set, pairs, progress_bar
from app.errors import CommandError
from app.files.options import ReadOptions

embeddings = Typer(help="Word vectors for the presets thesis-mlp and thesis-lstm.", no_args_is_help=True)

_TABLES = ".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".parquet", ".zip"


@embeddings.command(cls=FlagsOnce)
def train(
    corpus: Annotated[
        Path, Argument(exists=True, dir_okay=False, help="A text a line, or a file that `import` takes. May be .gz.")
    ],
    out: Annotated[Path, Option(dir_okay=False, help="The .bin file to write.")],
    changes: Set = None,
    text_column: Annotated[str | None, Option(help="In a table: a name, or a number from 1.")] = None,
    header: Annotated[bool | None, Option(help="In a table: whether the first row names the columns.")] = None,
    encoding: Annotated[str | None, Option(help="Plain text is UTF-8 without it, and a table's is detected.")] = None,
    dimensions: Annotated[int, Option(min=1, max=1000)] = 200,
    epochs: Annotated[int, Option(min=1)] = 5,
    buckets: Annotated[int, Option(min=1, max=10_000_000, help="Rows for character n-grams.")] = 200_000,
) -> None:
    """Train fastText vectors. Give the same --set preprocessing.* here as when using them."""
    from cl_engine import Settings
    from cl_engine.features import fasttext
    from cl_engine.features.preprocessing import Preprocessor

    given = pairs(changes)
    if other := [name for name in given if not name.startswith("preprocessing.")]:
        raise CommandError(
            "not_a_preprocessing_setting",
            "{name} has no effect here. Choose from preprocessing.language, preprocessing.forms.",
            name=other[0],
        )
    if out.exists() and out.samefile(corpus):
        raise CommandError("out_is_corpus", "--out {path} is the corpus itself. Name another file.", path=out)
    preprocess = Preprocessor(Settings.of("thesis-mlp", given).preprocessing)
    out.parent.mkdir(parents=True, exist_ok=True)
    with progress_bar("Training", epochs) as advance:
        texts = _texts(
            corpus,
            ReadOptions(
                text_column=text_column, id_column="none", time_column="none", header=header, encoding=encoding
            ),
        )
        words = fasttext.train(
            texts, out, preprocess, dimensions=dimensions, epochs=epochs, buckets=buckets, advance=advance
        )
    flags = " ".join(f"--set {name}={value}" for name, value in {"embeddings": out, **given}.items())
    echo(f"Wrote vectors for {words:,} words. Use them with {flags}")


def _texts(corpus: Path, options: ReadOptions) -> Iterator[str]:
    """Plain text is streamed, since a corpus may be larger than memory."""
    from app.files.reading import read_reports

    name = corpus.name.lower()
    if options.text_column or name.removesuffix(".gz").endswith(_TABLES):
        yield from (row.text for row in read_reports(corpus.read_bytes(), corpus.name, options).rows)
        return
    encoding = options.encoding or "UTF-8"
    try:
        with (gzip.open if name.endswith(".gz") else open)(corpus, "rt", encoding=encoding) as lines:
            yield from lines
    except (UnicodeError, LookupError):
        raise CommandError(
            "corpus_undecodable",
            "{path} is not {encoding} text. Save it as UTF-8, or name its encoding with --encoding.",
            path=corpus,
            encoding=encoding,
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise CommandError(
            "corpus_damaged",
            "{path} is not a whole gzip file ({cause}). Unpack it, or fetch it again.",
            path=corpus,
            cause=error,
        ) from None
