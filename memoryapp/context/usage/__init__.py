"""Tokens and cost across conversations."""
