"""Request bodies that hold one thing or a list of them."""

from collections.abc import Sized
from typing import Any

from fastapi import Body
from pydantic import Discriminator, Tag

from app.errors import Invalid
from app.settings import ServiceSettings

ONE, MANY = Tag("<one>"), Tag("<many>")


def by_field(field: str) -> Any:
    """Chooses the form by whether the list's field is there, so that an error speaks of that form alone."""
    return Body(
        discriminator=Discriminator(lambda body: MANY.tag if isinstance(body, dict) and field in body else ONE.tag)
    )


def check_count(field: str, items: Sized, settings: ServiceSettings) -> None:
    if len(items) > settings.max_items:
        raise Invalid(
            f"{field} has {len(items):,} entries. Send at most {settings.max_items:,} at once, "
            "or raise the setting max_items."
        )
