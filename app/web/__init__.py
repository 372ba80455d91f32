"""HTTP: the application with its guard and errors, the routes, the pages and the adapters."""
