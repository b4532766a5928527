"""Requests and replies of Chat Completions, Responses and Messages, read into one vocabulary."""
