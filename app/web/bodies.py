"""Request bodies that hold one thing or a list of them."""

from collections.abc import Sized
from typing import Any

from fastapi import Body, Depends, Request
from pydantic import Discriminator, Tag

from app.errors import Invalid
from app.wording.message import Field, Place

ONE, MANY = Tag("<one>"), Tag("<many>")


def by_field(field: str, example: dict[str, str]) -> Any:
    """Reads the body as a list if it has `field`, and else as one thing, so that an error is about one schema only.

    /docs sends its example with one click, so a route that stores something leaves a blank in it to fill in.
    """
    return Body(
        discriminator=Discriminator(lambda body: MANY.tag if isinstance(body, dict) and field in body else ONE.tag),
        examples=[example],
    )


def counted(*fields: str) -> Any:
    """A dependency that refuses a body with too long a list in one of these fields, before any entry is validated."""

    async def count(request: Request) -> None:
        try:
            body, limit = await request.json(), request.app.state.service.settings.max_items
        except (ValueError, RecursionError):
            return  # What is not JSON gets FastAPI's own refusal.
        for field in fields if isinstance(body, dict) else ():
            if isinstance(entries := body.get(field), list) and len(entries) > limit:
                raise Invalid(
                    "too_many_items",
                    "{field} has {count} entries. Send at most {limit} at once.",
                    hint="The setting max_items raises that limit.",
                    field=Field(field),
                    count=len(entries),
                    limit=limit,
                )

    return Depends(count)


def item_places(items: Sized) -> list[Place]:
    return [Place("items", index) for index in range(len(items))]
