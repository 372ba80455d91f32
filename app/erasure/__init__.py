"""Removing personal data from the database, the files and the model."""
