"""The record of model calls, and what the inspector reads from it."""
