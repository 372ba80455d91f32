"""The routes of the API and the pages. Each parses, calls and returns."""
