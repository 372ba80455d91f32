import sys
from typing import Annotated

from typer import Argument, Option, Typer

from app.access.roles import COMMAND_LINE, Role
from app.cli.options import Store, with_store

keys = Typer(help="Manage the keys. Once there is one, every request needs one.", no_args_is_help=True)


@keys.command()
@with_store
def create(
    store: Store, role: Annotated[Role, Option()], name: Annotated[str, Option(help="Whose key it is.")]
) -> None:
    """Make a key and print it, this once."""
    from app.access.keys import create_key

    with store.open().writing() as connection:
        key = create_key(connection, COMMAND_LINE, name, role)
    print(key)
    if sys.stdout.isatty():
        print("Keep it now: only its hash is stored.", file=sys.stderr)


@keys.command("list")
@with_store
def show(store: Store) -> None:
    """List the keys' names and roles."""
    from app.access.keys import list_keys

    with store.open(create=False).reading() as connection:
        for key in list_keys(connection):
            revoked = f"  revoked {key.revoked_at:%Y-%m-%d}" if key.revoked_at else ""
            print(f"{key.name:24}  {key.role:8}  created {key.created_at:%Y-%m-%d}{revoked}")


@keys.command()
@with_store
def revoke(store: Store, name: Annotated[str, Argument(help="The key's name.")]) -> None:
    """End a key and its sign-ins."""
    from app.access.keys import revoke_key

    with store.open(create=False).writing() as connection:
        revoke_key(connection, COMMAND_LINE, name)
    print(f"Revoked the key of {name}.")
