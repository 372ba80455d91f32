"""Google's Perspective API, for comment systems that let their operator set another endpoint."""
