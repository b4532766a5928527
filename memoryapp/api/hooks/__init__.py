"""Hooks: coding agents report their sessions, and get recalled memory back."""
