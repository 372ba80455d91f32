"""Deciding the reports of which the model is sure, at a precision that the office chooses."""
