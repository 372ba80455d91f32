"""The slow learner: when the encoder is tuned, the process that does it, and what is shown of that."""
