"""The coding agents whose logs we read."""

CLIENT_NAMES = {"claude-code": "Claude Code", "codex": "Codex", "opencode": "OpenCode"}
