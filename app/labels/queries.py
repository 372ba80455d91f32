"""The query of a route that lists things."""

from difflib import get_close_matches

from pydantic import BaseModel, Field, model_validator

from app.errors import Invalid
from app.labels.schemas import MAX_NUMBER
from app.wording import message

_LIKENESS = 0.8  # Reached by one wrong or swapped letter in a name of five.
_NO_FILTERS = {"limit", "offset", "order"}


class Listing(BaseModel):
    """Clients add parameters of their own, so an unknown one is passed over, unless it is nearly a filter's name."""

    limit: int = Field(100, ge=1, le=1000)

    @model_validator(mode="before")
    @classmethod
    def _refuse_misspelled_filters(cls, parameters: dict[str, object]) -> dict[str, object]:
        for name in parameters.keys() - cls.model_fields.keys():
            if near := get_close_matches(name.strip().lower(), cls.model_fields.keys() - _NO_FILTERS, 1, _LIKENESS):
                raise Invalid(
                    "misspelled_filter",
                    "{name!r} is not a filter. Did you mean {field}?",
                    name=name,
                    field=message.Field(near[0]),
                )
        return parameters


class Paging(Listing):
    offset: int = Field(0, ge=0, le=MAX_NUMBER)
