"""From the log to published versions of the model."""
