"""Summarising older turns, and keeping the user's standing instructions through it."""
