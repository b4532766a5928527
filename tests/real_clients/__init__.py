"""Drives the real Claude Code, Codex and OpenCode. Run it as `python -m tests.real_clients`."""
