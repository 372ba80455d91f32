"""What the service tells people, kept apart from how the API, the command line and the pages each word it."""
