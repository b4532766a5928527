"""A memory for AI agents that its owner controls."""
