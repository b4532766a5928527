"""Which models and gateways there are, and which model is in use."""
