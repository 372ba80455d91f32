"""What the served model is, what it learned from, how well it does, and its known limits."""
