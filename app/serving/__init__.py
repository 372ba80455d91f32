"""From published versions to predictions."""
