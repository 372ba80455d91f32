"""Label Studio's protocol for a machine-learning backend."""
