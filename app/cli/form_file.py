"""Reading a form from a file."""

import json
from pathlib import Path

from pydantic import ValidationError

from app.errors import CommandError
from app.labels.form_schema import FormSpec
from app.web.validation import refusal_of


def read_form_file(file: Path) -> FormSpec:
    try:
        content = json.loads(file.read_bytes())  # From bytes it takes UTF-8, with or without a mark, and UTF-16.
    except UnicodeDecodeError:
        raise CommandError("form_not_utf8", "{file} is not in UTF-8. Save it in that encoding.", file=file) from None
    except (ValueError, RecursionError) as error:
        raise CommandError("form_not_json", "{file} is not JSON: {cause}.", file=file, cause=str(error)) from None
    if not isinstance(content, dict):
        raise CommandError("form_not_an_object", '{file} must hold {{"questions": [...]}}.', file=file)
    try:
        return FormSpec.model_validate(content)
    except ValidationError as error:
        raise refusal_of([finding | {"loc": ("file", *finding["loc"])} for finding in error.errors()]) from None
