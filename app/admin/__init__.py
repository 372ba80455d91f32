"""The admin page. What it does, it does through the routes of the other packages."""
