"""The admin page, with the few routes that only it needs."""
