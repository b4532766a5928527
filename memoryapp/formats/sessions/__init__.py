"""Session logs of Claude Code, Codex and OpenCode, read an entry at a time into the same events."""
