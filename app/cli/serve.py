from typing import Annotated, Literal

from typer import Option

from app.cli.options import Preset, Set, Store, pairs, with_store

DEFAULT_PORT = 8000


@with_store
def serve(
    store: Store,
    host: Annotated[str, Option(envvar="REPLAYDESK_HOST", help="Any but loopback needs a key first.")] = "127.0.0.1",
    port: Annotated[
        int | None,
        Option(envvar="REPLAYDESK_PORT", min=0, max=65535, help="8000; a trainer or tuner listens only if given one."),
    ] = None,
    preset: Preset = None,
    changes: Set = None,
    role: Annotated[Literal["all", "api", "trainer", "tuner"], Option(envvar="REPLAYDESK_ROLE")] = "all",
) -> None:
    """Run the service."""
    from app import server
    from app.settings import gather

    given = gather(pairs(changes))
    address = None if role in {"trainer", "tuner"} and port is None else (host, DEFAULT_PORT if port is None else port)
    server.serve(store.open, given, preset, role, address)
