"""Recorded conversations in their projects: finding and adding logs, and searching what was said."""
