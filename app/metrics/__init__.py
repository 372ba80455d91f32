"""How good the model is, and how the service is doing."""
