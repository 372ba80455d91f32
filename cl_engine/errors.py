"""Failures that a user of the library can act on. The message names the cause and the remedy."""


class EngineError(Exception):
    pass


class SettingsError(EngineError):
    """An unknown setting, an impossible combination, or a file that the settings name and that cannot be used."""


class CheckpointError(EngineError):
    """A checkpoint is damaged."""


class DivergedError(EngineError):
    """An update left weights that are not finite. The learner must be loaded again from its last checkpoint."""
