"""Reading a form from a file, for the commands and the editor alike."""

import json

from pydantic import ValidationError

from app.errors import Invalid
from app.labels.form_schema import FormSpec
from app.web.validation import refusal_of


def read_form_file(name: str, data: bytes) -> FormSpec:
    try:
        content = json.loads(data)  # From bytes it takes UTF-8, with or without a mark, and UTF-16.
    except UnicodeDecodeError:
        raise Invalid("form_not_utf8", "{file} is not in UTF-8. Save it in that encoding.", file=name) from None
    except json.JSONDecodeError as error:
        raise Invalid(
            "form_not_json",
            "{file} is not valid JSON at line {line}, column {column}.",
            hint="{cause}.",
            file=name,
            line=error.lineno,
            column=error.colno,
            cause=error.msg,
        ) from None
    except (ValueError, RecursionError):  # A number too long or a nesting too deep to read, which no form has.
        content = None
    if not isinstance(content, dict):
        hint = 'It must hold {{"questions": [...]}}.'
        raise Invalid("form_not_an_object", "{file} is not a form.", hint=hint, file=name)
    try:
        return FormSpec.model_validate(content)
    except ValidationError as error:
        raise refusal_of([finding | {"loc": ("file", *finding["loc"])} for finding in error.errors()]) from None
