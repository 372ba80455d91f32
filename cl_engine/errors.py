"""Failures that a user of the library can act on. The message names the cause and the remedy."""


class EngineError(Exception):
    """Takes a finished sentence, or a stable code and a text with blanks, which an application can translate.

    `hint` is a further sentence, for a remedy that needs a command line.

    >>> error = EngineError("no_file", "There is no file {name!r}.", hint="Name one with --file.", name="a.bin")
    >>> error.code, error.values, str(error)
    ('no_file', {'name': 'a.bin'}, "There is no file 'a.bin'. Name one with --file.")
    """

    def __init__(self, code: str = "", text: str | None = None, /, *, hint: str = "", **values: object) -> None:
        if text is None:
            code, text, values = "engine_error", "{cause}", {"cause": code}
        self.code, self.text, self.hint, self.values = code, text, hint, values
        super().__init__(f"{text} {hint}".rstrip().format(**values))


class SettingsError(EngineError):
    """An unknown setting, an impossible combination, or a file that the settings name and that cannot be used."""


class CheckpointError(EngineError):
    """A checkpoint is damaged."""


class DivergedError(EngineError):
    """An update left weights that are not finite. The learner must be loaded again from its last checkpoint."""
