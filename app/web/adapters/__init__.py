"""Other tools' protocols, as thin layers over predictions, labels and reports."""
