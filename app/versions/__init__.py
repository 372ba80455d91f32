"""Lineages and their versions, as the database holds them."""
