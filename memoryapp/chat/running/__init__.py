"""Running a turn: its lease, its model calls and its tool calls."""
