"""The only state: SQLite on one machine, PostgreSQL for several."""
