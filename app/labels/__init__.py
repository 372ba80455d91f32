"""Cases, their classes, and the log of what was decided about them."""
